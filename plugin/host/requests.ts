// What sockets and HTTP share in reading a request and refusing it.
import type { Logger } from '../contract.js'
import { messageOf, toXmsgError, XmsgError } from '../wire/errors.js'

export type JsonObject = Record<string, unknown>

const utf8 = new TextDecoder('utf-8', { fatal: true })

export function parseObject(bytes: Uint8Array, what: string): JsonObject {
  let value: unknown
  try {
    value = JSON.parse(utf8.decode(bytes))
  } catch (error) {
    throw new XmsgError('bad_request', `${what} is not JSON in UTF-8: ${messageOf(error)}`)
  }
  if (typeof value !== 'object' || value === null || Array.isArray(value)) {
    throw new XmsgError('bad_request', `${what} must be a JSON object`)
  }
  return value as JsonObject
}

/** The error to answer with. The operator hears of what is not the caller's fault. */
export function refusal(thrown: unknown, log: Logger): XmsgError {
  const error = toXmsgError(thrown)
  if (error.code === 'internal') log.error({ err: error.cause ?? error }, 'a request failed')
  else if (error.code === 'storage_full' || error.code === 'integrity')
    log.warn({ code: error.code }, error.detail)
  else log.debug({ code: error.code }, error.detail)
  return error
}

/** A signal that aborts with `parent` or on `abort()`, and leaves no listener on the parent afterwards. */
export function childSignal(parent: AbortSignal): { signal: AbortSignal; abort: () => void } {
  const controller = new AbortController()
  const abort = (): void => {
    parent.removeEventListener('abort', abort)
    controller.abort()
  }
  if (parent.aborted) abort()
  else parent.addEventListener('abort', abort)
  return { signal: controller.signal, abort }
}
