import { randomInt } from 'node:crypto'
import { ulid } from 'ulid'
import { XmsgError } from '../../wire/errors.js'
import type { Core } from '../core.js'
import type { Directory } from '../directory.js'
import { MAX_QUEUED_PER_SESSION } from '../limits.js'
import { type Party, principalOf } from '../parties.js'
import type { RequestTiming } from '../requests.js'
import type { Outcome, StoredItem } from '../store/items.js'
import type { FieldValues, ItemFields } from './item-fields.js'
import { checkTextQuota } from './text-quota.js'
import { contractItemOf, crossingOf } from './wire-forms.js'
import type { Waiters } from './waiters.js'

export interface Draft {
  id: string
  sender: Party
  text: string
  values: FieldValues
}

/** The sender of the daemon's own notices. No service can register under its name. */
const DAEMON: Party = { kind: 'service', name: 'xmsg' }

/** Left to itself, `ulid` asks the system for randomness once for each character; `randomInt` keeps some ready. */
export function newId(): string {
  return ulid(undefined, () => randomInt(32) / 32)
}

/** Stores and finds items, whether a local caller or a peer made them. `put…` runs inside a write. */
export class MessageStore {
  constructor(
    private readonly core: Core,
    private readonly directory: Directory,
    private readonly fields: ItemFields,
    private readonly waiters: Waiters,
  ) {}

  checkText(text: string): void {
    const { maxBodyBytes } = this.core.settings
    if (text === '') throw new XmsgError('bad_request', 'text is empty')
    if (Buffer.byteLength(text) > maxBodyBytes) {
      throw new XmsgError('payload_too_large', `text is longer than --max-body (${maxBodyBytes} bytes)`)
    }
  }

  /** An item that has not expired. */
  find(id: string): StoredItem {
    const item = this.core.items.get(id)
    if (!item || item.expiresAt <= this.core.now())
      throw new XmsgError('not_found', 'no message has this id, or it has expired')
    return item
  }

  /** `name` is resolved here, unless `node` names the peer that is to do so. */
  recipientOf(name: string, node: string | undefined): Party {
    return node === undefined ? this.directory.resolve(name) : { kind: 'instance', name, node }
  }

  putMessage(draft: Draft, name: string, node?: string): StoredItem {
    this.#admit(draft, node)
    const recipient = this.recipientOf(name, node)
    if (node !== undefined) return this.#put(draft, recipient, 'pending')
    const cap = this.#reachedCap(recipient)
    if (cap)
      throw new XmsgError('service_unavailable', `the recipient's queue is full: ${cap} are unacknowledged`)
    return this.#put(draft, recipient, 'queued')
  }

  putReply(draft: Draft, original: StoredItem, recipient: Party): StoredItem {
    this.#admit(draft, recipient.node)
    return this.#put(draft, recipient, this.#pushOutcome(recipient), original)
  }

  /** Tells an item's sender about it, even if its queue is full. An anonymous one has none, and gets a reply. */
  putNotice(about: StoredItem, text: string): StoredItem {
    const draft = { id: newId(), sender: DAEMON, text, values: {} }
    const { sender } = about
    // A parked sender's address would otherwise expire along with the item, and take the notice with it.
    if (sender.kind !== 'anonymous') this.core.sessions.touch(sender.name, this.core.now())
    return sender.kind === 'anonymous'
      ? this.#put(draft, sender, null, about)
      : this.#put(draft, sender, 'queued')
  }

  /** Wakes whoever waits for an item that is now on disk. */
  announce({ queue, inReplyTo }: StoredItem): void {
    if (queue !== null) this.waiters.notify(queue)
    if (inReplyTo !== null) this.waiters.notify(inReplyTo)
  }

  /** As many of the replies after `after` as fit one answer, waiting for the first if there is none yet. */
  async replies(id: string, { after = 0, wait = 0 }, timing: RequestTiming): Promise<StoredItem[]> {
    const { items, writer } = this.core
    this.find(id)
    const lastIfNew = (): number | undefined => {
      const last = items.nextReplySeq(id) - 1
      return last > after ? last : undefined
    }
    const last = await this.waiters.wait(id, lastIfNew, wait, timing.waiting())
    if (last === undefined) return []
    // The texts are read only after all waiting, so that many callers can't hold a copy each.
    await writer.synced()
    await timing.turn()
    return items.repliesTo(id, { after, last })
  }

  #admit({ sender, values }: Draft, toNode: string | undefined): void {
    this.fields.admit(values, { sender: principalOf(sender), peer: crossingOf(sender, toNode) })
  }

  /** The cap on a queue, in words, if the queue has reached it. */
  #reachedCap({ kind, name }: Party): string | undefined {
    const { items, now, settings } = this.core
    const cap = kind === 'service' ? settings.svcQueueCap : MAX_QUEUED_PER_SESSION
    if (items.queued(name, now()).length < cap) return undefined
    return kind === 'service' ? `${cap} messages (--svc-queue-cap)` : `${cap} messages`
  }

  #pushOutcome(recipient: Party): Outcome {
    if (recipient.node !== undefined) return 'pending'
    if (recipient.kind === 'anonymous') return null
    if (!this.directory.accepts(recipient)) return 'sender_gone'
    return this.#reachedCap(recipient) ? 'push_failed' : 'pushed'
  }

  #put(
    { id, sender, text, values }: Draft,
    recipient: Party,
    outcome: Outcome,
    original?: StoredItem,
  ): StoredItem {
    const { items, now, settings } = this.core
    const createdAt = now()
    const head = {
      id,
      threadId: original?.threadId ?? id,
      inReplyTo: original?.id ?? null,
      replySeq: original ? items.nextReplySeq(original.id) : null,
      queue: outcome === 'queued' || outcome === 'pushed' ? recipient.name : null,
      outcome,
      createdAt,
      expiresAt: createdAt + settings.replyTtlSeconds,
      sender,
      recipient,
      text,
    }
    const item = { ...head, extras: this.fields.commit(values, contractItemOf(head, this.core.node)) }
    items.insert(item)
    this.core.writer.afterCommit(() => this.core.activity.items++)
    if (sender !== DAEMON) checkTextQuota(this.core, id)
    return item
  }
}
