import type { Pool } from 'undici'
import type { PeerAnswer, PeerCall } from '../../contract.js'
import { messageOf, systemCode, XmsgError } from '../../wire/errors.js'
import { TokenBucket } from '../../wire/token-bucket.js'
import type { PeerMessage, PeerReply, PeerSession, ReplyRecord, SendResult } from '../../wire/types.js'
import {
  checkAnswer,
  errorOf,
  MAX_ANSWER_BYTES,
  MAX_LISTING_BYTES,
  nearest,
  parseAnswer,
  PeerRefusal,
  readUpTo,
  sessionsOf,
  unexpected,
} from './answers.js'
import type { PeerConfig, TlsIdentity } from './config.js'
import { pinnedPool } from './pinned-pool.js'

/** For the whole of one of the host's own requests. */
const TIMEOUT_MS = 5000
/** A plugin's call may take any time, so long as the peer is never silent for this long. */
const SILENCE_MS = 20_000
/** A peer takes only 60 messages a minute, so more than this at once could not succeed. */
const MAX_IN_FLIGHT = 64
const MAX_PLUGIN_CONNECTIONS = 32

export class PeerTimeout extends XmsgError {}

/** The client for one peer. Only a `PeerRefusal` means that the peer has certainly not acted on a request. */
export class Peer {
  readonly name: string
  /** Plugins have connections of their own, so that a message never waits behind a long transfer. */
  readonly #pools: { own?: Promise<Pool>; plugins?: Promise<Pool> } = {}
  #inFlight = 0
  /** xmsg counts lists and messages against one rate of 60 a minute. Lists may use half of it. */
  readonly #listings = new TokenBucket(10, 1 / 3)
  #lastListing: Promise<PeerSession[]> | undefined

  constructor(
    public config: PeerConfig,
    private readonly tls: TlsIdentity,
  ) {
    this.name = config.name
  }

  get #who(): string {
    return `the peer ${this.config.nickname} (${this.config.origin.host})`
  }

  async sendMessage(message: PeerMessage): Promise<{ sessionId: string; outcome: SendResult['outcome'] }> {
    const answer = await this.#post('/fed/v2/messages', message)
    const { sessionId, outcome } = checkAnswer(this.#who, 'PeerMessageAnswer', answer)
    return { sessionId, outcome: outcome === 'accepted' ? 'queued' : nearest(outcome) }
  }

  async sendReply(reply: PeerReply): Promise<ReplyRecord['pushOutcome']> {
    const answer = await this.#post('/fed/v2/replies', reply)
    const { push_outcome: outcome } = checkAnswer(this.#who, 'PeerReplyAnswer', answer)
    return outcome === 'accepted' ? 'pushed' : nearest(outcome)
  }

  /** When asked too often, it gives the peer's last answer again, which is at most 3 s old. */
  sessions(): Promise<PeerSession[]> {
    if (!this.#listings.take() && this.#lastListing) return this.#lastListing
    const listing = this.#ask('/fed/v2/sessions?v=2', undefined, MAX_LISTING_BYTES)
    return (this.#lastListing = listing.then((answer) => sessionsOf(this.#who, answer)))
  }

  /** A plugin's request. */
  async call({ method, path, headers, signal }: PeerCall): Promise<PeerAnswer> {
    const pool = await (this.#pools.plugins ??= pinnedPool(this.config, this.tls, {
      connections: MAX_PLUGIN_CONNECTIONS,
      headersTimeout: SILENCE_MS,
      bodyTimeout: SILENCE_MS,
    }))
    const answer = await pool.request({ method, path, headers, signal }).catch((cause: unknown) => {
      throw this.#unreachable(cause)
    })
    // An abort destroys the body with an error, whether or not anyone is reading it yet.
    const body = this.#bodyOf(answer.body.on('error', () => undefined))
    if (answer.statusCode < 300) return { status: answer.statusCode, headers: answer.headers, body }
    throw errorOf(this.#who, answer.statusCode, await readUpTo(body, MAX_ANSWER_BYTES))
  }

  async close(): Promise<void> {
    await Promise.all(Object.values(this.#pools).map(async (pool) => (await pool).destroy()))
  }

  async *#bodyOf(body: AsyncIterable<Buffer>): AsyncGenerator<Buffer> {
    try {
      yield* body
    } catch (cause) {
      const why =
        systemCode(cause) === 'UND_ERR_BODY_TIMEOUT'
          ? `nothing came for ${SILENCE_MS / 1000} s`
          : messageOf(cause)
      throw new XmsgError('peer_unreachable', `the answer of ${this.#who} broke off: ${why}`, { cause })
    }
  }

  #unreachable(cause: unknown): XmsgError {
    return new XmsgError(
      'peer_unreachable',
      `${this.#who} can't be reached: ${messageOf(cause)}. Check that it runs, and that each peers file has the other's pin`,
      { cause },
    )
  }

  async #post(path: string, item: object): Promise<unknown> {
    if (this.#inFlight >= MAX_IN_FLIGHT) {
      throw new PeerRefusal(
        'rate_limited',
        `${MAX_IN_FLIGHT} messages are already on their way to ${this.#who}; try again later`,
      )
    }
    this.#inFlight++
    try {
      return await this.#ask(path, item, MAX_ANSWER_BYTES)
    } finally {
      this.#inFlight--
    }
  }

  async #ask(path: string, json: object | undefined, maxBytes: number): Promise<unknown> {
    const { status, bytes } = await this.#exchange(path, json, maxBytes)
    if (status >= 300) {
      const error = errorOf(this.#who, status, bytes)
      // Callers know `peer_unreachable` as the one error after which the peer may have the item.
      throw error instanceof PeerRefusal ? error : new XmsgError('peer_unreachable', error.detail)
    }
    if (!bytes) throw unexpected(this.#who, `it is longer than ${maxBytes} bytes`)
    const answer = parseAnswer(bytes)
    if (answer === undefined) throw unexpected(this.#who, 'it is not JSON, or holds too many values')
    return answer
  }

  async #exchange(
    path: string,
    json: object | undefined,
    maxBytes: number,
  ): Promise<{ status: number; bytes?: Buffer }> {
    const pool = await (this.#pools.own ??= pinnedPool(this.config, this.tls))
    const signal = AbortSignal.timeout(TIMEOUT_MS)
    try {
      const { statusCode: status, body } = await pool.request({
        path,
        signal,
        method: json ? 'POST' : 'GET',
        ...(json && { body: JSON.stringify(json), headers: { 'content-type': 'application/json' } }),
      })
      return { status, bytes: await readUpTo(body, status < 300 ? maxBytes : MAX_ANSWER_BYTES) }
    } catch (cause) {
      if (!signal.aborted) throw this.#unreachable(cause)
      throw new PeerTimeout('peer_unreachable', `${this.#who} did not answer within ${TIMEOUT_MS / 1000} s`)
    }
  }
}
