import type { IncomingMessage } from 'node:http'
import { findSockets } from '../../platform/find-daemon.js'
import { XmsgError } from '../../wire/errors.js'
import type { DaemonInfo, SelfAnswer, SessionDelivery } from '../../wire/types.js'
import { hasCode } from './errors.js'
import { connectOwnSocket, connectSocket } from './frame-connection.js'
import { HttpEndpoint, type HttpTarget } from './http-endpoint.js'
import { jsonOf } from './http-json.js'
import { inboxPath, routeFor } from './routes.js'
import type { TokenAccess } from './token-access.js'
import type { ActionFrame, HttpRequest, Transport } from './transport.js'
import type { ConnectOptions, Identity } from '../types.js'

const NO_CONTENT = 204

/** A socket that the user named may be another user's. The default one might have been put there to catch tokens. */
async function httpSocket(given: ConnectOptions['sockets']): Promise<HttpTarget> {
  const named = given?.http || process.env.XMSG_HTTP_SOCK
  if (named) return { path: named, connect: connectSocket }
  return { path: (await findSockets(given)).http, connect: connectOwnSocket }
}

async function askIdentity(endpoint: HttpEndpoint): Promise<Identity> {
  try {
    const response = await endpoint.request({ method: 'GET', path: '/v1/self' })
    const self = await jsonOf<Partial<SelfAnswer> | null>(response, endpoint.location)
    if (typeof self?.address === 'string') {
      return { address: self.address, label: self.label, registered: true }
    }
  } catch (error) {
    if (!hasCode(error, 'not_found')) throw error
  }
  throw new XmsgError(
    'unavailable',
    `${endpoint.location} takes no tokens; check the URL, and that a current \`xmsg-attachments serve\` is there`,
  )
}

/** HTTP alone, with a token on every request. It holds nothing that a restart of the daemon would end. */
export class TokenTransport implements Transport {
  /** Proxies commonly give up on a request after 30 or 60 s. */
  readonly maxWaitSeconds = 25
  readonly location: string
  readonly closed: Promise<void>
  private markClosed!: () => void

  static async open(
    { url, token }: TokenAccess,
    sockets: ConnectOptions['sockets'],
  ): Promise<TokenTransport> {
    const endpoint = await HttpEndpoint.open(url ?? (await httpSocket(sockets)), token)
    try {
      return new TokenTransport(endpoint, await askIdentity(endpoint), sockets)
    } catch (error) {
      endpoint.close()
      throw error
    }
  }

  private constructor(
    private readonly endpoint: HttpEndpoint,
    readonly identity: Identity,
    private readonly sockets: ConnectOptions['sockets'],
  ) {
    this.location = endpoint.location
    this.closed = new Promise((resolve) => (this.markClosed = resolve))
  }

  async call<Answer>(frame: ActionFrame, signal?: AbortSignal): Promise<Answer> {
    const { answerField, ...request } = routeFor(frame)
    const body = await jsonOf<object>(
      await this.http({ ...request, wait: frame.wait, signal }),
      this.location,
    )
    return { status: 'ok', ...(answerField ? { [answerField]: body } : body) } as Answer
  }

  http(request: HttpRequest): Promise<IncomingMessage> {
    return this.endpoint.request(request)
  }

  async poll(
    wait: number,
    skip: string[] | undefined,
    signal?: AbortSignal,
  ): Promise<SessionDelivery | undefined> {
    const query = { wait, skip: skip?.join(',') }
    const response = await this.http({ method: 'GET', path: '/v1/inbox', query, wait, signal })
    if (response.statusCode !== NO_CONTENT) return jsonOf(response, this.location)
    response.resume()
    return undefined
  }

  async ack(messageId: string): Promise<void> {
    const response = await this.http({ method: 'POST', path: `${inboxPath(messageId)}/ack` })
    response.resume()
  }

  /** A token is told no paths. But a process that could read the database can also ask on http.sock, without it. */
  async localProtectedPaths(): Promise<string[]> {
    const { http: path } = await findSockets(this.sockets)
    const local = await HttpEndpoint.open({ path, connect: connectOwnSocket })
    try {
      const response = await local.request({ method: 'GET', path: '/v1/info' })
      return [...((await jsonOf<DaemonInfo>(response, path)).protected_paths ?? [])]
    } catch {
      return []
    } finally {
      local.close()
    }
  }

  close(): Promise<void> {
    this.endpoint.close()
    this.markClosed()
    return this.closed
  }
}
