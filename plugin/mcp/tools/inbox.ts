import { anyArrives } from '../../client/messages/messages.js'
import type { Client, Message } from '../../client/types.js'
import { countdown } from '../../client/transports/waiting.js'
import type { OpenSession } from '../../session/session.js'
import { toXmsgError, type XmsgError } from '../../wire/errors.js'
import type { Ref } from '../../wire/types.js'
import { jsonBytes } from '../calls/limits.js'
import { shorten } from '../calls/long-text.js'
import { defineTool, json } from '../calls/tool.js'
import { allowedWait, UNTRUSTED, WAIT } from './receiving.js'

const HARNESS_DELIVERS =
  'Your harness delivers messages into the conversation itself, so there is no inbox to check.'

interface ShownMessage {
  message_id: string
  from_name: string
  in_reply_to?: string
  text: string
  attachments: Ref[]
}

interface Batch {
  taken: Message[]
  result: { messages: ShownMessage[]; more?: true; note?: string }
}

function show({ messageId, fromName, inReplyTo, text, attachments }: Message): ShownMessage {
  return { message_id: messageId, from_name: fromName, in_reply_to: inReplyTo, text, attachments }
}

/** As many of the queued messages as fit. One that is too long alone is shortened, in a result of its own. */
async function takeQueued(client: Client, session: OpenSession, maxBytes: number): Promise<Batch> {
  const batch: Batch = { taken: [], result: { messages: [] } }
  let room = maxBytes
  let failure: XmsgError | undefined
  for await (const message of client.messages()) {
    let shown = show(message)
    if (jsonBytes(shown) > room) {
      if (batch.taken.length > 0) {
        batch.result.more = true
        break
      }
      try {
        shown = await shorten(shown, { messageId: message.messageId, session, maxBytes })
      } catch (error) {
        // It stays queued, and must not hold up those behind it.
        failure ??= toXmsgError(error)
        continue
      }
    }
    room -= jsonBytes(shown) + ','.length
    batch.taken.push(message)
    batch.result.messages.push(shown)
  }
  if (failure && batch.taken.length === 0) throw failure
  batch.result.note = failure?.detail
  return batch
}

export const inbox = defineTool<{ wait?: number }>({
  name: 'inbox',
  description:
    'Takes the messages that were sent to you off your queue, oldest first, and can wait for one. While the ' +
    'result has `more`, call again. Files come as references: begin with overview_attachment, by the ' +
    `message_id (and a file's index in \`attachments\`, from 0). Answer with reply. ${UNTRUSTED}`,
  properties: { wait: WAIT },
  // What it shows is gone from the queue.
  annotations: { destructiveHint: true, openWorldHint: false },
  async run({ wait }, { link, session, inboxTurns, waker }, { signal, limits, afterResult }) {
    const secondsLeft = countdown(allowedWait(wait))
    const given: Message[] = []
    const acknowledged = new Promise<void>((done) => {
      afterResult(async (written) => {
        await Promise.all(written ? given.map((message) => message.ack()) : []).finally(done)
      })
    })
    waker?.inboxCalled(acknowledged)
    // Waits for its turn, and holds it until the result is acknowledged.
    await new Promise<void>((begin) => void inboxTurns(() => (begin(), acknowledged)))

    const { taken, result } = await link.waiting(
      secondsLeft(),
      signal,
      async (client, left): Promise<Batch> => {
        if (!client.identity.registered)
          return { taken: [], result: { messages: [], note: HARNESS_DELIVERS } }
        if (!(await anyArrives(client, left, signal))) return { taken: [], result: { messages: [] } }
        return takeQueued(client, session, limits.maxBytes)
      },
    )
    given.push(...taken)
    for (const { messageId, attachments } of taken) link.remember(messageId, attachments)
    return json(result)
  },
})
