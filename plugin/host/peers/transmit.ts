import type { Core } from '../core.js'
import type { ItemFields } from '../messaging/item-fields.js'
import { contractItemOf } from '../messaging/wire-forms.js'
import { cleanLabel, originOf } from '../parties.js'
import type { StoredItem } from '../store/items.js'
import type { FromOutbox } from './headers.js'
import type { Peer } from './peer.js'

const UUID = /^[0-9a-f]{8}-[0-9a-f]{4}-[0-9a-f]{4}-[0-9a-f]{4}-[0-9a-f]{12}/i

/** Makes one attempt to hand an item to its peer, and gives the item as the peer's answer leaves it. */
export async function transmit(
  core: Core,
  peer: Peer,
  item: StoredItem,
  fromOutbox: FromOutbox = {},
): Promise<StoredItem> {
  const { id, inReplyTo, text } = item
  const origin = originOf(item.sender, core.node)
  const common = { ...item.extras.fields, v: 2, id, created_at: item.createdAt } as const
  if (inReplyTo !== null) {
    const outcome = await peer.sendReply(
      { ...common, in_reply_to: inReplyTo, replier: origin, text },
      fromOutbox,
    )
    // A follow-up to a held message has only the name that the message was sent to, which the peer has resolved since.
    const answered = core.items.get(inReplyTo)?.recipient
    return { ...item, outcome, recipient: answered?.node === peer.name ? answered : item.recipient }
  }
  const to = { ref: item.recipient.name }
  const { outcome, sessionId } = await peer.sendMessage(
    { ...common, origin, to, body: text, thread_id: id },
    fromOutbox,
  )
  const recipient = {
    kind: UUID.test(sessionId) ? 'instance' : 'service',
    name: sessionId,
    // The peer's answer has no label. If the name that we sent is not the id that it answered, it was a label.
    label: to.ref === sessionId ? item.recipient.label : cleanLabel(to.ref),
    node: peer.name,
  } as const
  peer.noteLabel(sessionId, recipient.label)
  return { ...item, outcome, recipient }
}

/** Inside a write: records what `transmit` gave. */
export function recordAnswer(core: Core, fields: ItemFields, settled: StoredItem): void {
  core.items.settle(settled.id, settled.outcome, settled.recipient)
  fields.settled(settled.extras, contractItemOf(settled, core.node))
}
