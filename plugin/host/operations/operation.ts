import type { Wire } from '../../wire/types.js'
import type { Mailbox } from '../messaging/mailbox.js'
import type { Party } from '../parties.js'
import type { HostParts } from '../parts.js'
import type { JsonObject, RequestTiming } from '../requests.js'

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

/** How an operation is reached over HTTP. */
export interface OperationRoute {
  method: 'GET' | 'POST'
  /** Each `:name` becomes a field. The other fields come from the query, or with `hasBody` from a JSON body. */
  path: string
  hasBody?: boolean
  /** Whether an anonymous caller may use the route, naming itself with `from` in the body. */
  takesFrom?: boolean
  /** 200 by default. */
  status?: number
  /** The route gives only this member of the operation's answer. */
  bare?: string
}

/** One thing that a caller can ask of the daemon. */
export interface Operation {
  /** Its name in a frame. Absent for an operation that is only a route. */
  action?: string
  route?: OperationRoute
  /** Gives the answer without `status`, or throws an XmsgError. Over HTTP, no answer is a 204. */
  run(parts: HostParts, call: Call): object | Promise<object | undefined>
}
