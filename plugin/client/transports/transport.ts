import type { IncomingMessage } from 'node:http'
import type { SessionDelivery } from '../../wire/types.js'
import type { Identity } from '../types.js'

/** A request, as agent.sock takes it. */
export type ActionFrame = { action: string; wait?: number } & Record<string, unknown>

export interface HttpRequest {
  method: 'GET' | 'POST' | 'DELETE'
  path: string
  query?: Record<string, unknown>
  headers?: Record<string, string | undefined>
  body?: Uint8Array | AsyncIterable<Uint8Array>
  /** Seconds for which the request asks the daemon to wait. */
  wait?: number
  signal?: AbortSignal
}

/**
 * How a client reaches its daemon, as one identity and never as another. Every method throws the daemon's
 * refusal, or `DaemonDown`. An abort rejects with the signal's reason.
 */
export interface Transport {
  readonly identity: Identity
  /** The socket or URL, for errors. */
  readonly location: string
  /** The longest wait to ask for in one request. */
  readonly maxWaitSeconds: number
  /** Resolves when the transport is closed, or has lost its identity with the daemon. */
  readonly closed: Promise<void>
  /** Runs an action, and gives the answer that agent.sock would. */
  call<Answer>(frame: ActionFrame, signal?: AbortSignal): Promise<Answer>
  /** For streams of bytes. The caller reads or destroys the response. */
  http(request: HttpRequest): Promise<IncomingMessage>
  /** The first queued message whose id is not in `skip`. With none, it waits for at most `wait` seconds. */
  poll(wait: number, skip: string[] | undefined, signal?: AbortSignal): Promise<SessionDelivery | undefined>
  ack(messageId: string): Promise<void>
  /** For a daemon that does not report its protected paths: those of this user's own daemon on this machine. */
  localProtectedPaths?(): Promise<string[]>
  close(): Promise<void>
}

export function withoutStatus<Answer extends { status: 'ok' }>(answer: Answer): Omit<Answer, 'status'> {
  const fields: Omit<Answer, 'status'> & { status?: 'ok' } = { ...answer }
  delete fields.status
  return fields
}
