import { setTimeout as sleep } from 'node:timers/promises'
import pLimit from 'p-limit'
import type { PeerAnswer, PeerCall } from '../../contract.js'
import { messageOf, systemCode } from '../../utilities/thrown.js'
import { TokenBucket } from '../../utilities/token-bucket.js'
import { XmsgError } from '../../wire/errors.js'
import type {
  PeerMessage,
  PeerReply,
  PeerReplyRecords,
  PeerSession,
  ReplyRecord,
  SendResult,
} from '../../wire/types.js'
import type { Core } from '../core.js'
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
import { Channel, POOLS, SILENCE_MS } from './channel.js'
import { type FromOutbox, outboxHeaders, WHOLE_LIST } from './headers.js'
import type { TlsIdentity } from './own-node.js'
import type { PeerConfig } from './peers-file.js'

/** For the whole of one of the host's own requests. */
export const TIMEOUT_MS = 5000
/** A peer takes only 60 messages a minute, so more than this at once could not succeed. */
const MAX_IN_FLIGHT = 64
const MAX_LABELS = 10_000

/** No answer came at all. */
export class PeerDown extends XmsgError {}
export class PeerTimeout extends PeerDown {}

interface Question {
  path: string
  json?: object
  headers?: Record<string, string | undefined>
  maxBytes: number
}

/** The client for one peer. Only a `PeerRefusal` means that the peer has certainly not acted on a request. */
export class Peer {
  readonly name: string
  readonly channel: Channel
  /** Epoch seconds. */
  lastSeen: number | undefined
  /** The last answer after which held mail had to wait. */
  whyHeld: string | undefined
  readonly #turns = pLimit(POOLS.host.connections)
  #lastOutage: PeerDown | undefined
  #inFlight = 0
  /** xmsg counts questions and messages against one rate of 60 a minute, so questions may use only a part of it. */
  readonly #questions = { sessions: new TokenBucket(10, 1 / 3), replies: new TokenBucket(10, 1 / 6) }
  #lastListing: Promise<PeerSession[]> | undefined
  readonly #labels = new Map<string, string>()
  #hasAskedForLabels = false

  constructor(
    public config: PeerConfig,
    tls: TlsIdentity,
    private readonly core: Pick<Core, 'log' | 'now' | 'stopping'>,
    onLink: () => void,
  ) {
    this.name = config.name
    this.channel = new Channel(() => this.config, {
      tls,
      log: core.log,
      heard: () => this.noteSeen(),
      linkChanged: (isUp) => {
        this.#lastListing = undefined
        if (isUp) onLink()
      },
    })
  }

