// Items that come from peers, whether they push them or this node pulls them.
import { hash } from 'node:crypto'
import { messageOf } from '../../utilities/thrown.js'
import { XmsgError } from '../../wire/errors.js'
import type { PeerReplyRecords } from '../../wire/types.js'
import { check } from '../../wire/validate.js'
import { logSent } from '../activity-log.js'
import type { Core } from '../core.js'
import type { FieldValues, ItemFields } from '../messaging/item-fields.js'
import type { Draft, MessageStore } from '../messaging/message-store.js'
import { contractItemOf } from '../messaging/wire-forms.js'
import { type Party, principalOf, remoteParty, sameParty } from '../parties.js'
import type { Outcome, StoredItem } from '../store/items.js'
import type { FromOutbox } from './headers.js'
import type { Peer } from './peer.js'

/** An id is remembered for no longer than this, however long its sender says that it will try. */
const MAX_REMEMBERED_SECONDS = 30 * 86_400
const MAX_PULLS = 1000
/** Until the peer has answered a send, we have only the name that we sent, and not the id that it resolved to. */
const UNRESOLVED: readonly Outcome[] = ['pending', 'held', 'failed']

export interface Arrival extends FromOutbox {
  id: string
  sender: Party
  text: string
  given: FieldValues
}

interface ArrivingReply extends Arrival {
  inReplyTo: string
  /** By the peer's clock. */
  createdAt: number
}

/** The local party of `original`, if `replier` is its other one. */
function answeredParty({ sender, recipient, outcome }: StoredItem, replier: Party): Party {
  if (sameParty(replier, sender)) return recipient
  if (sameParty(replier, recipient) || (UNRESOLVED.includes(outcome) && recipient.node === replier.node))
    return sender
  throw new XmsgError('denied', 'only the other party of a message may reply to it')
}

function wordsOf({ sender, text }: Pick<Arrival, 'sender' | 'text'>): string {
  return hash('sha256', `${principalOf(sender).id} ${text}`)
}

/**
 * The id of a pulled reply whose record has none. It comes from the reply, so that a later pull or push of it is known.
 * `twin` is the id of an equal reply that was made in the same second.
 */
function derivedId(reply: Omit<ArrivingReply, 'id'>, twin = ''): string {
  const digest = hash('sha256', [reply.inReplyTo, wordsOf(reply), reply.createdAt, twin].join())
  // A ULID is ten characters of time and sixteen of chance, for which hex digits will do.
  return reply.inReplyTo.slice(0, 10) + digest.slice(0, 16).toUpperCase()
}

/** Stores each item of a peer's once. */
export class Arrivals {
  readonly #pulls = new Map<string, Promise<void>>()

  constructor(
    private readonly core: Core,
    private readonly fields: ItemFields,
    private readonly messages: MessageStore,
  ) {}

  message(arrival: Arrival, to: string): Promise<StoredItem> {
    return this.#store(arrival, null, (draft) => this.messages.putMessage(draft, to))
  }

