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

/** The other node that an item goes to, or came from. */
export interface Crossing {
  direction: 'to' | 'from'
  node: string
}

/** A message or a reply. */
export interface Item {
  id: string
  kind: 'message' | 'reply'
  sender: Principal
  recipient: Principal
  /** Epoch seconds. The host still knows an expired item until its next sweep. */
  expiresAt: number
  /** `pending`, `held`, `failed`, `queued` or `delivered`. For a reply that was not pushed, its `pushOutcome` or `stored`. */
  outcome?: string | null
  /** The parties as envelopes show them, `LABEL · ADDRESS` or `ADDRESS`. For people to read: they prove nothing. */
  senderName?: string
  recipientName?: string
  /** Absent when both parties are on this node. */
  peer?: Crossing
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

export type Method = 'GET' | 'POST' | 'PUT' | 'PATCH' | 'DELETE'

type Headers = Readonly<Record<string, string | string[] | undefined>>

/** A node of the peers file. */
export interface PeerNode {
  /** Its real name, as in `Crossing`. */
  node: string
  nickname: string
  /** The words of its `allow`: what it may do here. The host itself gives a meaning only to send, reply and list. */
  allow: readonly string[]
  /** False while this node has no way to call it: it has no address, and has not dialled. */
  reachable?: boolean
  /** False if it has no way to call this node, which neither listens nor dials it. */
  reachesUs?: boolean
}

export interface PeerCall {
  method: Method
  /** With its query. */
  path: string
  headers?: Record<string, string>
  signal?: AbortSignal
}

export type HeldCall = Pick<PeerCall, 'method' | 'path'>

export interface PeerAnswer {
  status: number
  /** By lower-case name. */
  headers: Headers
  /** Of any length, so the plugin must count it. Read it to its end, or leave the loop, or abort the call. */
  body: AsyncIterable<Buffer>
}

/** The other nodes, as the peers file has them at this moment. */
export interface Peers {
  find(node: string): PeerNode | undefined
  /** For a node that `find` does not know: why, as a sentence, such as that its key has changed. */
  absence?(node: string): string
  /**
   * Makes one request, on a connection that messages do not use. A refusal rejects with the peer's error code. No
   * connection, or silence, rejects with `peer_unreachable`, also while the body is read.
   */
  call(node: string, call: PeerCall): Promise<PeerAnswer>
  /**
   * Keeps a request about an item, and makes it once the item has left and its peer is back, until it is answered
   * or the item expires. It does nothing for a peer without an outbox. `heldCallAnswered` hears of a success.
   */
  hold?(itemId: string, call: HeldCall): Promise<void>
}

export interface WriteOptions {
  /** The write takes something away, as a revoke does, so a host that keeps room in reserve may use that for it. */
  makesRoom?: boolean
}

export interface Host {
  readonly contract: number
  /** Read it at any time; write only inside `write`, `writeBulk` or the commit hook. */
  readonly db: Database
  readonly log: Logger
  readonly limits: Limits
  /** Files and folders that a plugin must never read on a caller's behalf. */
  readonly protectedPaths: readonly string[]
  /** The methods that its routes may have. A host that does not say routes only GET and POST. */
  readonly methods?: readonly Method[]
  /** Absent on a host that lets no plugin talk to other nodes. A host that has it also fills in `Item.peer`. */
  readonly peers?: Peers
  /** Aborts when the host begins to stop, so that requests that are waiting can be answered. */
  readonly stopping?: AbortSignal
  /** Epoch seconds. */
  now(): number
  item(id: string): Item | undefined
  /**
   * Runs synchronous `work` atomically, and resolves once it and every earlier commit are on disk. A throw
   * rolls `work` back. The host may run it more than once, so it should change nothing but the database.
   */
  write<T>(work: () => T, options?: WriteOptions): Promise<T>
  /** As `write`, for one step of a long job: waits until a bulk writer may go on, but not for the disk. */
  writeBulk<T>(work: () => T, options?: WriteOptions): Promise<T>
  /**
   * Called inside a write or the commit hook. `run` runs once, when that write resolves, and never if it is rolled
   * back. It must not throw.
   */
  afterCommit?(run: () => void): void
}

/** A socket action. It gets the frame's own fields, unvalidated, and returns the answer. `status` is `ok` by default. */
export type Action =
  | { identity: 'required'; run(fields: object, caller: Principal): object | Promise<object> }
  | { identity: 'none'; run(fields: object): object | Promise<object> }

export interface RouteRequest {
  method: Method | 'HEAD'
  params: Readonly<Record<string, string>>
  query: object
  /** By lower-case name. */
  headers: Headers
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
  /** One of the host's `methods`. A GET route also answers HEAD. */
  method: Method
  /** With parameters as `:name`. */
  path: string
  handle(request: RouteRequest): RouteResponse | Promise<RouteResponse>
}

export interface PeerRouteRequest extends Pick<RouteRequest, 'method' | 'params' | 'query' | 'headers'> {
  /** The node that asks, known by its certificate. */
  peer: PeerNode
}

/** A route on the listener for peers. Its requests do not count against the rate of a peer's messages. */
export interface PeerRoute extends Omit<Route, 'handle'> {
  handle(request: PeerRouteRequest): RouteResponse | Promise<RouteResponse>
}

/** A send or reply that is not stored yet. */
export interface Admission {
  sender: Principal
  /** Absent when both parties are on this node. */
  peer?: Crossing
}

/** What the host keeps with an item and shows its recipient. */
export interface Description {
  /** Lines for the envelope's head, without line ends. */
  envelopeLines: string[]
  /** The field's value in `deliver` frames and ReplyRecords. */
  value: unknown
}

/** One field of send and reply, with its hooks in the order they run. Up to `describe`, a throw refuses. */
export interface ItemField<Value = unknown> {
  name: string
  /** For `check_send`, and no part of a send: throws if no value could go there, and gives fields for the answer. */
  foresee?(kind: Item['kind'], admission: Admission): Promise<object>
  /**
   * Before the idempotency check. The result joins the fingerprint; undefined skips the other hooks. A peer's item
   * may come with the `update` that `leaving` gave there.
   */
  normalise(given: unknown, update?: string): Value | undefined
  /** The only hook that may wait. It runs for a local sender, unless a known key is about to be replayed. */
  prepare?(value: Value, sender: Principal): Promise<void>
  /** After a known key was replayed and the node resolved, before the recipient is. Also for a peer's item. */
  admit(value: Value, admission: Admission): void
  /** Inside the transaction that stores the item. */
  commit(value: Value, item: Item): void
  /** Next, in the same transaction. It must change nothing: a host also calls it to compare a repeated item. */
  describe(value: Value, item: Item): Description
  /**
   * Before each attempt to pass a held item to its peer. A throw gives the item up, and its sender is told why. The
   * field's value is the same in every attempt, so what has changed since is given as an update, in printable ASCII.
   */
  leaving?(item: Item): string | undefined
  /** Inside the transaction that records a peer's answer. Only now does `item.recipient` say whom the peer chose. */
  settled?(item: Item): void
  /** Inside the transaction that removes an item because its peer refused it. Not called for one that expires. */
  removed?(item: Item): void
  /** When a peer has refused an item: a sentence for the sender, if this field may be the cause. */
  explain?(value: Value, refusal: { code: string; detail: string }): string | undefined
}

/** Whole sentences for the daemon's owner. A problem says what to do; a note needs nothing done. */
export interface Findings {
  problems: string[]
  notes: string[]
}

/** The figures become metrics too, so each name is in snake case and ends in its unit. */
export interface PluginHealth extends Findings {
  limits: Record<string, number>
  use: Record<string, number>
}

export interface Registration {
  actions?: Record<string, Action>
  /** Socket actions that only the daemon's owner may call. A host that knows no owner leaves them out. */
  ownerActions?: Record<string, (fields: object) => object | Promise<object>>
  routes?: Route[]
  peerRoutes?: PeerRoute[]
  /** Added to the answer to a service's hello. */
  helloFields?: Record<string, unknown>
  field?: ItemField
  /** Runs on the host's purge timer, never twice at once. */
  sweep?(): Promise<void>
  /** The peers file has been read again, or a link to a peer has come up. */
  peersChanged?(): void
  /** Inside the transaction that records that a peer has taken a request of `Peers.hold`. */
  heldCallAnswered?(itemId: string, call: HeldCall): void
  /** True while it has work in the background that an idle host should stay up for. */
  busy?(): boolean
  /** Its part of the owner's `health`. It must be quick, however much is stored. */
  health?(): PluginHealth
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
