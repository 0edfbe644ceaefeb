import type { HostParts } from '../parts.js'
import type { CallingProcess } from '../processes.js'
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

/** The first frame on register.sock, with who sent it. */
export interface Hello {
  parts: HostParts
  process: CallingProcess
  /** Aborts when the connection ends. */
  signal: AbortSignal
  frame: JsonObject
}

/** The answer to a hello, and the protocol that follows it. */
export interface Welcomed {
  welcome: object
  protocol: Protocol
}
