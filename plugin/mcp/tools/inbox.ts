import { MAX_WAIT_SECONDS } from '../../client/messages.js'
import type { Client, Message } from '../../client/types.js'
import { defineTool, json } from '../tool.js'
import { UNTRUSTED, WAIT } from './messages.js'

/** A result goes into the model's context, so it takes no further message once it holds this much. */
const MAX_RESULT_BYTES = 32_000

async function anyArrives(client: Client, wait: number, signal: AbortSignal): Promise<boolean> {
  const first = await client.messages({ wait, signal })[Symbol.asyncIterator]().next()
  return !first.done
}

async function takeQueued(client: Client): Promise<{ taken: Message[]; more?: true }> {
  const taken: Message[] = []
  let bytes = 0
  for await (const message of client.messages()) {
    bytes += Buffer.byteLength(message.envelope)
    if (taken.length > 0 && bytes > MAX_RESULT_BYTES) return { taken, more: true }
    taken.push(message)
  }
  return { taken }
}

export const inbox = defineTool<{ wait?: number }>({
  name: 'inbox',
  description:
    'Takes the messages that were sent to you off your queue, oldest first, and can wait for one. While the ' +
    'result has `more`, call again. Files come as references: see one with read_attachment, giving ' +
    `the message_id and its index in \`attachments\`. Answer with reply. ${UNTRUSTED}`,
  properties: { wait: WAIT },
  annotations: { destructiveHint: false },
  async run({ wait = 0 }, { link, inboxTurns }, { signal, afterResult }) {
    const deadline = performance.now() + Math.min(wait, MAX_WAIT_SECONDS) * 1000
    const given: Message[] = []
    const ownTurn = new Promise<void>((done) => {
      afterResult((written) =>
        Promise.all(written ? given.map((message) => message.ack()) : [])
          .then(() => undefined)
          .finally(done),
      )
    })
    await inboxTurns.take(ownTurn)

    const client = await link.client()
    if (!client.identity.registered) {
      const note =
        'Your harness delivers messages into the conversation itself, so there is no inbox to check.'
      return json({ messages: [], note })
    }
    const left = Math.max(0, deadline - performance.now()) / 1000
    if (!(await anyArrives(client, left, signal))) return json({ messages: [] })
    const { taken, more } = await takeQueued(client)
    given.push(...taken)
    for (const { messageId, attachments } of taken) link.remember(messageId, attachments)
    const messages = taken.map(({ messageId, fromName, text, attachments }) => {
      return { message_id: messageId, from_name: fromName, text, attachments }
    })
    return json({ messages, more })
  },
})
