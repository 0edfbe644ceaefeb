import { isDiskFull, messageOf, systemCode } from '../utilities/thrown.js'
import type { ErrorCode, HttpError } from './types.js'

/** The HTTP status of every error code. */
export const HTTP_STATUS: Readonly<Record<ErrorCode, number>> = {
  bad_request: 400,
  bad_sender: 400,
  denied: 403,
  unattested: 403,
  not_found: 404,
  ambiguous: 409,
  conflict: 409,
  live_elsewhere: 409,
  process_already_registered: 409,
  gone: 410,
  payload_too_large: 413,
  rate_limited: 429,
  internal: 500,
  insecure_socket_dir: 500,
  integrity: 502,
  unavailable: 503,
  service_unavailable: 503,
  peer_unreachable: 503,
  storage_full: 507,
}

/** A refusal or failure. Programs go by `code`; `detail` tells a person or a model the cause. */
export class XmsgError extends Error {
  override readonly name = 'XmsgError'

  constructor(
    readonly code: ErrorCode,
    readonly detail: string,
    options?: ErrorOptions,
  ) {
    super(detail, options)
  }

  get httpStatus(): number {
    return HTTP_STATUS[this.code]
  }

  /** The error as the wire carries it. */
  toJSON(): HttpError {
    return { error: this.code, detail: this.detail }
  }
}

/** A plugin may come with its own copy of this package, whose XmsgError is another class. */
function isFromAnotherCopy(error: unknown): error is XmsgError {
  const { name, code, detail } = Object(error) as Partial<XmsgError>
  return name === 'XmsgError' && Object.hasOwn(HTTP_STATUS, String(code)) && typeof detail === 'string'
}

/** Gives any thrown value a wire code: a full disk is `storage_full`, the unforeseen is `internal`. */
export function toXmsgError(error: unknown): XmsgError {
  if (error instanceof XmsgError) return error
  if (isFromAnotherCopy(error)) return new XmsgError(error.code, error.detail, { cause: error.cause })
  if (isDiskFull(error)) {
    return new XmsgError('storage_full', `the disk is full (${systemCode(error)}); make room and try again`, {
      cause: error,
    })
  }
  if (systemCode(error) === 'SQLITE_CORRUPT') {
    return new XmsgError('integrity', 'the database is damaged; restore it from a backup', { cause: error })
  }
  return new XmsgError('internal', messageOf(error), { cause: error })
}