  get #who(): string {
    const { nickname, address } = this.config
    return address === undefined ? `the peer ${nickname}` : `the peer ${nickname} (${address})`
  }

  noteSeen(): void {
    this.lastSeen = this.core.now()
  }

  /** Remembers that an id and a label name one session there, so that mail to either keeps one order. */
  noteLabel(id: string, label: string | undefined): void {
    if (label === undefined) return
    const [oldest] = this.#labels.set(id, label).keys()
    if (this.#labels.size > MAX_LABELS) this.#labels.delete(oldest!)
  }

  labelOf(id: string): string | undefined {
    return this.#labels.get(id)
  }

  /** Labels are not stored, so the peer is asked once for those that were known before this node's restart. */
  async learnLabels(): Promise<void> {
    if (this.#hasAskedForLabels) return
    this.#hasAskedForLabels = await this.sessions().then(
      () => true,
      (error: unknown) => !(error instanceof PeerDown),
    )
  }

  async sendMessage(
    message: PeerMessage,
    fromOutbox: FromOutbox,
  ): Promise<{ sessionId: string; outcome: SendResult['outcome'] }> {
    const answer = await this.#post('/fed/v2/messages', message, fromOutbox)
    const { sessionId, outcome } = checkAnswer(this.#who, 'PeerMessageAnswer', answer)
    return { sessionId, outcome: outcome === 'accepted' ? 'queued' : nearest(outcome) }
  }

  async sendReply(reply: PeerReply, fromOutbox: FromOutbox): Promise<ReplyRecord['pushOutcome']> {
    const answer = await this.#post('/fed/v2/replies', reply, fromOutbox)
    const { push_outcome: outcome } = checkAnswer(this.#who, 'PeerReplyAnswer', answer)
    return outcome === 'accepted' ? 'pushed' : nearest(outcome)
  }

  /** When asked too often, it gives the peer's last answer again, which is at most 3 s old. */
  sessions(): Promise<PeerSession[]> {
    if (!this.#questions.sessions.take() && this.#lastListing) return this.#lastListing
    const headers = { [WHOLE_LIST]: '1' }
    const listing = this.#ask({ path: '/fed/v2/sessions?v=2', headers, maxBytes: MAX_LISTING_BYTES })
    return (this.#lastListing = listing.then((answer) => {
      const sessions = sessionsOf(this.#who, answer)
      for (const { id, label } of sessions) this.noteLabel(id, label)
      return sessions
    }))
  }

  /** Whether `replies` would ask at once, and not wait for its turn. */
  get mayAskForReplies(): boolean {
    return this.#questions.replies.msUntilTurn() === 0
  }

  /** The replies that the peer keeps to an item of ours. */
  async replies(id: string): Promise<PeerReplyRecords> {
    const rate = this.#questions.replies
    while (!rate.take()) await sleep(rate.msUntilTurn(), undefined, { signal: this.core.stopping })
    const answer = await this.#ask({ path: `/fed/v2/messages/${id}/replies`, maxBytes: MAX_LISTING_BYTES })
    return checkAnswer(this.#who, 'PeerReplyRecords', answer)
  }

  /** Why the peer is down; undefined if it is up. A peer without a link is asked. */
  async whyDown(): Promise<string | undefined> {
    if (this.channel.isLinked) return undefined
    return this.sessions().then(
      () => undefined,
      (error: unknown) => (error instanceof PeerDown ? error.detail : undefined),
    )
  }

  /** A plugin's request. */
  async call({ method, path, headers, signal }: PeerCall): Promise<PeerAnswer> {
    const pool = await this.channel.pool('plugins')
    const answer = await pool.request({ method, path, headers, signal }).catch((cause: unknown) => {
      throw this.#unreachable(cause)
    })
    this.noteSeen()
    // An abort destroys the body with an error, whether or not anyone is reading it yet.
    const body = this.#bodyOf(answer.body.on('error', () => undefined))
    if (answer.statusCode < 300) return { status: answer.statusCode, headers: answer.headers, body }
    throw errorOf(this.#who, answer.statusCode, await readUpTo(body, MAX_ANSWER_BYTES))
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

  #unreachable(cause: unknown): PeerDown {
    return new PeerDown(
      'peer_unreachable',
      `${this.#who} can't be reached: ${messageOf(cause)}. Check that it runs, and that each peers file has the other's pin`,
      { cause },
    )
  }

  async #post(path: string, json: object, fromOutbox: FromOutbox): Promise<unknown> {
    if (this.#inFlight >= MAX_IN_FLIGHT) {
      throw new PeerRefusal(
        'rate_limited',
        `${MAX_IN_FLIGHT} messages are already on their way to ${this.#who}; try again later`,
      )
    }
    const headers = { 'content-type': 'application/json', ...outboxHeaders(fromOutbox) }
    this.#inFlight++
    try {
      return await this.#ask({ path, json, headers, maxBytes: MAX_ANSWER_BYTES })
    } finally {
      this.#inFlight--
    }
  }

  async #ask(question: Question): Promise<unknown> {
    const earlierOutage = this.#lastOutage
    const { status, bytes } = await this.#turns(() => {
      // Those that waited behind a request which timed out do not each wait as long again.
      if (this.#lastOutage && this.#lastOutage !== earlierOutage) throw this.#lastOutage
      return this.#exchange(question)
    })
    if (status >= 300) {
      const error = errorOf(this.#who, status, bytes)
      // Callers know `peer_unreachable` as the one error after which the peer may have the item.
      throw error instanceof PeerRefusal ? error : new XmsgError('peer_unreachable', error.detail)
    }
    if (!bytes) throw unexpected(this.#who, `it is longer than ${question.maxBytes} bytes`)
    const answer = parseAnswer(bytes)
    if (answer === undefined) throw unexpected(this.#who, 'it is not JSON, or holds too many values')
    return answer
  }

  async #exchange({ path, json, headers, maxBytes }: Question): Promise<{ status: number; bytes?: Buffer }> {
    const pool = await this.channel.pool('host')
    const signal = AbortSignal.timeout(TIMEOUT_MS)
    try {
      const request = { path, signal, headers, method: json ? 'POST' : 'GET', body: JSON.stringify(json) }
      const { statusCode: status, body } = await pool.request(request)
      this.noteSeen()
      return { status, bytes: await readUpTo(body, status < 300 ? maxBytes : MAX_ANSWER_BYTES) }
    } catch (cause) {
      if (!signal.aborted) throw this.#unreachable(cause)
      throw (this.#lastOutage = new PeerTimeout(
        'peer_unreachable',
        `${this.#who} did not answer within ${TIMEOUT_MS / 1000} s`,
      ))
    }
  }
}
