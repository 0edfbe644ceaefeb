// A message may have gone although its call failed or was cancelled. A model has no idempotency key to give, so the
// server keeps such a call's key for the same call again. It keeps the staged files too: a log may have grown
// meanwhile, and the daemon takes a key again only with the same files.
import { hash, randomUUID } from 'node:crypto'
import { hasCode } from '../client/transports/errors.js'

/** Much later, the same words are more likely a new message than a retry. */
const RETRY_WINDOW_MS = 3_600_000

/** Runs `work` once a call's result has been written (true) or it is certain that it won't be (false). */
export type AfterResult = (work: (written: boolean) => Promise<void> | void) => void

interface Attempt<Files> {
  key: string
  files: Files
  wasPartial?: boolean
}

interface Steps<Files, Result> {
  stage: () => Promise<Files>
  submit: (files: Files, idempotencyKey: string) => Promise<Result>
  /** Whether a result leaves something for the same call to send. */
  isPartial?: (result: Result) => boolean
}

/** Whether a message may have arrived despite this error. "Not now" leaves an earlier doubt as it was. */
function leavesDoubt(error: unknown, isRepeat: boolean): boolean {
  return (
    hasCode(error, 'unavailable', 'peer_unreachable', 'internal') ||
    (isRepeat && hasCode(error, 'service_unavailable', 'rate_limited', 'storage_full'))
  )
}

export class Retries {
  /** By the hash of the call's arguments. */
  private readonly unconfirmed = new Map<string, { attempt: Attempt<unknown>; expiry: NodeJS.Timeout }>()

  /** Stages and submits a message, or submits again that of an equal call whose result the model never got. */
  async atMostOnce<Files, Result>(
    args: object,
    { afterResult }: { afterResult: AfterResult },
    { stage, submit, isPartial }: Steps<Files, Result>,
  ): Promise<{ files: Files; result: Result; isRepeat: boolean }> {
    const id = hash('sha256', JSON.stringify(args))
    const earlier = this.take(id) as Attempt<Files> | undefined
    const attempt: Attempt<Files> = earlier ?? { key: randomUUID(), files: await stage() }

    let isRepeat = earlier !== undefined
    let isSettled = false
    afterResult((written) => {
      if (!written || !isSettled) this.keep(id, attempt)
    })
    try {
      const result = await submit(attempt.files, attempt.key).catch(async (error: unknown) => {
        // The key is unknown, so nothing had gone, and the staged files may have expired since.
        if (!earlier || earlier.wasPartial || !hasCode(error, 'not_found')) throw error
        isRepeat = false
        return submit((attempt.files = await stage()), attempt.key)
      })
      attempt.wasPartial = isPartial?.(result)
      isSettled = !attempt.wasPartial
      return { files: attempt.files, result, isRepeat }
    } catch (error) {
      // Some of several recipients may have had their message, whatever stops the call now.
      isSettled = !attempt.wasPartial && !leavesDoubt(error, isRepeat)
      throw error
    }
  }

  private take(id: string): Attempt<unknown> | undefined {
    const kept = this.unconfirmed.get(id)
    clearTimeout(kept?.expiry)
    this.unconfirmed.delete(id)
    return kept?.attempt
  }

  private keep(id: string, attempt: Attempt<unknown>): void {
    this.take(id)
    this.unconfirmed.set(id, { attempt, expiry: setTimeout(() => this.take(id), RETRY_WINDOW_MS).unref() })
  }
}
