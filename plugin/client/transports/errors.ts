import { messageOf } from '../../utilities/thrown.js'
import { XmsgError } from '../../wire/errors.js'
import type { ErrorCode } from '../../wire/types.js'

export const SANDBOX_ADVICE = 'If a sandbox forbids this, run the command outside it, or use the MCP tools'

export function hasCode(error: unknown, ...codes: ErrorCode[]): error is XmsgError {
  return error instanceof XmsgError && codes.includes(error.code)
}

/** No daemon was reached, or it went away. Unlike any other `unavailable`, a restart may cure this. */
export class DaemonDown extends XmsgError {
  constructor(
    detail: string,
    options?: ErrorOptions,
    /** How long the daemon was waited for in vain. */
    readonly silentSeconds = 0,
  ) {
    super('unavailable', detail, options)
  }
}

export function lostDaemon(location: string, cause?: unknown, silentSeconds = 0): DaemonDown {
  const why = cause === undefined ? '' : ` (${messageOf(cause)})`
  return new DaemonDown(
    `lost the connection to ${location}${why}; check that the daemon (\`xmsg-attachments serve\`) runs, and try again`,
    { cause },
    silentSeconds,
  )
}

export function clientClosed(): XmsgError {
  return new XmsgError('unavailable', 'this client is closed; connect again')
}
