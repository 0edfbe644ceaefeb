// Turns the `attachments` argument of send and reply into Refs.
import { homedir } from 'node:os'
import { join, resolve } from 'node:path'
import type { Client } from '../client/index.js'
import { toXmsgError, XmsgError } from '../wire/errors.js'
import { inferMediaType } from '../wire/infer-media-type.js'
import { openLocalFile } from '../platform/local-file.js'
import { DEFAULT_MEDIA_TYPE } from '../wire/media-types.js'
import type { Ref } from '../wire/types.js'
import { parseNaming } from '../session/arguments.js'
import { MEMORY_PREFIX } from '../session/memory.js'
import type { Agent } from './agent.js'

export interface Entry {
  path?: string
  text?: string
  id?: string
  name?: string
  media_type?: string
}

export const ENTRIES = {
  type: 'array',
  description:
    'Files to send. Each entry has exactly one of path, text and id. If one fails, nothing is sent.',
  items: {
    type: 'object',
    properties: {
      path: {
        type: 'string',
        description: 'A file on disk: absolute, from the working folder, or ~/memory/…',
      },
      text: { type: 'string', description: 'The content of a new text file. It needs a name.' },
      id: {
        type: 'string',
        description: 'The id (sha256) of a file of this session, or of one you received.',
      },
      name: { type: 'string', description: "The name that the recipient sees; by default the file's own." },
      media_type: { type: 'string', description: 'Inferred from the name when left out.' },
    },
    additionalProperties: false,
  },
}

/** No shell stands between a model and this server to expand `~`. */
function locate(path: string, memoryDir: string): string {
  if (path.startsWith(MEMORY_PREFIX)) return join(memoryDir, path.slice(MEMORY_PREFIX.length))
  return path.startsWith('~/') ? join(homedir(), path.slice(2)) : resolve(path)
}

async function stagePath(path: string, entry: Entry, client: Client, agent: Agent): Promise<Ref> {
  const { handle, size } = await openLocalFile(locate(path, agent.memoryDir), { guard: agent.guard })
  try {
    // A log that still grows goes as it was when opened.
    const data = size > 0 ? handle.createReadStream({ end: size - 1 }) : new Uint8Array()
    return await client.attach({ ...parseNaming(entry.name ?? path, entry.media_type), data, size })
  } finally {
    await handle.close()
  }
}

function stageText(text: string, { name, media_type }: Entry, client: Client): Promise<Ref> {
  if (name === undefined)
    throw new XmsgError('bad_request', 'an entry with text needs a name, such as notes.md')
  const mediaType = media_type || (inferMediaType(name) === DEFAULT_MEDIA_TYPE ? 'text/plain' : undefined)
  return client.attach({ name, mediaType, data: Buffer.from(text) })
}

async function stageId(id: string, entry: Entry, client: Client, { session }: Agent): Promise<Ref> {
  const source = await session.source(id)
  const { record } = source
  const { name, mediaType } = parseNaming(entry.name ?? record.name, entry.media_type || record.mediaType)
  // The daemon has a received file already: forwarding is sending its Ref again.
  if (source.received) return { name, size: record.size, media_type: mediaType, sha256: record.id }
  return client.attach({ name, mediaType, data: source.chunks(), size: record.size })
}

async function stageEntry(entry: Entry, client: Client, agent: Agent): Promise<Ref> {
  const { path, text, id } = entry
  if ([path, text, id].filter((field) => field !== undefined).length !== 1) {
    throw new XmsgError('bad_request', 'give exactly one of path, text and id')
  }
  if (path !== undefined) return stagePath(path, entry, client, agent)
  return text !== undefined ? stageText(text, entry, client) : stageId(id!, entry, client, agent)
}

/** Stages the entries in order, and throws unless the message may go. */
export async function stage(
  entries: Entry[],
  client: Client,
  agent: Agent,
  signal: AbortSignal,
): Promise<Ref[]> {
  // A baseline daemon does not tell its limits, and refuses at the send.
  const limits = entries.length > 1 ? await client.limits().catch(() => undefined) : undefined
  if (limits && entries.length > limits.max_attachments_per_message) {
    throw new XmsgError(
      'bad_request',
      `a message takes at most ${limits.max_attachments_per_message} files (--max-attachments-per-message), ` +
        `not ${entries.length}; send several messages, or one archive`,
    )
  }
  const refs: Ref[] = []
  for (const [index, entry] of entries.entries()) {
    refs.push(
      await stageEntry(entry, client, agent).catch((error: unknown) => {
        const { code, detail } = toXmsgError(error)
        throw new XmsgError(code, `attachments[${index}]: ${detail}. Nothing was sent.`, { cause: error })
      }),
    )
    signal.throwIfAborted()
  }
  return refs
}
