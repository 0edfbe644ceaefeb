import { XmsgError } from '../wire/errors.js'
import type { Ref, SessionDelivery } from '../wire/types.js'
import { hasCode } from './errors.js'
import type { Transport } from './transport.js'
import type { Message } from './types.js'

/** The daemon cuts any wait to this. */
export const MAX_WAIT_SECONDS = 60

/** A poll can't be taken back, and later frames wait behind it. So one that may be abandoned is short. */
const ABORTABLE_POLL_SECONDS = 1

const FILE_LINE = /^\[xmsg\] attachment \d+: name="([^"]*)" size=(\d+) type=(\S+) sha256=([0-9a-f]{64});/

/** The Refs that an envelope's head lists. The text under the head is the sender's, and is never read. */
export function refsInEnvelope(envelope: string): Ref[] {
  const [head = ''] = envelope.split('\n\n', 1)
  return head.split('\n').flatMap((line) => {
    const [, name = '', size, media_type = '', sha256] = FILE_LINE.exec(line) ?? []
    return sha256 ? [{ name, size: Number(size), media_type, sha256 }] : []
  })
}

/** xmsg counts waits in whole seconds. */
export function wholeSeconds(wait: number): number {
  if (!(wait >= 0)) throw new XmsgError('bad_request', `wait must be 0 or more seconds, not ${wait}`)
  return Math.ceil(wait)
}

async function nextDelivery(
  transport: Transport,
  wait: number,
  skip: string[] | undefined,
  signal?: AbortSignal,
): Promise<SessionDelivery | undefined> {
  let left = wholeSeconds(wait)
  do {
    const waitSecs = Math.min(left, signal ? ABORTABLE_POLL_SECONDS : MAX_WAIT_SECONDS)
    try {
      const delivery = await transport.poll(waitSecs, skip, signal)
      if (delivery) return delivery
    } catch (error) {
      // A baseline daemon does not know `skip`, and offers nothing behind an unacknowledged message.
      if (signal?.aborted || (skip && hasCode(error, 'bad_request'))) return undefined
      throw error
    }
    left -= waitSecs
  } while (left > 0)
  return undefined
}

export async function* messages(
  transport: Transport,
  { wait = 0, signal }: { wait?: number; signal?: AbortSignal } = {},
): AsyncGenerator<Message, void> {
  const { identity } = transport
  if (!identity.registered) {
    throw new XmsgError(
      'denied',
      `this process runs inside the session ${identity.address}, whose harness delivers its messages; ` +
        'give a label (--as LABEL) for an inbox of its own',
    )
  }
  const unacknowledged = new Set<string>()
  for (;;) {
    const skip = unacknowledged.size > 0 ? [...unacknowledged] : undefined
    const delivery = await nextDelivery(transport, wait, skip, signal)
    if (!delivery || unacknowledged.has(delivery.messageId)) return
    const { messageId, fromName, text, envelope } = delivery
    unacknowledged.add(messageId)
    yield {
      messageId,
      fromName,
      text,
      envelope,
      attachments: delivery.attachments ?? refsInEnvelope(envelope),
      async ack() {
        unacknowledged.delete(messageId)
        await transport.ack(messageId)
      },
    }
  }
}
