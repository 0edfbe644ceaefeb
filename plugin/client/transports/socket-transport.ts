import type { IncomingMessage } from 'node:http'
import { setImmediate as nextTurn } from 'node:timers/promises'
import type { SocketPaths } from '../../platform/locations.js'
import { XmsgError } from '../../wire/errors.js'
import type { PollTimeout, SessionDelivery } from '../../wire/types.js'
import { hasCode } from './errors.js'
import { connectOwnSocket, FrameConnection } from './frame-connection.js'
import type { HttpEndpoint } from './http-endpoint.js'
import type { ActionFrame, HttpRequest, Transport } from './transport.js'
import type { Identity } from '../types.js'
import { MAX_WAIT_SECONDS } from './waiting.js'

export interface Presence {
  identity: Identity
  /** Stays open for the client's life. It holds the registration, if there is one. */
  connection: FrameConnection
  /** What each call carries to say whose it is. Without one, the daemon goes by the calling process. */
  credential?: string
}

const MAX_IDLE_CONNECTIONS = 4
/** A poll can't be taken back, and acknowledgements and other polls wait behind it. So it is short. */
const POLL_SECONDS = 1

/** The daemon's three sockets. The identity lasts as long as the connection that `presence` holds. */
export class SocketTransport implements Transport {
  readonly maxWaitSeconds = MAX_WAIT_SECONDS
  readonly identity: Identity
  readonly location: string
  readonly closed: Promise<void>
  private readonly connections = new Set<FrameConnection>()
  private readonly idle = new Set<FrameConnection>()
  private endpoint: Promise<HttpEndpoint> | undefined

  constructor(
    private readonly sockets: SocketPaths,
    private readonly presence: Presence,
  ) {
    this.identity = presence.identity
    this.location = sockets.agent
    this.closed = presence.connection.closed
  }

  call<Answer>(frame: ActionFrame, signal?: AbortSignal): Promise<Answer> {
    return this.asSelf(() => this.request(frame, signal))
  }

  http(request: HttpRequest): Promise<IncomingMessage> {
    return this.asSelf(async () => {
      // HTTP has nothing like `as_agent`, and this process may have registered since it was traced.
      if (!this.identity.registered) await this.call({ action: 'mcp_start' })
      this.endpoint ??= import('./http-endpoint.js').then(({ HttpEndpoint }) =>
        HttpEndpoint.open({ path: this.sockets.http, connect: connectOwnSocket }, this.presence.credential),
      )
      const endpoint = await this.endpoint
      this.presence.connection.checkOpen()
      return endpoint.request(request)
    })
  }

  async poll(
    wait: number,
    skip: string[] | undefined,
    signal?: AbortSignal,
  ): Promise<SessionDelivery | undefined> {
    const waitSecs = Math.min(wait, POLL_SECONDS)
    const { connection } = this.presence
    const answer = await connection
      .request<SessionDelivery | PollTimeout>({ action: 'poll', waitSecs, skip }, { wait: waitSecs, signal })
      .catch((error: unknown) => {
        if (hasCode(error, 'gone')) connection.destroy(error)
        throw error
      })
    return answer.action === 'deliver' ? answer : undefined
  }

  async ack(messageId: string): Promise<void> {
    await this.presence.connection.request({ action: 'ack', messageId })
  }

  async close(): Promise<void> {
    const closing = this.presence.connection.close()
    // If the daemon has gone, the calls in flight fail with that cause.
    const { failure } = this.presence.connection
    for (const connection of this.connections) connection.destroy(failure)
    await Promise.all([this.endpoint?.then((endpoint) => endpoint.close(failure)), closing])
  }

  /**
   * Without a credential the daemon goes by the calling process, which may have become another agent. Told
   * `as_agent`, even a baseline daemon refuses to take the frame for anyone else's.
   */
  private proof(): object {
    const { credential } = this.presence
    return credential ? { credential } : { as_agent: this.identity.address.split('@')[0] }
  }

  /** Each request in flight has a connection to itself, so that a long wait holds up no other. */
  private async request<Answer>(frame: ActionFrame, signal?: AbortSignal): Promise<Answer> {
    const connection = await this.takeConnection()
    try {
      return await connection.request<Answer>({ ...frame, ...this.proof() }, { wait: frame.wait, signal })
    } catch (error) {
      // After any other failure the answer may still be due, or the daemon may be about to hang up.
      if (!hasCode(error, 'denied', 'not_found', 'gone')) connection.destroy()
      throw error
    } finally {
      if (connection.isOpen && this.idle.size < MAX_IDLE_CONNECTIONS) this.idle.add(connection)
      else connection.destroy()
    }
  }

  /** Runs `work` only while the identity lasts. If it ends meanwhile, that is reported rather than the denial it causes. */
  private async asSelf<T>(work: () => Promise<T>): Promise<T> {
    const { connection } = this.presence
    connection.checkOpen()
    try {
      return await work()
    } catch (error) {
      if (!hasCode(error, 'denied', 'unattested')) throw error
      const isReleased = await this.isCredentialRefused()
      await nextTurn()
      if (isReleased)
        connection.destroy(
          new XmsgError(
            'gone',
            `${this.identity.address} was released; the next connection gets a new address`,
          ),
        )
      connection.checkOpen()
      throw error
    }
  }

  /** When another process releases the address, as `forget` does, the daemon leaves this one's connection open. */
  private async isCredentialRefused(): Promise<boolean> {
    if (!this.presence.credential) return false
    return this.request({ action: 'mcp_start' }).then(
      () => false,
      (error: unknown) => hasCode(error, 'denied'),
    )
  }

  private async takeConnection(): Promise<FrameConnection> {
    for (const connection of this.idle) {
      this.idle.delete(connection)
      if (connection.isOpen) return connection
    }
    const connection = await FrameConnection.open(this.sockets.agent)
    this.connections.add(connection)
    void connection.closed.then(() => this.connections.delete(connection))
    const { failure } = this.presence.connection
    if (failure) connection.destroy(failure)
    return connection
  }
}
