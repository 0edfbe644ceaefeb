// Another node, played by the runner: a pinned peer of the daemon under test.
import { randomUUID } from 'node:crypto'
import { writeFileSync } from 'node:fs'
import type { IncomingMessage, RequestListener } from 'node:http'
import { createServer, type Server } from 'node:https'
import { join } from 'node:path'
import { json } from 'node:stream/consumers'
import { connect, type TLSSocket } from 'node:tls'
import { ulid } from 'ulid'
import { type Actor, checkSchema, type LastExchange } from './answers.js'
import { type KeyAndCertificate, makeCredentials } from './certificate.js'
import { callHttp, type HttpAnswer, type HttpCall } from './http.js'
import { Link } from './link.js'
import type { Fields } from './values.js'
import { freePort, listenOnLoopback, LOOPBACK } from './waiting.js'

const NICKNAME = 'far'
/** xmsg's default max-body. */
const MAX_RANGE_BYTES = 65_536

type Answer = [status: number, body?: unknown]

export const PEER_KINDS = ['dialling_peer', 'file_peer', 'peer'] as const
export type PeerKind = (typeof PEER_KINDS)[number]

export function isPeerKind(kind: string): kind is PeerKind {
  return (PEER_KINDS as readonly string[]).includes(kind)
}

export class PeerNode {
  daemonPort = 0
  /** The messages, replies and revokes that the daemon has sent and no step has looked at. */
  readonly received: Fields[] = []
  /** By item id, what it answers a fetch of each file with: bytes, or the status of a refusal. */
  readonly served = new Map<string, (Buffer | number)[]>()
  /** The records of the replies that it keeps for the daemon to pull. */
  readonly kept: Fields[] = []
  /** The errors with which it answers the next messages and replies. */
  readonly refusals: Answer[] = []
  readonly link: Link
  readonly #server: Server

  constructor(
    private readonly kind: PeerKind,
    private readonly credentials: KeyAndCertificate,
  ) {
    const serve: RequestListener = (request, response) => {
      this.#answer(request).then(
        ([status, body]) =>
          Buffer.isBuffer(body)
            ? response.writeHead(status, { 'content-type': 'application/octet-stream' }).end(body)
            : response.writeHead(status, { 'content-type': 'application/json' }).end(JSON.stringify(body)),
        () => response.writeHead(400).end(),
      )
    }
    this.#server = createServer(credentials, serve)
    this.link = new Link(() => this.connect(), serve)
  }

  /** Writes the daemon's side of the pairing into `folder`, and returns the variables that name it. */
  async listen(folder: string, keyPath: string): Promise<Record<string, string>> {
    const reach =
      this.kind === 'dialling_peer'
        ? { outbox: true }
        : { address: `${LOOPBACK}:${await listenOnLoopback(this.#server)}` }
    const allow = ['send', 'reply', 'list', ...(this.kind === 'peer' ? [] : ['files'])]
    const peers = { [NICKNAME]: { ...reach, pin: `sha256:${this.credentials.pin}`, allow } }
    const { cert, key } = await makeCredentials('near.invalid')
    const write = (path: string, text: string): string => {
      writeFileSync(path, text, { mode: 0o600 })
      return path
    }
    this.daemonPort = await freePort()
    return {
      XMSG_PEERS_FILE: write(join(folder, 'peers.json'), JSON.stringify(peers)),
      XMSG_FED_CERT: write(join(folder, 'node.crt'), cert),
      XMSG_FED_KEY: write(keyPath, key),
      XMSG_FED_LISTEN: `${LOOPBACK}:${this.daemonPort}`,
    }
  }

  connect(): TLSSocket {
    // The runner made the daemon's certificate itself a moment ago, so there is nothing to verify.
    return connect({ ...this.credentials, host: LOOPBACK, port: this.daemonPort, rejectUnauthorized: false })
  }

  close(): void {
    this.link.close()
    this.#server.close().closeAllConnections()
  }

  /** As xmsg serves a file: a small range, with no Content-Range. */
  #range(id: string, index: number, query: URLSearchParams): Answer {
    const file = this.served.get(id)?.[index] ?? 503
    if (typeof file === 'number')
      return [file, { error: file === 410 ? 'gone' : 'unavailable', detail: 'as the case says' }]
    const offset = Number(query.get('offset'))
    return [
      200,
      file.subarray(offset, offset + Math.min(Number(query.get('length') ?? Infinity), MAX_RANGE_BYTES)),
    ]
  }

  async #answer(request: IncomingMessage): Promise<Answer> {
    const { pathname, searchParams } = new URL(request.url!, 'https://far.invalid')
    const [, id, index] = /^\/fed\/v2\/attachments\/(\w+)\/(\d+)$/.exec(pathname) ?? []
    if (id && request.method === 'GET') return this.#range(id, Number(index), searchParams)
    if (id && request.method === 'DELETE') {
      this.received.push({ action: 'revoke', id, index: Number(index) })
      return [204]
    }
    if (request.method !== 'POST')
      return [
        200,
        this.kept.filter(({ messageId }) => pathname === `/fed/v2/messages/${messageId as string}/replies`),
      ]
    const item = (await json(request)) as { id: string; to?: { ref: string }; body?: string; text?: string }
    if (this.refusals.length > 0) return this.refusals.shift()!
    this.received.push({ ...item, text: item.body ?? item.text, headers: request.headers })
    if (!item.to) return [200, { push_outcome: 'pushed', message_id: item.id }]
    const bytes = Buffer.byteLength(item.body ?? '')
    return [
      202,
      { sessionId: item.to.ref, fromName: NICKNAME, bytes, messageId: item.id, outcome: 'delivered' },
    ]
  }
}

