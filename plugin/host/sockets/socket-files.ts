import { once } from 'node:events'
import { lstat, mkdir } from 'node:fs/promises'
import { connect } from 'node:net'
import { dirname } from 'node:path'
import { platform } from '../../platform/index.js'
import { systemCode } from '../../utilities/thrown.js'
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

/** The kernel accepts for a stopped daemon too, so only a refusal shows that the listener is dead. */
async function isLive(path: string): Promise<boolean> {
  const probe = connect(path)
  try {
    await once(probe, 'connect')
    return true
  } catch (error) {
    return systemCode(error) !== 'ECONNREFUSED'
  } finally {
    probe.destroy()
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
  if (await isLive(path))
    throw new XmsgError('conflict', `another daemon is listening on ${path}; stop it first`)
}
