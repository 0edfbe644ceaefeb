// Linux: callers are traced through SO_PEERCRED and /proc, and files are reached through their descriptors.
import { constants, readFileSync, readlinkSync } from 'node:fs'
import { open, readlink, realpath } from 'node:fs/promises'
import type { Socket } from 'node:net'
import { systemCode } from '../utilities/thrown.js'
import { systemCall } from './libc.js'
import type { Platform, ProcessTracer } from './types.js'

const SOL_SOCKET = 1
const SO_PEERCRED = 17
const O_PATH = 0o10000000

const getsockopt = systemCall<
  [fd: number, level: number, name: number, value: Uint32Array, length: Uint32Array]
>('int getsockopt(int fd, int level, int name, void *value, void *length)')

const tracer: ProcessTracer = {
  peerOf(socket: Socket) {
    const fd = (socket as { _handle?: { fd: number } | null })._handle?.fd
    const ucred = new Uint32Array(3)
    if (fd === undefined) return undefined
    if (getsockopt(fd, SOL_SOCKET, SO_PEERCRED, ucred, Uint32Array.of(ucred.byteLength)) !== 0)
      return undefined
    return { pid: ucred[0]!, uid: ucred[1]! }
  },

  lineageOf(first, parents) {
    const lineage: string[] = []
    for (let pid = first; pid > 0 && lineage.length <= parents;) {
      let stat: string
      try {
        stat = readFileSync(`/proc/${pid}/stat`, 'latin1')
      } catch (error) {
        // It has exited, or is hidden. Any other failure, such as EMFILE, says nothing of who the caller is.
        if (['ENOENT', 'ESRCH', 'EACCES', 'EPERM'].includes(systemCode(error) ?? '')) break
        throw error
      }
      // The command's name comes first, and may itself hold spaces and brackets.
      const fields = stat.slice(stat.lastIndexOf(')') + 2).split(' ')
      const [parent, startTime] = [fields[1], fields[19]]
      lineage.push(`${pid}:${startTime}`)
      pid = Number(parent)
    }
    return lineage
  },

  executableOf: (pid) => realpath(`/proc/${pid}/exe`).catch(() => undefined),
}

export const linux: Platform = {
  maxSocketPathBytes: 107,
  tracer,
  listenerUid: (socket) => tracer.peerOf(socket)?.uid,

  // Closing an ordinary descriptor on a database would drop the POSIX locks that SQLite holds in this process.
  // One opened with O_PATH drops none, and reopening it through /proc/self/fd gives the very file that was checked.
  async locateFile(path, { followSymlink }) {
    const pointer = await open(path, O_PATH | (followSymlink ? 0 : constants.O_NOFOLLOW))
    const self = `/proc/self/fd/${pointer.fd}`
    try {
      const [stats, realPath] = await Promise.all([pointer.stat(), readlink(self)])
      return { stats, realPath, open: () => open(self, 'r'), close: () => pointer.close() }
    } catch (error) {
      await pointer.close()
      throw error
    }
  },

  realPathOf: (fd) => readlinkSync(`/proc/self/fd/${fd}`),

  async holdFolder(path, { followSymlink }) {
    const folder = await open(path, constants.O_DIRECTORY | (followSymlink ? 0 : constants.O_NOFOLLOW))
    return {
      pathOf: (name = '') => `/proc/self/fd/${folder.fd}/${name}`,
      sync: () => folder.sync(),
      close: () => folder.close(),
    }
  },
}
