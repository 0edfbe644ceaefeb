import { lstat, mkdir } from 'node:fs/promises'
import { dirname } from 'node:path'
import { isListening } from '../../platform/find-daemon.js'
import { platform } from '../../platform/index.js'
import { XmsgError } from '../../wire/errors.js'

async function checkFolder(folder: string): Promise<void> {
  await mkdir(folder, { recursive: true, mode: 0o700 })
  const stats = await lstat(folder)
  if (!stats.isDirectory() || stats.uid !== process.getuid?.() || (stats.mode & 0o077) !== 0) {
    throw new XmsgError(
      'insecure_socket_dir',
      `the sockets' folder ${folder} must be your own, of mode 0700, and not a symlink; use another, or chmod 700 it`,
    )
  }
}

/** Throws unless a socket may be made at `path`: nothing is there, or only a dead daemon's socket. */
export async function checkSocketPath(path: string): Promise<void> {
  const { maxSocketPathBytes } = platform()
  if (Buffer.byteLength(path) > maxSocketPathBytes) {
    throw new XmsgError(
      'bad_request',
      `the socket path ${path} is longer than the system allows (${maxSocketPathBytes} bytes)`,
    )
  }
  await checkFolder(dirname(path))
  const stats = await lstat(path).catch(() => undefined)
  if (!stats) return
  if (!stats.isSocket())
    throw new XmsgError('conflict', `${path} exists and is not a socket; choose another path`)
  // The kernel accepts for a stopped daemon too, so only a refusal shows that the listener is dead.
  if (await isListening(path, ['ECONNREFUSED']))
    throw new XmsgError('conflict', `another daemon is listening on ${path}; stop it first`)
}
