import type { Wire } from '../wire/types.js'
import type { Mailbox } from './messaging/mailbox.js'
import type { Party } from './parties.js'
import type { JsonObject, RequestTiming } from './requests.js'

/** A request for an operation, in the same form whichever transport it came by. */
export interface Call extends RequestTiming {
  /** The operation's own fields, not validated yet: those of a frame, or of a route's path and its query or body. */
  fields: JsonObject
  /** Validates `fields` against a schema. Numbers in a query arrive as text, so the transport supplies this. */
  check<Name extends keyof Wire>(name: Name): Wire[Name]
  /** Throws `denied` for a caller who is not known. An operation that needs no identity never calls it. */
  caller(): Party
  /** Set for an anonymous caller, who is known only by the `from` that it claims. */
  anonymous?: { from: string | undefined }
  /** Whether `as_agent` named one of the caller's subagents. */
  bySubagent: boolean
  /** Whether it came over a Unix socket, and without a token. */
  isLocal: boolean
  /** The mailbox that the caller's token keeps between requests. */
  mailbox?: Mailbox
}
