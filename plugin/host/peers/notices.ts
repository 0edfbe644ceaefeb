// What the sender of held mail is told when that has not reached its recipient.
import type { XmsgError } from '../../wire/errors.js'
import type { StoredItem } from '../store/items.js'

/** Given up, and whether the peer refused it. Or a reply that the peer has stored, but put in no inbox. */
export type Fate = { error: XmsgError; refused: boolean } | 'unpushed'

export function noticeOf(
  { id, inReplyTo, recipient, outcome }: StoredItem,
  nickname: string | undefined,
  fate: Fate,
): string {
  const to = `${recipient.label ?? recipient.name}@${nickname ?? recipient.node}`
  const subject = `Your ${inReplyTo === null ? 'message' : 'reply'} ${id} to ${to}`
  if (fate === 'unpushed') {
    const why = outcome === 'sender_gone' ? 'that agent is gone' : 'its inbox was full'
    return `${subject} is stored on that node, but was not delivered: ${why}.`
  }
  const verdict = fate.refused ? `was not delivered (${fate.error.code})` : 'may not have arrived'
  return `${subject} ${verdict}: ${fate.error.detail}. It will not be tried again.`
}
