// Any other Unix, macOS among them. It needs no /proc, O_PATH or SO_PEERCRED, and so can't trace a caller's process.
import { constants, realpathSync, statSync } from 'node:fs'
import { lstat, open, realpath } from 'node:fs/promises'
import { basename, dirname, join } from 'node:path'
import type { Platform } from './types.js'

const { O_DIRECTORY, O_NOFOLLOW, O_NONBLOCK, O_RDONLY } = constants

export const portable: Platform = {
  // macOS has room for 104 bytes, the closing NUL among them.
  maxSocketPathBytes: 103,

  // Only its owner can have made a socket in a folder that is closed to everyone else.
  listenerUid(_socket, path) {
    const { uid, mode } = statSync(dirname(realpathSync(path)))
    return (mode & 0o077) === 0 ? uid : undefined
  },

  async locateFile(path, { followSymlink }) {
    const realPath = followSymlink
      ? await realpath(path)
      : join(await realpath(dirname(path)), basename(path))
    const stats = await lstat(realPath)
    return {
      stats,
      realPath,
      async open() {
        const handle = await open(realPath, O_RDONLY | O_NOFOLLOW | O_NONBLOCK)
        const { dev, ino } = await handle.stat()
        if (dev === stats.dev && ino === stats.ino) return handle
        await handle.close()
        throw Object.assign(new Error('another file took its place'), { code: 'ESTALE' })
      },
      close: () => Promise.resolve(),
    }
  },

  realPathOf: (_fd, path) => realpathSync(path),

  async holdFolder(path, { followSymlink }) {
    const folder = await open(path, O_DIRECTORY | (followSymlink ? 0 : O_NOFOLLOW))
    return { pathOf: (name = '') => join(path, name), sync: () => folder.sync(), close: () => folder.close() }
  },
}
