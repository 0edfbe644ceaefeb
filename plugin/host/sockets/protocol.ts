import type { HostParts } from '../parts.js'
import type { CallingProcess } from '../identity/processes.js'
import type { JsonObject } from '../requests.js'

/** Answers the frames of one connection. */
export interface Protocol {
  answer(frame: JsonObject): object | Promise<object>
  /** Whether frames run side by side. Their answers then echo `request_id`. */
  readonly concurrent?: boolean
  /** Whether waits end when the client stops writing. Otherwise the client may half-close and still read. */
  readonly leavesAtEnd?: boolean
  /** Runs after the last answer. */
  close?(): void
}

/** What an operation needs of the connection that it was asked on. */
export interface Pacing {
  /** Aborts when nobody is left to wait for. */
  readonly signal: AbortSignal
  /** Waits until a large answer may be made. Throws if the connection has closed by then. */
  turn(): Promise<void>
}

/** Who has sent the first frame on register.sock. It lasts as long as the connection, so the frame is not kept in it. */
export interface Newcomer {
  parts: HostParts
  process: CallingProcess
  connection: Pacing
}

/** The answer to a hello, and the protocol that follows it. */
export interface Welcomed {
  welcome: object
  protocol: Protocol
}
