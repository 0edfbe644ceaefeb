import { XmsgError } from '../../wire/errors.js'
import type { Ref, SessionDelivery } from '../../wire/types.js'
import type { Channel } from '../channel/channel.js'
import { hasCode } from '../transports/errors.js'
import type { Client, Message } from '../types.js'

const FILE_LINE = /^\[xmsg\] attachment \d+: name="([^"]*)" size=(\d+) type=(\S+) sha256=([0-9a-f]{64});/
const REPLY_HEAD = /^\[xmsg\] reply to message_id=(\S+) /

/** The Refs that an envelope's head lists. The text under the head is the sender's, and is never read. */
export function refsInEnvelope(envelope: string): Ref[] {
  const [head = ''] = envelope.split('\n\n', 1)
  return head.split('\n').flatMap((line) => {
    const [, name = '', size, media_type = '', sha256] = FILE_LINE.exec(line) ?? []
    return sha256 ? [{ name, size: Number(size), media_type, sha256 }] : []
  })
}

/** Waits for a message, and leaves it for the next loop. */
export async function anyArrives(client: Client, wait: number, signal?: AbortSignal): Promise<boolean> {
  const arrivals = client.messages({ wait, signal })[Symbol.asyncIterator]()
  const first = await arrivals.next()
  await arrivals.return?.()
  return !first.done
}

/** A client's queue. A loop begins with all that is unacknowledged; loops that run together share what comes. */
export class Inbox {
  /** The messages that loops have yielded and that are not acknowledged, each with its place in that order. */
  private readonly yielded = new Map<string, number>()
  private yieldCount = 0
  private readonly acknowledging = new Set<Promise<unknown>>()

  constructor(private readonly channel: Channel) {}

  async *messages({ wait = 0, signal }: { wait?: number; signal?: AbortSignal } = {}): AsyncGenerator<
    Message,
    void
  > {
    const { identity } = this.channel
    if (!identity.registered) {
      throw new XmsgError(
        'denied',
        `this process runs inside the session ${identity.address}, whose harness delivers its messages; ` +
          'give a label (--as LABEL) for an inbox of its own',
      )
    }
    const start = this.yieldCount
    const taken = (): string[] => [...this.yielded].flatMap(([id, place]) => (place > start ? [id] : []))
    for (;;) {
      await Promise.allSettled(this.acknowledging)
      const skipped = taken()
      const yieldsBefore = this.yieldCount
      const delivery = await this.next(wait, skipped, signal)
      if (!delivery || skipped.includes(delivery.messageId)) return
      // Another loop has taken a message meanwhile. It may have been this very message, so ask again.
      if (this.yieldCount > yieldsBefore) continue
      this.yielded.set(delivery.messageId, ++this.yieldCount)
      yield this.messageOf(delivery)
    }
  }

  private async next(
    wait: number,
    skipped: string[],
    signal?: AbortSignal,
  ): Promise<SessionDelivery | undefined> {
    const skip = skipped.length > 0 ? skipped : undefined
    try {
      return await this.channel.waitFor(wait, signal, (transport, seconds) =>
        transport.poll(seconds(), skip, signal),
      )
    } catch (error) {
      // A baseline daemon does not know `skip`, and offers nothing behind an unacknowledged message.
      if (signal?.aborted || (skip && hasCode(error, 'bad_request'))) return undefined
      throw error
    }
  }

  private messageOf({ messageId, fromName, text, envelope, attachments }: SessionDelivery): Message {
    const inReplyTo = REPLY_HEAD.exec(envelope)?.[1]
    return {
      messageId,
      fromName,
      text,
      envelope,
      attachments: attachments ?? refsInEnvelope(envelope),
      ...(inReplyTo && { inReplyTo }),
      ack: () => this.acknowledge(messageId),
    }
  }

  private async acknowledge(messageId: string): Promise<void> {
    const done = this.channel
      .repeatable((transport) => this.channel.slots.calls.run(() => transport.ack(messageId)))
      .then(() => this.yielded.delete(messageId))
    this.acknowledging.add(done)
    await done.finally(() => this.acknowledging.delete(done))
  }
}
