import { hash } from 'node:crypto'
import { XmsgError } from '../../wire/errors.js'
import { checkKey } from '../../wire/validate.js'
import type {
  CheckSendRequest,
  ReplyRecord,
  ReplyRequest,
  SendCheck,
  SendRequest,
  SendResult,
} from '../../wire/types.js'
import { logSent } from '../activity-log.js'
import type { Core } from '../core.js'
import { addressOf, anonymous, type Party, principalOf, sameParty } from '../parties.js'
import type { StoredItem } from '../store/items.js'
import type { KeyName } from '../store/keys.js'
import type { FieldValues, ItemFields } from './item-fields.js'
import { type Draft, type MessageStore, newId } from './message-store.js'
import { contractItemOf, crossingOf, replyRecordOf, sendResultOf } from './wire-forms.js'

/** What takes items to other nodes. */
export interface Courier {
  /** The real name of the peer that `node` names; undefined for this node. */
  resolveNode(node: string | undefined): string | undefined
  /** Inside the write that stores an item. Gives it as it then stands: held, if its peer has an outbox. */
  accept(item: StoredItem): StoredItem
  /**
   * Passes an item on unless its peer has it already, and gives it as it then stands. `withdraw` comes with the
   * first try alone, and runs inside a write if the peer refuses that.
   */
  deliver(item: StoredItem, withdraw?: () => void): Promise<StoredItem>
}

interface Submission {
  scope: KeyName['scope']
  sender: Party
  /** For a send, `to` as typed. For a reply, the id of the message that it answers. */
  target: string
  text: string
  given: FieldValues
  key: string | undefined
}

export function parseAddress(to: string): { name: string; node?: string } {
  const [name, node, ...more] = to.trim().split('@')
  if (!name || node === '' || more.length > 0 || to.includes('·')) {
    throw new XmsgError('bad_request', 'to must be an id, a service name or a label, with or without @NODE')
  }
  return { name, node }
}

/** Send and reply for local callers, on every transport. */
export class Messenger {
  constructor(
    private readonly core: Core,
    private readonly fields: ItemFields,
    private readonly messages: MessageStore,
    private readonly courier: Courier,
  ) {}

  /** An anonymous caller is given as the `from` that it claims. */
  async send(
    caller: Party | { from: string | undefined },
    { to, text, idempotency_key: key }: SendRequest,
    given: FieldValues,
  ): Promise<SendResult> {
    this.messages.checkText(text)
    const { name, node } = parseAddress(to)
    const sender = 'kind' in caller ? caller : anonymous(caller.from)
    const message = await this.#submit({ scope: 'send', sender, target: to, text, given, key }, (draft) =>
      this.messages.putMessage(draft, name, this.courier.resolveNode(node)),
    )
    return sendResultOf(message, this.core.node)
  }

  async reply(
    sender: Party,
    { message_id: id, text, idempotency_key: key }: ReplyRequest,
    given: FieldValues,
  ): Promise<ReplyRecord> {
    this.messages.checkText(text)
    const { original, recipient } = this.#answering(sender, id)
    const reply = await this.#submit({ scope: 'reply', sender, target: id, text, given, key }, (draft) =>
      this.messages.putReply(draft, original, recipient),
    )
    return replyRecordOf(reply)
  }

  /** Throws what a send or reply would throw before any peer is asked, and stores nothing. */
  async check(
    sender: Party,
    { to, message_id: id }: CheckSendRequest,
    asked: FieldValues,
  ): Promise<SendCheck> {
    if ((to === undefined) === (id === undefined))
      throw new XmsgError('bad_request', 'give either to or message_id')
    const recipient = to === undefined ? this.#answering(sender, id!).recipient : this.#addressee(to)
    const admission = { sender: principalOf(sender), peer: crossingOf(sender, recipient.node) }
    const facts = await this.fields.foresee(asked, to === undefined ? 'reply' : 'message', admission)
    // A reply's node may have left the peers file.
    this.courier.resolveNode(recipient.node)
    return { ...facts, address: addressOf(recipient, this.core.node) }
  }

  #addressee(to: string): Party {
    const { name, node } = parseAddress(to)
    return this.messages.recipientOf(name, this.courier.resolveNode(node))
  }

  #answering(sender: Party, id: string): { original: StoredItem; recipient: Party } {
    const original = this.messages.find(id)
    if (sameParty(sender, original.recipient)) return { original, recipient: original.sender }
    if (sameParty(sender, original.sender)) return { original, recipient: original.recipient }
    throw new XmsgError('denied', 'only the sender and the recipient of a message may reply to it')
  }

  /** Stores an item once for each key, and passes it on if it is for a peer. */
  async #submit(
    { scope, sender, target, text, given, key }: Submission,
    put: (draft: Draft) => StoredItem,
  ): Promise<StoredItem> {
    const { writer, items, keys, now, settings } = this.core
    const values = this.fields.normalise(given)
    if (key !== undefined) checkKey('idempotency_key', key)
    const name = key === undefined ? undefined : { principal: principalOf(sender).id, scope, key }
    const fingerprint = name ? hash('sha256', JSON.stringify([target, text, values])) : ''

    if (!name || !keys.get(name, now())) await this.fields.prepare(values, principalOf(sender))

    const { item, replayed } = await writer.write(() => {
      const known = name && keys.get(name, now())
      if (known && known.fingerprint !== fingerprint) {
        throw new XmsgError('conflict', 'this idempotency_key was already used for a different request')
      }
      if (known) return { item: items.get(known.item.id) ?? { ...known.item, text }, replayed: true }
      const item = this.courier.accept(put({ id: newId(), sender, text, values }))
      if (name) keys.save(name, { fingerprint, item }, now() + settings.idempotencyTtlSeconds)
      return { item, replayed: false }
    })

    if (item.recipient.node === undefined) {
      if (!replayed) logSent(this.core.log, item)
      this.messages.announce(item)
      return item
    }
    const withdraw = (): void => {
      items.remove(item.id)
      this.fields.removed(item.extras, contractItemOf(item, this.core.node))
      if (name) keys.remove(name)
    }
    try {
      const settled = await this.courier.deliver(item, replayed ? undefined : withdraw)
      if (!replayed || settled.outcome !== item.outcome) logSent(this.core.log, settled)
      return settled
    } finally {
      this.messages.announce(item)
    }
  }
}
