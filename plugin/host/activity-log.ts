// The log's lines for what callers do. Ids grant access and texts are private, so above `debug` it has neither.
import type { Logger } from '../contract.js'
import { TokenBucket } from '../utilities/token-bucket.js'
import { toXmsgError, type XmsgError } from '../wire/errors.js'
import type { Core } from './core.js'
import { MAX_REFUSALS_LOGGED_A_MINUTE } from './limits.js'
import type { Party } from './parties.js'
import type { StoredItem } from './store/items.js'

/** A log for lines that any caller can cause at will. It drops those that would flood it, and says so. */
export function withRateLimit(log: Logger): Logger {
  const lines = TokenBucket.perMinute(MAX_REFUSALS_LOGGED_A_MINUTE)
  const limited = (level: keyof Logger) => (fields: object, message: string) => {
    if (!lines.take()) return
    log[level](fields, message)
    if (lines.msUntilTurn() > 0) log.warn({}, 'too many refusals: no more are logged this minute')
  }
  return {
    debug: (fields, message) => log.debug(fields, message),
    info: limited('info'),
    warn: limited('warn'),
    error: (fields, message) => log.error(fields, message),
  }
}

/** The error to answer with, once it is logged. `request` is the action or the route's pattern, if that is known. */
export function refusal(thrown: unknown, { refusalLog: log, activity }: Core, request?: string): XmsgError {
  const error = toXmsgError(thrown)
  const { code, detail } = error
  // That is how a client asks whether it runs inside a session, and this is the answer no.
  if (request === 'mcp_start' && code === 'unattested') return error
  activity.noteRefusal(error)
  if (code === 'internal') log.error({ request, err: error.cause ?? error }, 'a request failed')
  else if (
    code === 'storage_full' ||
    code === 'integrity' ||
    (code === 'service_unavailable' && error.cause)
  ) {
    log.warn({ request, code }, detail)
  } else {
    log.info({ request, code }, 'refused')
    log.debug({ request, code }, detail)
  }
  return error
}

/** A service's name is public; a session is shown by its label alone. */
function shown({ kind, name, label, node }: Party): string {
  const who =
    kind === 'service' ? name : kind === 'anonymous' ? `${label} (anonymous)` : (label ?? '(no label)')
  return node === undefined ? who : `${who}@${node}`
}

/** One line for a message or reply that was taken. A plugin's field that is a list is shown by its length. */
export function logSent(
  log: Logger,
  { inReplyTo, sender, recipient, text, outcome, extras }: StoredItem,
): void {
  const counts = Object.entries(extras.fields).flatMap(([name, value]): [string, number][] =>
    Array.isArray(value) ? [[name, value.length]] : [],
  )
  log.info(
    {
      from: shown(sender),
      to: shown(recipient),
      bytes: Buffer.byteLength(text),
      ...Object.fromEntries(counts),
      outcome,
    },
    inReplyTo === null ? 'sent a message' : 'sent a reply',
  )
}
