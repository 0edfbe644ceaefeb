// A stored item, as each reader sees it.
import type { Crossing, Item } from '../../contract.js'
import type { ReplyRecord, SendResult } from '../../wire/types.js'
import { addressOf, fromNameOf, type Party, principalOf } from '../parties.js'
import type { StoredItem } from '../store/items.js'

const HINT = 'reply with the xmsg reply tool (tools: send, reply, list, replies)'

export function envelopeOf({ id, inReplyTo, sender, extras, text }: StoredItem, node: string): string {
  const ref = sender.kind === 'anonymous' ? '' : ` ref=${addressOf(sender, node)}`
  const head =
    inReplyTo === null
      ? `[xmsg] from=${fromNameOf(sender, node)}${ref} message_id=${id} — ${HINT}`
      : `[xmsg] reply to message_id=${inReplyTo} — message_id=${id}; ${HINT}`
  return [head, ...extras.envelopeLines, '', text].join('\n')
}

export function sendResultOf(message: StoredItem, node: string): SendResult {
  const { outcome: stored } = message
  // The wire's answers have no words for what the outbox does.
  const outcome =
    stored === 'held' ? 'queued' : stored === 'failed' ? 'pending' : (stored as SendResult['outcome'])
  return { message_id: message.id, address: addressOf(message.recipient, node), outcome }
}

export function replyRecordOf(reply: StoredItem): ReplyRecord {
  const { outcome: stored } = reply
  const pushOutcome =
    stored === 'held'
      ? 'pending'
      : stored === 'failed'
        ? 'push_failed'
        : (stored as ReplyRecord['pushOutcome'])
  // A plugin's field is reached through the reply's own id, so that is given even when nothing was pushed.
  const hasId =
    pushOutcome === 'pushed' || pushOutcome === 'pending' || Object.keys(reply.extras.fields).length > 0
  return {
    seq: reply.replySeq!,
    messageId: reply.inReplyTo!,
    createdAt: reply.createdAt,
    replierSessionId: reply.sender.name,
    text: reply.text,
    pushOutcome,
    pushedMessageId: hasId ? reply.id : null,
    ...reply.extras.fields,
  }
}

/** The node at the other end, if either party is on one. */
export function crossingOf(sender: Party, recipientNode: string | undefined): Crossing | undefined {
  if (sender.node !== undefined) return { direction: 'from', node: sender.node }
  return recipientNode === undefined ? undefined : { direction: 'to', node: recipientNode }
}

/**
 * How far an item has come, for everyone who asks. A reply's push outcome stays `pushed` for ever, so whether it has
 * been acknowledged is told by its queue. An acknowledgement on another node is never heard of here.
 */
export function outcomeOf({
  outcome,
  queue,
  recipient,
}: Pick<StoredItem, 'outcome' | 'queue' | 'recipient'>): string {
  if (outcome !== 'pushed') return outcome ?? 'stored'
  return queue === null && recipient.node === undefined ? 'delivered' : 'queued'
}

export function contractItemOf(item: Omit<StoredItem, 'extras'>, node: string): Item {
  return {
    id: item.id,
    kind: item.inReplyTo === null ? 'message' : 'reply',
    sender: principalOf(item.sender),
    recipient: principalOf(item.recipient),
    expiresAt: item.expiresAt,
    outcome: outcomeOf(item),
    senderName: fromNameOf(item.sender, node),
    recipientName: fromNameOf(item.recipient, node),
    peer: crossingOf(item.sender, item.recipient.node),
  }
}
