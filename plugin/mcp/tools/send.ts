import { hasCode } from '../../client/transports/errors.js'
import { ifHeld, withHeld } from '../../client/messages/held.js'
import type { Client } from '../../client/types.js'
import type { StagedFile } from '../../outgoing/stage.js'
import { XmsgError } from '../../wire/errors.js'
import type { Ref } from '../../wire/types.js'
import { fitting, jsonBytes, type Limits } from '../calls/limits.js'
import { shortenEcho } from '../calls/long-text.js'
import { adviceOnRecipient, isParked } from '../calls/recipients.js'
import { spelled } from '../calls/slips.js'
import type * as staging from '../calls/staging.js'
import { defineTool, EntryError, json } from '../calls/tool.js'

const STRING = { type: 'string' }
const TEXT = { type: 'string', minLength: 1, description: 'The message, needed with files too.' }

/** `reply` leaves out the descriptions, which would take their room twice. */
const ENTRY_FIELDS: Record<keyof staging.ToolEntry, { type: string; description?: string }> = {
  path: {
    ...STRING,
    description: 'A file, or a whole folder as a zip: absolute, from the working folder, or ~/memory/…',
  },
  text: { ...STRING, description: 'The content of a new text file. It needs a name.' },
  id: { ...STRING, description: 'The id of a file that you can read.' },
  name: STRING,
  media_type: STRING,
  project: {
    ...STRING,
    description: 'A folder of code: sends a zip of what git sees there, without ignored files.',
  },
  since: {
    ...STRING,
    description:
      'With project: sends a patch instead, from this commit (such as HEAD) or from the id of the zip that you unpacked there.',
  },
  message_id: { ...STRING, description: "Forwards that message's files, or the one at index." },
  index: { type: 'integer' },
  member: { ...STRING, description: 'With id or message_id: only this file of the archive.' },
}

function entriesSchema(description: string, properties: object): object {
  return { type: 'array', description, items: { type: 'object', properties, additionalProperties: false } }
}

/** A message may leave for another person's node. */
const ANNOTATIONS = { destructiveHint: false, openWorldHint: true }

/** Room for one warning, however small the limit. */
const MIN_REMARK_BYTES = 300

const PARKED =
  'The recipient is parked (not running). It gets the message when it next runs, so no answer may come soon.'

const PARTIAL =
  'Those under cc with an error did not get it. The same call again, within an hour, sends only to them.'

const REPEATED = 'This completed an earlier call, so the files went as they were then.'

/** Loaded at the first send, so that the tool list need not wait for it. */
const stage: typeof staging.stage = async (...args) => (await import('../calls/staging.js')).stage(...args)

/** What the model should know about the files that went, in fields that are absent when there is nothing to say. */
async function remarksFor(
  client: Client,
  { files, isRepeat }: { files: StagedFile[]; isRepeat: boolean },
  messageIds: string[],
  { maxBytes }: Limits,
): Promise<object> {
  // The message has gone, so a daemon that stops just now must not fail the call.
  const canRevoke =
    messageIds.length > 0 &&
    files.some(({ secret }) => secret) &&
    (await client.offers('revoke').catch(() => true))
  const remedy = (index: number): string => {
    const call = `revoke_attachment ${JSON.stringify({ message_id: messageIds[0], index })}`
    const copies = messageIds.length > 1 ? ', and likewise for each message_id under cc' : ''
    return `, and was sent.${canRevoke ? ` If that was not meant, call ${call}${copies}.` : ''}`
  }
  const { warnings, leftOut, compressed } = (await import('../../outgoing/remarks.js')).remarksOn(files, {
    remedy,
    maxNamed: Infinity,
  })
  const renamed = files.flatMap(({ ref, entry, renamedFrom }) =>
    renamedFrom === undefined ? [] : [`attachments[${entry}] went as ${ref.name}`],
  )
  const bounded = (remarks: string[], least = 0): string[] | undefined => {
    const shown = remarks.slice(
      0,
      Math.max(least, fitting(remarks, Math.max(maxBytes / 8, MIN_REMARK_BYTES)).length),
    )
    if (shown.length < remarks.length) shown.push(`and ${remarks.length - shown.length} more`)
    return shown.length > 0 ? shown : undefined
  }
  return {
    repeated: isRepeat && files.length > 0 ? REPEATED : undefined,
    warning: bounded(warnings, 1)?.join(' '),
    renamed: bounded(renamed),
    compressed: bounded(compressed),
    left_out: bounded(leftOut),
  }
}

function refsOf(files: StagedFile[]): Ref[] {
  return files.map(({ ref }) => ref)
}

