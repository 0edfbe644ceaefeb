import { open } from 'node:fs/promises'
import { setTimeout as sleep } from 'node:timers/promises'
import { XmsgError } from './errors.js'
import { tryLock } from './libc.js'

const RETRY_MS = 5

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
