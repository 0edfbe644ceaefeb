import { messageOf, XmsgError } from '../wire/errors.js'
import type { ErrorCode } from '../wire/types.js'

export function hasCode(error: unknown, ...codes: ErrorCode[]): error is XmsgError {
  return error instanceof XmsgError && codes.includes(error.code)
}

export function lostDaemon(path: string, cause?: unknown): XmsgError {
  const why = cause === undefined ? '' : ` (${messageOf(cause)})`
  return new XmsgError(
    'unavailable',
    `lost the connection to ${path}${why}; check that the daemon runs, and try again`,
    { cause },
  )
}

export function clientClosed(): XmsgError {
  return new XmsgError('unavailable', 'this client is closed; connect again')
}
