// A stored item, as each reader sees it.
import type { Item } from '../../contract.js'
import type { ReplyRecord, SendResult } from '../../wire/types.js'
import { addressOf, fromNameOf, principalOf } from '../parties.js'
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
  const outcome = message.outcome as SendResult['outcome']
  return { message_id: message.id, address: addressOf(message.recipient, node), outcome }
}

export function replyRecordOf(reply: StoredItem): ReplyRecord {
  // A plugin's field is reached through the reply's own id, so that is given even when nothing was pushed.
  const hasId =
    reply.outcome === 'pushed' || reply.outcome === 'pending' || Object.keys(reply.extras.fields).length > 0
  return {
    seq: reply.replySeq!,
    messageId: reply.inReplyTo!,
    createdAt: reply.createdAt,
    replierSessionId: reply.sender.name,
    text: reply.text,
    pushOutcome: reply.outcome as ReplyRecord['pushOutcome'],
    pushedMessageId: hasId ? reply.id : null,
    ...reply.extras.fields,
  }
}

export function contractItemOf(item: Omit<StoredItem, 'extras'>): Item {
  return {
    id: item.id,
    kind: item.inReplyTo === null ? 'message' : 'reply',
    sender: principalOf(item.sender),
    recipient: principalOf(item.recipient),
    expiresAt: item.expiresAt,
  }
}
