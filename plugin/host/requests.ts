// What sockets and HTTP share in reading a request and waiting on its behalf.
import { messageOf } from '../utilities/thrown.js'
import { XmsgError } from '../wire/errors.js'

export type JsonObject = Record<string, unknown>

/** How a request of any transport waits. */
export interface RequestTiming {
  /** For a long poll. The signal aborts when nobody is left to answer. */
  waiting(): AbortSignal
  /** To be awaited just before a large answer is made, so that few are in memory at once. */
  turn(): Promise<void>
}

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
