// A caller's own address and queue, without a connection to register.sock.
import type { QueueRequest, SelfAnswer, WatchResult } from '../../wire/types.js'
import { deliveryOf } from '../messaging/delivery.js'
import type { Mailbox } from '../messaging/mailbox.js'
import { addressOf } from '../parties.js'
import type { HostParts } from '../parts.js'
import type { Call } from '../call.js'

function idsIn(skip: QueueRequest['skip'] = []): string[] {
  return typeof skip === 'string' ? skip.split(',') : skip
}

/** A caller without a token has a mailbox only for this call, so what it is offered is not kept from others. */
async function withMailbox<T>(
  parts: HostParts,
  call: Call,
  use: (mailbox: Mailbox) => Promise<T>,
): Promise<T> {
  if (call.mailbox) return use(call.mailbox)
  const { name } = call.caller()
  const mailbox = parts.openMailbox({ repeats: true })
  mailbox.add(name)
  return use(mailbox).finally(() => mailbox.remove(name))
}

export function self({ core }: HostParts, call: Call): SelfAnswer {
  const party = call.caller()
  call.check('NoFields')
  return { address: addressOf(party, core.node), label: party.label }
}

export async function nextDelivery(parts: HostParts, call: Call): Promise<object | undefined> {
  const { wait = 0, skip } = call.check('QueueRequest')
  const item = await withMailbox(parts, call, (mailbox) => mailbox.poll(wait, call.waiting(), idsIn(skip)))
  return item && deliveryOf(item, parts.core.node)
}

export async function acknowledge(parts: HostParts, call: Call): Promise<object> {
  const { message_id } = call.check('MessageRequest')
  await withMailbox(parts, call, (mailbox) => mailbox.acknowledge(call.caller().name, message_id))
  return { status: 'ok' }
}

/** Waits for a message that is worth waking an agent for. It offers nothing, so every poll still gets it. */
export async function watch({ core, waiters }: HostParts, call: Call): Promise<WatchResult> {
  const { wait = 0, skip } = call.check('QueueRequest')
  const { name } = call.caller()
  const known = new Set(idsIn(skip))
  const queued = (): string[] => core.items.queuedByIdentified(name, core.now())
  await waiters.wait(name, () => queued().find((id) => !known.has(id)), wait, call.waiting())
  const ids = queued()
  await core.writer.synced()
  return { message_ids: ids }
}
