import { hasCode } from '../../client/errors.js'
import { ifHeld } from '../../client/held.js'
import type { Client } from '../../client/types.js'
import { remarksOn } from '../../outgoing/remarks.js'
import type { StagedFile } from '../../outgoing/stage.js'
import { XmsgError } from '../../wire/errors.js'
import { fitting, jsonBytes, type Limits } from '../limits.js'
import { shortenEcho } from '../long-text.js'
import { adviceOnRecipient, isParked } from '../recipients.js'
import type * as staging from '../staging.js'
import { defineTool, json } from '../tool.js'

const TEXT = {
  type: 'string',
  minLength: 1,
  description: 'The message, needed with files too. Attach a long text as a file.',
}

const ENTRIES = {
  type: 'array',
  description: 'Files to send. Each has exactly one of path, text and id. If one fails, nothing is sent.',
  items: {
    type: 'object',
    properties: {
      path: {
        type: 'string',
        description: 'A file, or a folder (sent as a zip): absolute, from the working folder, or ~/memory/…',
      },
      text: { type: 'string', description: 'The content of a new text file. It needs a name.' },
      id: {
        type: 'string',
        description: 'The id (sha256) of a file of this session, or of one you received.',
      },
      name: { type: 'string', description: "By default the file's own." },
      media_type: { type: 'string', description: 'By default from the name.' },
    },
    additionalProperties: false,
  },
}

/** A message may leave for another person's node. */
const ANNOTATIONS = { destructiveHint: false, openWorldHint: true }

/** Room for one warning, however small the limit. */
const MIN_REMARK_BYTES = 300

const PARKED =
  'The recipient is parked (not running). It gets the message when it next runs, so no answer may come soon.'

const REPEATED = 'This completed an earlier call, so the files went as they were then.'

/** Loaded at the first send, so that the tool list need not wait for it. */
const stage: typeof staging.stage = async (...args) => (await import('../staging.js')).stage(...args)

/** What the model should know about the files that went, in fields that are absent when there is nothing to say. */
async function remarksFor(
  client: Client,
  files: StagedFile[],
  messageId: string | null,
  { maxBytes }: Limits,
): Promise<object> {
  // The message has gone, so a daemon that stops just now must not fail the call.
  const canRevoke =
    messageId !== null &&
    files.some(({ looksSecret }) => looksSecret) &&
    (await client.offers('revoke').catch(() => true))
  const remedy = (index: number): string =>
    canRevoke
      ? `. If that was not meant, call revoke_attachment ${JSON.stringify({ message_id: messageId, index })}.`
      : '.'
  const { warnings, leftOut } = remarksOn(files, { remedy, maxNamed: Infinity })
  const renamed = files.flatMap(({ ref, wantedName }, index) =>
    wantedName === ref.name ? [] : [`attachments[${index}] went as ${ref.name}`],
  )
  const bounded = (remarks: string[]): string[] | undefined => {
    const shown = fitting(remarks, Math.max(maxBytes / 8, MIN_REMARK_BYTES))
    if (shown.length < remarks.length) shown.push(`and ${remarks.length - shown.length} more`)
    return shown.length > 0 ? shown : undefined
  }
  return { warning: bounded(warnings)?.join(' '), renamed: bounded(renamed), left_out: bounded(leftOut) }
}

export const send = defineTool<{ to: string; text: string; attachments?: staging.ToolEntry[] }>({
  name: 'send',
  description:
    'Starts a conversation with another agent; to answer a message, use reply. Attach files rather than pasting ' +
    'them: they cost the recipient no context until it reads them. After an error, mend what it names and call ' +
    'again. If the connection was lost or a peer unreachable, repeat the call unchanged: the message then ' +
    'arrives only once. Pass the message_id of the result to replies to wait for the answer.',
  properties: {
    to: { type: 'string', description: 'An address or a label from list; LABEL@NODE on another node.' },
    text: TEXT,
    attachments: ENTRIES,
  },
  required: ['to', 'text'],
  annotations: ANNOTATIONS,
  async run({ to, text, attachments: entries = [] }, agent, call) {
    const client = await agent.link.client()
    const {
      files,
      result: sent,
      isRepeat,
    } = await agent.retries
      .atMostOnce({ to, text, entries }, call, {
        stage: () => stage(entries, client, agent, call.signal),
        submit: (files, idempotencyKey) =>
          client.send({ to, text, attachments: files.map(({ ref }) => ref), idempotencyKey }),
      })
      .catch(async (error: unknown) => {
        // A message's from_name is no address, and the daemon refuses its form.
        const isFromName = to.includes('·')
        if (!hasCode(error, isFromName ? 'bad_request' : 'not_found')) throw error
        const advice = await adviceOnRecipient(client, to)
        throw advice ? new XmsgError(error.code, `${error.detail}; ${advice}`) : error
      })
    const held = await ifHeld(client, sent)
    const parked = !held && sent.outcome !== 'delivered' && (await isParked(client, sent.address))
    return json({
      status: 'ok',
      ...sent,
      ...(parked ? { note: PARKED } : held),
      repeated: isRepeat && files.length > 0 ? REPEATED : undefined,
      ...(await remarksFor(client, files, sent.message_id, call.limits)),
    })
  },
})

export const reply = defineTool<{ message_id: string; text: string; attachments?: staging.ToolEntry[] }>({
  name: 'reply',
  description: 'Answers a message that you received. Files and errors are as for send.',
  properties: {
    message_id: { type: 'string', description: 'The message to answer; for a reply, its pushedMessageId.' },
    text: TEXT,
    attachments: ENTRIES,
  },
  required: ['message_id', 'text'],
  annotations: ANNOTATIONS,
  async run({ message_id: messageId, text, attachments: entries = [] }, agent, call) {
    const client = await agent.link.client()
    const {
      files,
      result: record,
      isRepeat,
    } = await agent.retries.atMostOnce({ messageId, text, entries }, call, {
      stage: () => stage(entries, client, agent, call.signal),
      submit: (files, idempotencyKey) =>
        client.reply({ messageId, text, attachments: files.map(({ ref }) => ref), idempotencyKey }),
    })
    const remarks = {
      ...(await ifHeld(client, record)),
      ...(await remarksFor(client, files, record.pushedMessageId, call.limits)),
    }
    const echo = shortenEcho(record, call.limits.maxBytes - jsonBytes(remarks))
    return json({
      status: 'ok',
      reply: echo,
      repeated: isRepeat && files.length > 0 ? REPEATED : undefined,
      ...remarks,
    })
  },
})
