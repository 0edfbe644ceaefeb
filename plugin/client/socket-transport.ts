import type { Dispatcher, Pool } from 'undici'
import { XmsgError } from '../wire/errors.js'
import type { SocketPaths } from '../platform/locations.js'
import type { HttpError, PollTimeout, SessionDelivery } from '../wire/types.js'
import { clientClosed, lostDaemon } from './errors.js'
import { FrameConnection, openSocket } from './frame-connection.js'
import type { Presence } from './identity.js'
import { MAX_WAIT_SECONDS } from './messages.js'
import type { CallOptions, Transport } from './transport.js'
import type { Identity } from './types.js'

/** The daemon's three sockets, for a process whose identity is settled. */
export class SocketTransport implements Transport {
  readonly identity: Identity
  readonly location: string
  readonly closed: Promise<void>
  private readonly connections = new Set<FrameConnection>()
  private readonly idle = new Set<FrameConnection>()
  private pool: Promise<Pool> | undefined
  private isClosed = false

  constructor(
    private readonly sockets: SocketPaths,
    private readonly presence: Presence,
  ) {
    this.identity = presence.identity
    this.location = sockets.agent
    this.closed = presence.connection.closed
  }

  /** Each call in flight has a connection to itself, so that a long wait holds up no other. */
  async call<Answer>(frame: object, options: CallOptions = {}): Promise<Answer> {
    const connection = await this.takeConnection()
    try {
      return await connection.request<Answer>(frame, options)
    } catch (error) {
      // The answer may still be due, or the daemon may be about to hang up.
      connection.destroy()
      throw error
    } finally {
      if (connection.isOpen) this.idle.add(connection)
    }
  }

  /** A request on http.sock. A refusal is thrown; the caller reads or destroys the body of a success. */
  async http(request: Omit<Dispatcher.RequestOptions, 'origin'>): Promise<Dispatcher.ResponseData> {
    if (this.isClosed) throw clientClosed()
    this.pool ??= this.openPool()
    try {
      const response = await (await this.pool).request(request)
      if (response.statusCode < 300) return response
      const refusal = (await response.body.json().catch(() => undefined)) as Partial<HttpError> | undefined
      throw new XmsgError(
        refusal?.error ?? 'internal',
        refusal?.detail ?? `${this.sockets.http} answered with HTTP status ${response.statusCode}`,
      )
    } catch (error) {
      throw error instanceof XmsgError ? error : lostDaemon(this.sockets.http, error)
    }
  }

  async poll(
    wait: number,
    skip: string[] | undefined,
    signal?: AbortSignal,
  ): Promise<SessionDelivery | undefined> {
    const frame = { action: 'poll', waitSecs: wait, skip }
    const answer = await this.presence.connection.request<SessionDelivery | PollTimeout>(frame, {
      wait,
      signal,
    })
    return answer.action === 'deliver' ? answer : undefined
  }

  async ack(messageId: string): Promise<void> {
    await this.presence.connection.request({ action: 'ack', messageId }, { wait: MAX_WAIT_SECONDS })
  }

  async close(): Promise<void> {
    this.isClosed = true
    for (const connection of this.connections) connection.destroy()
    await Promise.all([
      this.pool?.then((pool) => pool.destroy(clientClosed())),
      this.presence.connection.close(),
    ])
  }

  private async takeConnection(): Promise<FrameConnection> {
    if (this.isClosed) throw clientClosed()
    for (const connection of this.idle) {
      this.idle.delete(connection)
      if (connection.isOpen) return connection
    }
    const connection = await FrameConnection.open(this.sockets.agent)
    this.connections.add(connection)
    void connection.closed.then(() => this.connections.delete(connection))
    if (this.isClosed) connection.destroy()
    return connection
  }

  private async openPool(): Promise<Pool> {
    const { Pool } = await import('undici')
    return new Pool('http://localhost', {
      connect: (_options, done) =>
        void openSocket(this.sockets.http).then(
          (socket) => done(null, socket),
          (error: Error) => done(error, null),
        ),
    })
  }
}
