import { open } from 'node:fs/promises'
import { constants } from 'node:os'
import { setTimeout as sleep } from 'node:timers/promises'
import { XmsgError } from '../wire/errors.js'
import { systemCall } from './libc.js'

const RETRY_MS = 5
const LOCKS = { shared: 1, exclusive: 2 }
const NONBLOCKING = 4

const flock = systemCall<[fd: number, operation: number]>('int flock(int fd, int operation)')

/**
 * Locks an open file or folder; false when another descriptor's lock stands in the way.
 * Closing the descriptor releases it, so a killed process leaves no stale lock.
 */
export function tryLock(fd: number, kind: keyof typeof LOCKS = 'exclusive'): boolean {
  const errno = flock(fd, LOCKS[kind] | NONBLOCKING)
  if (errno === 0) return true
  if (errno === constants.errno.EWOULDBLOCK) return false
  throw new Error(`flock failed with errno ${errno}`)
}

/** As `tryLock`, but undefined where the file system has no locks, as some network folders have none. */
export function tryLockIfPossible(fd: number, kind?: keyof typeof LOCKS): boolean | undefined {
  try {
    return tryLock(fd, kind)
  } catch {
    return undefined
  }
}

/** Runs `work` under an exclusive lock on the file at `path`, which is made if need be. Works across processes. */
export async function withLock<T>(path: string, work: () => Promise<T>, timeoutMs = 60_000): Promise<T> {
  const file = await open(path, 'a', 0o600)
  try {
    const deadline = performance.now() + timeoutMs
    while (!tryLock(file.fd)) {
      if (performance.now() > deadline) {
        throw new XmsgError('unavailable', `another process holds the lock on ${path}; end or resume it`)
      }
      await sleep(RETRY_MS)
    }
    return await work()
  } finally {
    await file.close()
  }
}
