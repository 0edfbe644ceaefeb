import type { Dispatcher } from 'undici'
import type { SessionDelivery } from '../wire/types.js'
import type { Identity } from './types.js'

export interface CallOptions {
  /** Seconds for which the request asks the daemon to wait. */
  wait?: number
  signal?: AbortSignal
}

/** How a client reaches its daemon, as one identity. Every method throws the daemon's refusal. */
export interface Transport {
  readonly identity: Identity
  /** The socket or URL, for errors. */
  readonly location: string
  /** Resolves when the transport is closed, or has lost its identity. */
  readonly closed: Promise<void>
  /** Runs an action, and gives the answer that agent.sock would. */
  call<Answer>(frame: object, options?: CallOptions): Promise<Answer>
  /** For streams of bytes. The caller reads or destroys the body of the response. */
  http(request: Omit<Dispatcher.RequestOptions, 'origin'>): Promise<Dispatcher.ResponseData>
  /** The first queued message whose id is not in `skip`, if one comes within `wait` seconds. */
  poll(wait: number, skip: string[] | undefined, signal?: AbortSignal): Promise<SessionDelivery | undefined>
  ack(messageId: string): Promise<void>
  close(): Promise<void>
}

export function withoutStatus<Answer extends { status: 'ok' }>(answer: Answer): Omit<Answer, 'status'> {
  const fields: Omit<Answer, 'status'> & { status?: 'ok' } = { ...answer }
  delete fields.status
  return fields
}
