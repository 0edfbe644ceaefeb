// The client's times: how long it asks the daemon to wait, and how long it waits for the daemon.
import { setTimeout as sleep } from 'node:timers/promises'
import { XmsgError } from '../../wire/errors.js'
import { type DaemonDown, lostDaemon } from './errors.js'

/** The daemon cuts any wait to this. */
export const MAX_WAIT_SECONDS = 60
/** How long the daemon may take over an answer, beyond the wait that the request asks for. */
const PATIENCE_SECONDS = 30
/** How long a restart may take. */
export const RESTART_SECONDS = 60
export const RETRY_SECONDS = 0.2

/** xmsg counts waits in whole seconds. */
export function wholeSeconds(wait: number): number {
  if (!(wait >= 0)) throw new XmsgError('bad_request', `wait must be 0 or more seconds, not ${wait}`)
  return Math.ceil(wait)
}

/** Gives a function that tells how much is left of `seconds`, counted from now. */
export function countdown(seconds: number): () => number {
  const deadline = performance.now() + seconds * 1000
  return () => Math.max(0, (deadline - performance.now()) / 1000)
}

/** The pause before another attempt. An abort rejects with the signal's own reason. */
export async function pause(signal?: AbortSignal): Promise<void> {
  await sleep(RETRY_SECONDS * 1000, undefined, { signal }).catch(() => signal?.throwIfAborted())
}

/**
 * Calls `giveUp` when an answer is overdue, unless the returned function is called first. It counts seconds in
 * which this process ran, so the daemon is not blamed for the time that the process was stopped (Ctrl-Z).
 */
export function awaitAnswer(location: string, wait: number, giveUp: (error: DaemonDown) => void): () => void {
  const limit = wait + PATIENCE_SECONDS
  let seconds = 0
  const timer = setInterval(() => {
    if (++seconds < limit) return
    clearInterval(timer)
    giveUp(lostDaemon(location, `no answer for ${limit} s`, PATIENCE_SECONDS))
  }, 1000)
  return () => clearInterval(timer)
}
