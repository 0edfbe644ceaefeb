import type { Dispatcher, Pool } from 'undici'
import { XmsgError } from '../wire/errors.js'
import type { SocketPaths } from '../platform/locations.js'
import type { AttachmentLimits, AttachmentLimitsAnswer, HttpError } from '../wire/types.js'
import { Connection, openSocket, type RequestOptions } from './connection.js'
import { clientClosed, hasCode, lostDaemon } from './errors.js'

export function withoutStatus<Answer extends { status: 'ok' }>(answer: Answer): Omit<Answer, 'status'> {
  const fields: Omit<Answer, 'status'> & { status?: 'ok' } = { ...answer }
  delete fields.status
  return fields
}

/** The way to a daemon's agent.sock and http.sock, for a process whose identity is settled. */
export class Daemon {
  private readonly connections = new Set<Connection>()
  private readonly idle = new Set<Connection>()
  private pool: Promise<Pool> | undefined
  private knownLimits: { value: AttachmentLimits | undefined } | undefined
  private isClosed = false

  constructor(readonly sockets: SocketPaths) {}

  /** Each call in flight has a connection to itself, so that a long wait holds up no other. */
  async call<Answer>(frame: object, options: RequestOptions = {}): Promise<Answer> {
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

  /** Undefined for a daemon that offers the baseline alone, which does not know the action. */
  async limits(): Promise<AttachmentLimits | undefined> {
    this.knownLimits ??= {
      value: await this.call<AttachmentLimitsAnswer>({ action: 'attachment_limits' }).then(
        withoutStatus,
        (error: unknown) => {
          if (hasCode(error, 'bad_request')) return undefined
          throw error
        },
      ),
    }
    return this.knownLimits.value
  }

  /** Gives the limits, or refuses `what` if the daemon lacks our additions to the baseline. */
  async requireAdditions(what: string): Promise<AttachmentLimits> {
    const limits = await this.limits()
    if (limits) return limits
    throw new XmsgError(
      'unavailable',
      `${what} needs an addition to the baseline xmsg protocol that the daemon at ${this.sockets.agent} ` +
        'does not offer; `xmsg-attachments serve` does, unless given --no-attachments',
    )
  }

  async close(): Promise<void> {
    this.isClosed = true
    for (const connection of this.connections) connection.destroy()
    await (await this.pool)?.destroy(clientClosed())
  }

  private async takeConnection(): Promise<Connection> {
    if (this.isClosed) throw clientClosed()
    for (const connection of this.idle) {
      this.idle.delete(connection)
      if (connection.isOpen) return connection
    }
    const connection = await Connection.open(this.sockets.agent)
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
