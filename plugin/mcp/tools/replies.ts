import type { Client } from '../../client/types.js'
import { fitting, jsonBytes } from '../calls/limits.js'
import { shorten } from '../calls/long-text.js'
import { defineTool, json } from '../calls/tool.js'
import { allowedWait, UNTRUSTED, WAIT } from './receiving.js'

/** What became of the message. Only a party to it is told, and only by a daemon that keeps track. */
async function deliveryOf(client: Client, messageId: string, maxBytes: number): Promise<object | undefined> {
  const status = await client.status({ messageId, details: true }).catch(() => undefined)
  if (!status || jsonBytes(status) <= maxBytes) return status
  const withoutRefs = status.attachments.map((file) => ({ ...file, attachment: undefined }))
  return { ...status, attachments: fitting(withoutRefs, maxBytes) }
}

export const replies = defineTool<{ message_id: string; wait?: number; after?: number }>({
  name: 'replies',
  description:
    'Gives the answers to a message that you sent, and can wait for one; inbox gets them too. `delivery` says whether the message ' +
    "was taken and when each file was first read. A reply's files are read with its pushedMessageId as " +
    `message_id. ${UNTRUSTED}`,
  properties: {
    message_id: { type: 'string', description: 'From the result of send.' },
    wait: WAIT,
    after: {
      type: 'integer',
      minimum: 0,
      description:
        'The `seq` of the last reply that you saw: to wait for the next, or to go on after `more`.',
    },
  },
  required: ['message_id'],
  annotations: { readOnlyHint: true, openWorldHint: false },
  anonymous: true,
  async run({ message_id: messageId, wait, after }, { link, session }, { signal, limits }) {
    const records = await link.waiting(allowedWait(wait), signal, (client, left) =>
      client.replies({ messageId, after, wait: left, signal }),
    )
    const delivery = await deliveryOf(await link.client(), messageId, limits.maxBytes / 3)
    const maxBytes = limits.maxBytes - jsonBytes(delivery ?? null)
    const shown = fitting(records, maxBytes)
    const [first] = records
    if (first && shown.length === 0) {
      shown.push(await shorten(first, { messageId: first.pushedMessageId ?? messageId, session, maxBytes }))
    }
    for (const { pushedMessageId, attachments } of records) {
      if (pushedMessageId) link.remember(pushedMessageId, attachments)
    }
    return json({ status: 'ok', replies: shown, more: shown.length < records.length || undefined, delivery })
  },
})
