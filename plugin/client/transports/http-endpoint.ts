// Requests to a daemon's HTTP routes. Node's own client is used, because it takes no time to load.
import { Agent, type ClientRequest, type IncomingMessage, request, type RequestOptions } from 'node:http'
import type { Socket } from 'node:net'
import { json } from 'node:stream/consumers'
import { pipeline } from 'node:stream/promises'
import { messageOf, systemCode } from '../../utilities/thrown.js'
import { HTTP_STATUS, XmsgError } from '../../wire/errors.js'
import type { HttpError } from '../../wire/types.js'
import { clientClosed, DaemonDown, lostDaemon } from './errors.js'
import type { HttpRequest } from './transport.js'
import { awaitAnswer } from './waiting.js'

/** Idle connections are few, and are dropped before the daemon would drop them. */
const KEPT_CONNECTIONS = { keepAlive: true, maxFreeSockets: 4, timeout: 3000 }
/** A download is taken for lost when nothing has moved for this long. */
const STALLED_MS = 30_000
/** What a proxy answers while the daemon behind it is down. */
const GATEWAY_STATUSES = [502, 503, 504]

/** A URL, or a Unix socket with the function that connects to it. */
export type HttpTarget = URL | { path: string; connect: (path: string) => Promise<Socket> }

async function agentsFor(target: HttpTarget): Promise<{ kept: Agent; fresh: Agent }> {
  const isSecure = target instanceof URL && target.protocol === 'https:'
  const AgentClass = isSecure ? (await import('node:https')).Agent : Agent
  const agents = { kept: new AgentClass(KEPT_CONNECTIONS), fresh: new AgentClass() }
  if (target instanceof URL) return agents
  const createConnection = (_options: unknown, done: (error: unknown, socket?: Socket) => void): void =>
    void target.connect(target.path).then((socket) => done(null, socket), done)
  for (const agent of Object.values(agents)) Object.assign(agent, { createConnection })
  return agents
}

function defined<Value>(fields: Record<string, Value | undefined> = {}): [string, string][] {
  return Object.entries(fields).flatMap(([key, value]) => (value === undefined ? [] : [[key, String(value)]]))
}

export class HttpEndpoint {
  readonly location: string
  private readonly base: URL
  private readonly requests = new Set<ClientRequest>()
  private isClosed = false

  static async open(target: HttpTarget, bearer?: string): Promise<HttpEndpoint> {
    return new HttpEndpoint(target, await agentsFor(target), bearer)
  }

  private constructor(
    target: HttpTarget,
    private readonly agents: { kept: Agent; fresh: Agent },
    private readonly bearer?: string,
  ) {
    this.location = target instanceof URL ? target.href : target.path
    this.base = target instanceof URL ? target : new URL('http://localhost')
  }

  /** A refusal is thrown. The caller reads or destroys the response of a success. */
  async request(call: HttpRequest): Promise<IncomingMessage> {
    const response = await this.send(call)
    const status = response.statusCode!
    if (status < 300) return response
    const { error, detail } = ((await json(response).catch(() => undefined)) ?? {}) as Partial<HttpError>
    if (error && Object.hasOwn(HTTP_STATUS, error)) throw new XmsgError(error, String(detail))
    const what = `${this.location} answered with HTTP status ${status}, and not as a daemon does`
    if (GATEWAY_STATUSES.includes(status)) throw new DaemonDown(`${what}; check that the daemon runs`)
    throw new XmsgError(
      status === HTTP_STATUS.payload_too_large ? 'payload_too_large' : 'unavailable',
      `${what}; check the URL, and any proxy in between`,
    )
  }

  close(cause = clientClosed()): void {
    this.isClosed = true
    for (const outgoing of this.requests) outgoing.destroy(cause)
    for (const agent of Object.values(this.agents)) agent.destroy()
  }

  private optionsFor({ method, path, query, headers, signal }: HttpRequest): RequestOptions {
    const search = new URLSearchParams(defined(query)).toString().replaceAll('+', '%20')
    const authorization = this.bearer && `Bearer ${this.bearer}`
    return {
      method,
      path: `${this.base.pathname.replace(/\/+$/, '')}${path}${search && `?${search}`}`,
      headers: Object.fromEntries(defined({ ...headers, authorization })),
      // A kept connection may turn out to be closed, and only a GET is safe to send again.
      agent: method === 'GET' ? this.agents.kept : this.agents.fresh,
      signal,
    }
  }

  private send(call: HttpRequest): Promise<IncomingMessage> {
    const { body, wait = 0, signal } = call
    return new Promise((resolve, reject) => {
      if (this.isClosed) throw clientClosed()
      const outgoing = request(this.base, this.optionsFor(call))
      let isAnswered = false
      let stopTimer: (() => void) | undefined
      const startTimer = (): void => {
        if (isAnswered || outgoing.destroyed) return
        stopTimer = awaitAnswer(this.location, wait, (error) => outgoing.destroy(error))
      }
      this.requests.add(outgoing)
      outgoing.on('close', () => {
        stopTimer?.()
        this.requests.delete(outgoing)
      })
      outgoing.on('response', (response) => {
        isAnswered = true
        stopTimer?.()
        response.setTimeout(STALLED_MS, () => response.destroy(lostDaemon(this.location, 'it has stalled')))
        // After a refusal, the rest of an upload is not wanted.
        response.on('close', () => outgoing.writableFinished || outgoing.destroy())
        resolve(response)
      })
      outgoing.on('error', (error) => {
        if (isAnswered) return
        if (signal?.aborted) reject(signal.reason as Error)
        else if (outgoing.reusedSocket && !(error instanceof XmsgError)) resolve(this.send(call))
        else reject(this.explain(error))
      })

      if (body === undefined || body instanceof Uint8Array) {
        outgoing.end(body)
        return startTimer()
      }
      // A stream's source may take as long as it likes, so the timer runs only while a chunk waits to be taken.
      async function* source(chunks: AsyncIterable<Uint8Array>): AsyncGenerator<Uint8Array, void> {
        try {
          for await (const chunk of chunks) {
            startTimer()
            yield chunk
            stopTimer?.()
          }
        } catch (error) {
          // Otherwise the request would fail as a lost connection, and hide the cause.
          if (error instanceof XmsgError) reject(error)
          throw error
        }
      }
      pipeline(source(body), outgoing).then(startTimer, () => outgoing.destroy())
    })
  }

  private explain(error: Error): XmsgError {
    if (error instanceof XmsgError) return error
    const code = systemCode(error) ?? ''
    if (code === 'ECONNRESET' || code === 'EPIPE') return lostDaemon(this.location, error)
    const detail = `no daemon answers at ${this.location} (${messageOf(error).trim() || code})`
    // A system error code means a network fault, which may pass. Other codes mean a TLS or HTTP fault, which will not.
    if (/^E[A-Z]+$|^EAI_/.test(code) && code !== 'EPROTO') {
      return new DaemonDown(`${detail}; check the URL, and that the daemon runs with --listen`, {
        cause: error,
      })
    }
    const advice = 'check the URL; NODE_EXTRA_CA_CERTS names a file of certificates to trust'
    return new XmsgError('unavailable', `${detail}; ${advice}`, { cause: error })
  }
}