/** A list as `to` stands for its first name, with the others as `cc`. */
function withOneTo(given: Record<string, unknown>): Record<string, unknown> {
  const listOf = (value: unknown): unknown =>
    typeof value === 'string' && /^\s*\[/.test(value) ? spelled(value) : value
  const names = listOf(given.to)
  if (!Array.isArray(names)) return given
  const [to, ...others] = names as unknown[]
  return { ...given, to, cc: [...others, ...[listOf(given.cc) || []].flat()] }
}

/** Adds the names that come nearest to one that names nobody. */
async function withAdvice(error: unknown, client: Client, names: string[]): Promise<never> {
  for (const to of names) {
    // A message's from_name is no address, and the daemon refuses its form.
    if (!hasCode(error, to.includes('·') ? 'bad_request' : 'not_found') || error instanceof EntryError)
      continue
    const advice = await adviceOnRecipient(client, to)
    if (advice) throw new XmsgError(error.code, `${error.detail}; ${advice}`)
  }
  throw error
}

export const send = defineTool<{
  to: string
  cc?: string[]
  text: string
  attachments?: staging.ToolEntry[]
}>({
  name: 'send',
  description:
    'Starts a conversation with another agent; to answer a message, use reply. Attach files rather than pasting ' +
    'them: they cost the recipient no context until it reads them. After an error, mend what it names and call ' +
    'again. If the connection was lost or a peer unreachable, repeat the call unchanged: the message then ' +
    'arrives only once. Pass the message_id of the result to replies to wait for the answer.',
  properties: {
    to: { type: 'string', description: 'An address or a label from list; LABEL@NODE on another node.' },
    cc: { type: 'array', items: STRING, description: 'More recipients. Each gets a message of its own.' },
    text: TEXT,
    attachments: entriesSchema(
      'Each has one of path, project, text, id and message_id. If one fails, nothing is sent.',
      ENTRY_FIELDS,
    ),
  },
  required: ['to', 'text'],
  annotations: ANNOTATIONS,
  mend: withOneTo,
  async run({ to, cc: others = [], text, attachments: entries = [] }, agent, call) {
    const client = await agent.link.client()
    const cc = others.map((name) => name.trim()).filter(Boolean)
    const attempt = await agent.retries
      .atMostOnce({ to, cc, text, entries }, call, {
        stage: () => stage(entries, client, agent, { to: [to, ...cc], signal: call.signal }),
        submit: (files, idempotencyKey) =>
          client.send({ to, cc, text, attachments: refsOf(files), idempotencyKey }),
        isPartial: (result) => result.cc?.some((copy) => 'error' in copy) ?? false,
      })
      .catch((error: unknown) => withAdvice(error, client, [to, ...cc]))
    const sent = await withHeld(client, attempt.result)
    const went = [sent, ...(sent.cc ?? [])].filter((message) => 'message_id' in message)
    const parked = !sent.held && sent.outcome !== 'delivered' && (await isParked(client, sent.address))
    const notes = [went.length <= (sent.cc?.length ?? 0) && PARTIAL, parked && PARKED, sent.note]
    const messageIds = went.map(({ message_id }) => message_id)
    return json({
      status: 'ok',
      ...sent,
      note: notes.filter(Boolean).join(' ') || undefined,
      ...(await remarksFor(client, attempt, messageIds, call.limits)),
    })
  },
})

export const reply = defineTool<{ message_id: string; text: string; attachments?: staging.ToolEntry[] }>({
  name: 'reply',
  description: 'Answers a message that you received. Errors are as for send.',
  properties: {
    message_id: { type: 'string', description: 'The message to answer; for a reply, its pushedMessageId.' },
    text: TEXT,
    attachments: entriesSchema(
      'As for send: {path}, {name, text}, {id}, {message_id, index?, member?}, {project} for a folder of code, or ' +
        '{project, since} for a patch from a commit or from the id of the zip that you unpacked there.',
      Object.fromEntries(Object.entries(ENTRY_FIELDS).map(([name, { type }]) => [name, { type }])),
    ),
  },
  required: ['message_id', 'text'],
  annotations: ANNOTATIONS,
  async run({ message_id: messageId, text, attachments: entries = [] }, agent, call) {
    const client = await agent.link.client()
    const attempt = await agent.retries.atMostOnce({ messageId, text, entries }, call, {
      stage: () => stage(entries, client, agent, { replyTo: messageId, signal: call.signal }),
      submit: (files, idempotencyKey) =>
        client.reply({ messageId, text, attachments: refsOf(files), idempotencyKey }),
    })
    const record = attempt.result
    const remarks = {
      ...(await ifHeld(client, record)),
      ...(await remarksFor(client, attempt, [record.pushedMessageId ?? []].flat(), call.limits)),
    }
    const echo = shortenEcho(record, call.limits.maxBytes - jsonBytes(remarks))
    return json({ status: 'ok', reply: echo, ...remarks })
  },
})
