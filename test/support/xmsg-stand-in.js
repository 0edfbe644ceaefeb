// A stand-in for a real xmsg node, written from a reading of its source: its ranges, its rate and its refusals.
import { randomUUID } from 'node:crypto'
import { createServer } from 'node:https'
import { json } from 'node:stream/consumers'
import { setTimeout as sleep } from 'node:timers/promises'
import { ulid } from 'ulid'
import { pinOf } from '../../dist/host/peers/pins.js'
import { asPeer, identity, listen } from './peers.js'
import { sha256 } from './wire.js'

const MAX_BODY = 65_536
const MAX_CONNECTIONS = 8
const now = () => Math.floor(Date.now() / 1000)
const refusal = (status, error, detail = error) => [status, { error, detail }]

export const refTo = (name, bytes) => ({
  name,
  size: bytes.length,
  media_type: 'application/octet-stream',
  sha256: sha256(bytes),
})

/** xmsg's normalising of a name. */
const normalised = (name) =>
  name
    .replace(/["<>/\p{Cc}]/gu, '')
    .replace(/[^ -~]/gu, '_')
    .replace(/ +/g, ' ')
    .trim()
    .slice(0, 128)

export class XmsgStandIn {
  /** The one session here. */
  origin = { node: 'xmsg', id: randomUUID(), label: 'rusty' }
  /** What it lets its peer do. */
  allow = ['send', 'reply', 'list']
  maxFileBytes = 8 * 2 ** 20
  /** An xmsg from before files crossed nodes. */
  older = false
  /** Each request as `METHOD URL`, and how many were refused for the rate. */
  requests = []
  rateLimited = 0
  /** The messages and replies that it has taken, by id. */
  received = new Map()
  /** Lets a test misbehave: `(request, response)` gives true when it has taken the request over. */
  intercept
  /** The records of its replies, by the id that they answer. */
  records = new Map()
  #sent = new Map()
  #bucket = { tokens: 60, at: performance.now() }

  /** `peer` is the `{pin, port}` of the node that it talks to. */
  static async start(t, peer) {
    const self = Object.assign(new XmsgStandIn(), await identity(), { peer })
    const options = { cert: self.cert, key: self.key, requestCert: true, rejectUnauthorized: false }
    const server = createServer(options, async (request, response) => {
      self.requests.push(`${request.method} ${request.url}`)
      if (await self.intercept?.(request, response)) return
      const [status, body] = await self.#answer(request)
      const isJson = typeof body === 'object' && !Buffer.isBuffer(body)
      const type = isJson ? 'application/json' : status === 200 ? 'application/octet-stream' : 'text/plain'
      response.writeHead(status, { 'content-type': type }).end(isJson ? JSON.stringify(body) : body)
    })
    server.maxConnections = MAX_CONNECTIONS
    self.port = await listen(t, server)
    return self
  }

  /** Sends a message. Each file is `{name, bytes}`, with a `ref` if the Ref is to say something else. */
  send(to, files, id = ulid()) {
    const message = { origin: this.origin, to: { ref: to }, body: 'from xmsg', thread_id: id }
    return this.#post('messages', id, message, files)
  }

  reply(in_reply_to, files) {
    return this.#post('replies', ulid(), { in_reply_to, replier: this.origin, text: 'from xmsg' }, files)
  }

  /** Stores a reply whose push has failed. Its record has an id only if it has files. */
  keepReply(messageId, text, files = [], fields = {}) {
    const id = ulid()
    this.#sent.set(id, { files, needs: 'send' })
    const records = this.records.get(messageId) ?? []
    const record = {
      seq: records.length + 1,
      messageId,
      createdAt: now(),
      replierSessionId: this.origin.id,
      replier: this.origin,
      text,
      pushOutcome: 'push_failed',
      pushedMessageId: files.length > 0 ? id : null,
      attachments: files.length > 0 ? files.map(({ name, bytes }) => refTo(name, bytes)) : undefined,
      ...fields,
    }
    this.records.set(messageId, [...records, record])
    return record
  }

  /** Fetches a file of an item that it has received, as xmsg does: a new connection for each range. */
  async fetch(id, index = 0) {
    const ref = this.received.get(id).attachments[index]
    const ranges = []
    for (let offset = 0; offset < ref.size || ranges.length === 0;) {
      const length = Math.max(1, Math.min(MAX_BODY, ref.size - offset))
      const path = `/fed/v2/attachments/${id}/${index}?offset=${offset}&length=${length}`
      const { status, json, bytes } = await asPeer(this, this.peer, path)
      if (status === 429) await sleep(1000)
      else if (status !== 200) throw Object.assign(new Error(json.detail), { code: json.error })
      else if (bytes.length > length || (bytes.length === 0 && ref.size > 0)) throw new Error('integrity')
      else offset += ranges[ranges.push(bytes) - 1].length
    }
    if (sha256(Buffer.concat(ranges)) !== ref.sha256) throw new Error('integrity')
    return Buffer.concat(ranges)
  }

  /** Makes a message's files expire here. */
  expire(id) {
    this.#sent.get(id).expired = true
  }

  /** Uses up what is left of the rate, as other fetches would. */
  spendRate() {
    this.#bucket = { tokens: 0, at: performance.now() }
  }

  async #post(route, id, item, files) {
    this.#sent.set(id, { files, needs: route === 'messages' ? 'reply' : 'send' })
    const attachments = files.map(({ name, bytes, ref }) => ({ ...refTo(name, bytes), ...ref }))
    const body = { v: 2, id, created_at: now(), ...item, ...(files.length > 0 && { attachments }) }
    return { id, ...(await asPeer(this, this.peer, `/fed/v2/${route}`, body)) }
  }

  async #answer(request) {
    const url = new URL(request.url, 'https://xmsg.invalid')
    const [, id, index] = /^\/fed\/v2\/attachments\/(\w+)\/(\d+)$/.exec(url.pathname) ?? []
    if (request.method === 'POST') return this.#take(await json(request))
    if (url.pathname === '/fed/v2/sessions') return [200, []]
    const [, answered] = /^\/fed\/v2\/messages\/(\w+)\/replies$/.exec(url.pathname) ?? []
    if (answered) return [200, this.records.get(answered) ?? []]
    if (!id || this.older) return [404, '']
    if (request.method !== 'GET') return [405, '']
    return this.#range(id, index, url.searchParams, pinOf(request.socket.getPeerX509Certificate()))
  }

  #take(item) {
    const { id, attachments = [] } = item
    if (this.older && item.attachments)
      return [422, 'Failed to deserialize the JSON body into the target type']
    if (attachments.length > 8) return refusal(400, 'bad_request', 'invalid attachments')
    if (attachments.some(({ size }) => size > this.maxFileBytes)) return refusal(413, 'payload_too_large')
    if (attachments.some(({ name }) => normalised(name) !== name))
      return refusal(400, 'bad_request', 'invalid attachments')
    const known = this.received.get(id)
    if (known && JSON.stringify(known.attachments) !== JSON.stringify(item.attachments))
      return refusal(409, 'conflict')
    this.received.set(id, item)
    if (!item.to) return [200, { push_outcome: 'pushed', message_id: id }]
    const bytes = Buffer.byteLength(item.body)
    return [202, { sessionId: this.origin.id, fromName: 'x', bytes, messageId: id, outcome: 'delivered' }]
  }

  #range(id, index, query, pin) {
    const item = this.#sent.get(id)
    const bytes = item?.files[index]?.bytes
    if (!bytes) return refusal(404, 'not_found')
    if (pin !== this.peer.pin) return refusal(403, 'denied')
    if (item.expired) return refusal(410, 'gone')
    if (!this.allow.includes(item.needs)) return refusal(403, 'denied')
    if (!this.#takeToken()) return (this.rateLimited++, refusal(429, 'rate_limited'))
    const offset = Number(query.get('offset') ?? 0)
    const length = Math.min(Number(query.get('length') ?? MAX_BODY), MAX_BODY)
    if (length === 0 || offset > bytes.length) return refusal(400, 'bad_request')
    return [200, bytes.subarray(offset, offset + length)]
  }

  /** 60 at once, then one a second. */
  #takeToken() {
    const at = performance.now()
    this.#bucket = { tokens: Math.min(60, this.#bucket.tokens + (at - this.#bucket.at) / 1000), at }
    return this.#bucket.tokens >= 1 && this.#bucket.tokens-- > 0
  }
}
