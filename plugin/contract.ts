// What a host lends a plugin, and what a plugin registers with it. docs/architecture.md tells the story.
import type { Readable } from 'node:stream'
import type { Database } from 'better-sqlite3'

/** Members added to the contract later are optional, so this stays 1. */
export const CONTRACT_VERSION = 1

/** A caller, or a party to an item. */
export interface Principal {
  /** Opaque and stable. It includes the kind and the node, so that no caller can pose as another. */
  id: string
  /** Known only by the `from` that it claims. */
  anonymous: boolean
}

/** A message or a reply. */
export interface Item {
  id: string
  kind: 'message' | 'reply'
  sender: Principal
  recipient: Principal
  /** Epoch seconds. The host still knows an expired item until its next sweep. */
  expiresAt: number
}

export interface Logger {
  debug(fields: object, message: string): void
  info(fields: object, message: string): void
  warn(fields: object, message: string): void
  error(fields: object, message: string): void
}

export interface Limits {
  maxBodyBytes: number
  replyTtlSeconds: number
  idempotencyTtlSeconds: number
}

export interface Host {
  readonly contract: number
  /** Read it at any time; write only inside `write`, `writeBulk` or the commit hook. */
  readonly db: Database
  readonly log: Logger
  readonly limits: Limits
  /** Files and folders that a plugin must never read on a caller's behalf. */
  readonly protectedPaths: readonly string[]
  /** Epoch seconds. */
  now(): number
  item(id: string): Item | undefined
  /**
   * Runs synchronous `work` atomically, and resolves once it and every earlier commit are on disk. A throw
   * rolls `work` back. The host may run it more than once, so it should change nothing but the database.
   */
  write<T>(work: () => T): Promise<T>
  /** As `write`, for one step of a long job: waits until a bulk writer may go on, but not for the disk. */
  writeBulk<T>(work: () => T): Promise<T>
}

/** A socket action. It gets the frame's own fields, unvalidated, and returns the answer without `status`. */
export type Action =
  | { identity: 'required'; run(fields: object, caller: Principal): object | Promise<object> }
  | { identity: 'none'; run(fields: object): object | Promise<object> }

export interface RouteRequest {
  method: 'GET' | 'HEAD' | 'POST'
  params: Readonly<Record<string, string>>
  query: object
  /** By lower-case name. */
  headers: Readonly<Record<string, string | string[] | undefined>>
  /** The raw body. The host disposes of what a route leaves unread. */
  body: AsyncIterable<Buffer>
  /** Undefined for an anonymous caller. */
  caller: Principal | undefined
  /** The principal of an anonymous caller who claims this `from`; throws `bad_sender`. */
  anonymous(from: string | undefined): Principal
}

export interface RouteResponse {
  /** 200 by default. */
  status?: number
  headers?: Record<string, string | number>
  json?: object
  /** The host reads a stream to its end or destroys it. If the stream fails, the response is cut off. */
  body?: Buffer | Readable
}

export interface Route {
  /** A GET route also answers HEAD. */
  method: 'GET' | 'POST'
  /** With parameters as `:name`. */
  path: string
  handle(request: RouteRequest): RouteResponse | Promise<RouteResponse>
}

/** A send or reply that is not stored yet. */
export interface Admission {
  sender: Principal
  /** Absent when both parties are on this node. */
  peer?: { direction: 'to' | 'from'; node: string }
}

/** What the host keeps with an item and shows its recipient. */
export interface Description {
  /** Lines for the envelope's head, without line ends. */
  envelopeLines: string[]
  /** The field's value in `deliver` frames and ReplyRecords. */
  value: unknown
}

/** One field of send and reply, with its hooks in the order they run. All are synchronous; a throw refuses. */
export interface ItemField<Value = unknown> {
  name: string
  /** Before the idempotency check. The result joins the fingerprint; undefined skips the other hooks. */
  normalise(given: unknown): Value | undefined
  /** After a known key was replayed and the node resolved, before the recipient is. Also for a peer's item. */
  admit(value: Value, admission: Admission): void
  /** Inside the transaction that stores the item. */
  commit(value: Value, item: Item): void
  /** Next, in the same transaction. */
  describe(value: Value, item: Item): Description
}

export interface Registration {
  actions?: Record<string, Action>
  routes?: Route[]
  /** Added to the answer to a service's hello. */
  helloFields?: Record<string, unknown>
  field?: ItemField
  /** Runs on the host's purge timer, never twice at once. */
  sweep?(): Promise<void>
  /** Ends background work. The host closes the database afterwards. */
  close?(): Promise<void>
}

/** SQL scripts for the tables named `PREFIX_…`. Script N takes them to version N + 1. */
export interface Migrations {
  prefix: string
  scripts: readonly string[]
}

export interface Plugin {
  readonly name: string
  readonly contract: number
  readonly migrations: Migrations
  /** Called once, after the migrations and before the host listens. A throw stops the start. */
  mount(host: Host): Registration
}
