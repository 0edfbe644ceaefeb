import { open } from 'node:fs/promises'
import { constants } from 'node:os'
import { setTimeout as sleep } from 'node:timers/promises'
import { XmsgError } from '../wire/errors.js'
import { systemCall } from './libc.js'

const RETRY_MS = 5
const LOCK_EXCLUSIVE_NONBLOCKING = 2 | 4

const flock = systemCall<[fd: number, operation: number]>('int flock(int fd, int operation)')

/**
 * Takes an exclusive lock on an open file or folder; false when another descriptor holds it.
 * Closing the descriptor releases it, so a killed process leaves no stale lock.
 */
export function tryLock(fd: number): boolean {
  const errno = flock(fd, LOCK_EXCLUSIVE_NONBLOCKING)
  if (errno === 0) return true
  if (errno === constants.errno.EWOULDBLOCK) return false
  throw new Error(`flock failed with errno ${errno}`)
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
