// The two system calls that Node does not offer.
import type { Socket } from 'node:net'
import { constants } from 'node:os'
import koffi from 'koffi'

const SOL_SOCKET = 1
const SO_PEERCRED = 17
const LOCK_EXCLUSIVE_NONBLOCKING = 2 | 4

const libc = koffi.load(null)
const flock = libc.func('int flock(int fd, int operation)') as (fd: number, operation: number) => number
const getsockopt = libc.func('int getsockopt(int fd, int level, int name, void *value, void *length)') as (
  ...args: [fd: number, level: number, name: number, value: Uint32Array, length: Uint32Array]
) => number

/**
 * Takes an exclusive lock on an open file or folder; false when another descriptor holds it.
 * Closing the descriptor releases it, so a killed process leaves no stale lock.
 */
export function tryLock(fd: number): boolean {
  if (flock(fd, LOCK_EXCLUSIVE_NONBLOCKING) === 0) return true
  const errno = koffi.errno()
  if (errno === constants.errno.EWOULDBLOCK) return false
  throw new Error(`flock failed with errno ${errno}`)
}

/** Who connected to a Unix socket. `pid` is 0 for a process outside this PID namespace. */
export function peerCredentials(socket: Socket): { pid: number; uid: number } | undefined {
  const fd = (socket as { _handle?: { fd: number } | null })._handle?.fd
  const ucred = new Uint32Array(3)
  if (fd === undefined) return undefined
  if (getsockopt(fd, SOL_SOCKET, SO_PEERCRED, ucred, Uint32Array.of(ucred.byteLength)) !== 0) return undefined
  return { pid: ucred[0]!, uid: ucred[1]! }
}
