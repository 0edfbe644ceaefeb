// What commands and tools say about mail that waits: for a peer, or for a recipient who is parked.
import type { ReplyRecord, SendResult } from '../../wire/types.js'
import type { Client, Sent } from '../types.js'

/** Longer than any daemon is likely to remember an agent. */
export const PARKED_WITHIN_SECONDS = 365 * 86_400

const HELD_NOTE =
  'It is held here, since the other node cannot take it now. It goes by itself later, so do not send it again. ' +
  'If it never does, you get a notice.'

/** Whether an item with this outcome is not known to have reached its recipient's inbox. */
export function isUndelivered(outcome: string | null | undefined): boolean {
  return ['pending', 'held', 'failed', 'push_failed', 'sender_gone'].includes(outcome ?? '')
}

/** Fields for a result, if what was just sent waits in the outbox. The wire's own answer does not say. */
export async function ifHeld(
  client: Client,
  sent: SendResult | ReplyRecord,
): Promise<{ held: true; note: string } | undefined> {
  const messageId = 'message_id' in sent ? sent.message_id : sent.pushedMessageId
  const ownNode = client.identity.address.split('@')[1]
  const mayBeHeld =
    'message_id' in sent
      ? sent.outcome === 'queued' && sent.address.split('@')[1] !== ownNode
      : sent.pushOutcome === 'pending'
  if (!mayBeHeld || messageId === null) return undefined
  // The message has been taken, so a daemon that stops just now must not fail the call.
  const status = await client.status({ messageId }).catch(() => undefined)
  return status?.outcome === 'held' ? { held: true, note: HELD_NOTE } : undefined
}

type MaybeHeld = SendResult & { held?: true; note?: string }

/** A send's result, with those fields on each of its messages that is held. */
export async function withHeld(
  client: Client,
  { cc, ...first }: Sent,
): Promise<MaybeHeld & { cc?: ({ to: string } & (MaybeHeld | { error: string }))[] }> {
  const copies = cc?.map(async (copy) =>
    'error' in copy ? copy : { ...copy, ...(await ifHeld(client, copy)) },
  )
  return { ...first, ...(await ifHeld(client, first)), ...(copies && { cc: await Promise.all(copies) }) }
}