  reply(arrival: ArrivingReply): Promise<StoredItem> {
    return this.#store(arrival, arrival.inReplyTo, (draft) => {
      if (draft.sender.kind === 'anonymous') throw new XmsgError('denied', 'an anonymous caller cannot reply')
      const original = this.messages.find(arrival.inReplyTo)
      const reply = this.messages.putReply(draft, original, answeredParty(original, draft.sender))
      if (reply.outcome === 'push_failed' && arrival.retriesFor !== undefined)
        throw new XmsgError('service_unavailable', "the recipient's queue is full")
      return reply
    })
  }

  /** As `reply`, for one that the peer pushes, which may have been pulled before. */
  async pushedReply(arrival: ArrivingReply): Promise<StoredItem> {
    const pulled = this.fields.areAbsent(arrival.given) ? this.core.items.get(derivedId(arrival)) : undefined
    if (!pulled) return this.reply(arrival)
    await this.core.writer.synced()
    return pulled
  }

  /**
   * Takes in the replies to an item of ours that its peer could not push. xmsg pushes a reply only once, and keeps it
   * for us after that. It never rejects: what is not had now is asked for at the next call.
   */
  pull(peer: Peer, id: string): Promise<void> {
    if (this.#pulls.size >= MAX_PULLS && !this.#pulls.has(id)) return Promise.resolve()
    const pulling =
      this.#pulls.get(id) ??
      peer
        .replies(id)
        .then((records) => this.#takeRecords(peer, id, records))
        .catch((error: unknown) => this.core.log.debug({ cause: messageOf(error) }, 'could not pull replies'))
        .finally(() => this.#pulls.delete(id))
    this.#pulls.set(id, pulling)
    return pulling
  }

  async #takeRecords(peer: Peer, inReplyTo: string, records: PeerReplyRecords): Promise<void> {
    const { items, refusalLog, node } = this.core
    const ids = new Set<string>()
    const twins = new Map<string, string>()
    // The peer lists our own follow-ups too, and is still at work on what is pending.
    const theirs = records.filter(
      ({ replier, pushOutcome }) => replier.node !== node && pushOutcome !== 'pending',
    )
    const replies = theirs.map((record) => {
      const { replier, text, createdAt, pushedMessageId } = record
      const sender = remoteParty(check('PeerOrigin', replier), peer.name)
      const reply = { inReplyTo, sender, text, createdAt, given: this.fields.pick(record) }
      let id = pushedMessageId ?? derivedId(reply)
      const first = id
      if (pushedMessageId === null && twins.has(first)) id = derivedId(reply, twins.get(first))
      twins.set(first, id)
      ids.add(id)
      return { ...reply, id, isDerived: pushedMessageId === null }
    })
    // A record may lack its id although its push reached us, so those are matched by their words, one to one.
    const unmatched: string[] = []
    for (const reply of items.allRepliesTo(inReplyTo)) if (!ids.has(reply.id)) unmatched.push(wordsOf(reply))

    for (const reply of replies.filter(({ id }) => !items.get(id))) {
      const match = reply.isDerived ? unmatched.indexOf(wordsOf(reply)) : -1
      if (match >= 0) unmatched.splice(match, 1)
      else {
        await this.#takePulled(reply).catch((error: unknown) =>
          refusalLog.warn({ peer: peer.config.nickname, cause: messageOf(error) }, 'refused a pulled reply'),
        )
      }
    }
  }

  /** Nobody there hears of a refusal. So if a plugin's field is the cause, the text is kept, and says what is missing. */
  async #takePulled(reply: ArrivingReply): Promise<void> {
    try {
      await this.reply(reply)
    } catch (error) {
      if (this.fields.areAbsent(reply.given)) throw error
      const missing = Object.keys(reply.given).join(' and ')
      const text = `${reply.text}\n\n[xmsg] This reply's ${missing} could not be taken: ${messageOf(error)}`
      await this.reply({ ...reply, text, given: {} })
    }
  }

  /** Stores an item once: a repeated id is answered from the record. */
  async #store(
    arrival: Arrival,
    inReplyTo: string | null,
    put: (draft: Draft) => StoredItem,
  ): Promise<StoredItem> {
    const { writer, items, keys, now, settings, log } = this.core
    const { id, sender, text, retriesFor = 0 } = arrival
    this.messages.checkText(text)
    const values = this.fields.normalise(arrival.given, arrival.updates)
    // An outbox may try for longer than items last here. The id is then kept as a key, which outlives its item.
    const key = { principal: principalOf(sender).id, scope: 'send', key: id } as const
    const { item, isNew } = await writer.write(() => {
      const known = items.get(id)
      if (!known) {
        const expired = keys.get(key, now())
        if (expired) return { item: { ...expired.item, text }, isNew: false }
        const item = put({ id, sender, text, values })
        if (retriesFor > settings.replyTtlSeconds)
          keys.save(key, { fingerprint: '', item }, now() + Math.min(retriesFor, MAX_REMEMBERED_SECONDS))
        return { item, isNew: true }
      }
      const same =
        sameParty(known.sender, sender) &&
        known.inReplyTo === inReplyTo &&
        known.text === text &&
        this.fields.match(values, contractItemOf(known, this.core.node), known.extras)
      if (!same) throw new XmsgError('conflict', 'this id already names another item')
      return { item: known, isNew: false }
    })
    if (isNew) logSent(log, item)
    this.messages.announce(item)
    return item
  }
}
