// A message may have gone although its call failed or was cancelled. A model has no idempotency key to give,
// so the server keeps the key of such a call for the same call again.
import { hash, randomUUID } from 'node:crypto'
import type { Call } from './tool.js'

/** Much later, the same words are more likely a new message than a retry. */
const RETRY_WINDOW_MS = 3_600_000

export class Retries {
  /** By the request's hash. */
  private readonly unconfirmed = new Map<string, { key: string; expiry: NodeJS.Timeout }>()

  /** Submits `request` under a new key, or under that of an equal request whose result the model never got. */
  async atMostOnce<Request extends object, Result>(
    request: Request,
    { afterResult }: Call,
    submit: (request: Request & { idempotencyKey: string }) => Promise<Result>,
  ): Promise<Result> {
    const id = hash('sha256', JSON.stringify(request))
    const forget = (): void => {
      clearTimeout(this.unconfirmed.get(id)?.expiry)
      this.unconfirmed.delete(id)
    }
    const key = this.unconfirmed.get(id)?.key ?? randomUUID()
    forget()

    let succeeded = false
    afterResult((written) => {
      if (written && succeeded) return
      forget()
      this.unconfirmed.set(id, { key, expiry: setTimeout(forget, RETRY_WINDOW_MS).unref() })
    })
    const result = await submit({ ...request, idempotencyKey: key })
    succeeded = true
    return result
  }
}