/** A session on the other node. It can send, reply, dial, make any request, and receive or refuse what the daemon sends. */
export function peerActor(node: PeerNode, exchange: LastExchange): Actor {
  const origin = { node: NICKNAME, id: randomUUID() }

  function call(request: HttpCall): Promise<HttpAnswer> {
    return callHttp(node.connect(), 'the peer port', request, exchange)
  }

  async function post(path: string, { headers, ...item }: Fields): Promise<Fields> {
    const json = { v: 2, created_at: Math.floor(Date.now() / 1000), ...item }
    const { error, detail } = await call({
      method: 'POST',
      path,
      json,
      headers: headers as HttpCall['headers'],
    })
    return error ? { error, detail } : { message_id: item.id }
  }

  return {
    facts: { id: origin.id, address: `${origin.id}@${NICKNAME}` },
    async act(action, fields) {
      if (action === 'http') return call(fields as unknown as HttpCall)
      if (action === 'reconnect') return node.link.open().then(() => ({}))
      if (action === 'disconnect') {
        node.link.close()
        return {}
      }
      if (action === 'refuse') {
        node.refusals.push([fields.status as number, { error: fields.error, detail: 'as the case says' }])
        return {}
      }
      const { to, text, message_id, attachments, headers, serves = [], id = ulid() } = fields
      node.served.set(id as string, serves as (Buffer | number)[])
      if (action === 'send') {
        return post('/fed/v2/messages', {
          id,
          origin,
          to: { ref: to },
          body: text,
          thread_id: id,
          attachments,
          headers,
        })
      }
      if (action === 'reply' && fields.kept) {
        const record = {
          seq: node.kept.length + 1,
          messageId: message_id,
          createdAt: Math.floor(Date.now() / 1000),
        }
        const pushing = { pushOutcome: 'push_failed', pushedMessageId: attachments ? id : null }
        node.kept.push({
          ...record,
          ...pushing,
          replierSessionId: origin.id,
          replier: origin,
          text,
          attachments,
        })
        return { message_id: id }
      }
      if (action === 'reply') {
        return post('/fed/v2/replies', {
          id,
          in_reply_to: message_id,
          replier: origin,
          text,
          attachments,
          headers,
        })
      }
      if (action !== 'receive') throw new Error(`a peer cannot ${action}`)
      const actual = node.received.shift() ?? { action: 'timeout' }
      Object.assign(exchange, { transport: 'the runner’s own node', request: undefined, actual })
      if (actual.headers) checkSchema('PeerHeaders', actual.headers)
      return actual
    },
    enter: () => Promise.resolve(void node.received.splice(0)),
    leave: () => Promise.resolve(),
    abandon: () => node.link.close(),
  }
}
