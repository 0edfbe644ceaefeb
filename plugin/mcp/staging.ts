// Turns the `attachments` argument of send and reply into Refs.
import { lstat } from 'node:fs/promises'
import { homedir } from 'node:os'
import { join, resolve } from 'node:path'
import { fileURLToPath } from 'node:url'
import type { Client } from '../client/index.js'
import { type LeftOut, openOutgoingPath } from '../platform/outgoing-path.js'
import { looksSecret } from '../platform/secrets.js'
import { parseNaming } from '../session/arguments.js'
import { MEMORY_PREFIX } from '../session/memory.js'
import { messageOf, toXmsgError, XmsgError } from '../wire/errors.js'
import { inferMediaType } from '../wire/infer-media-type.js'
import { DEFAULT_MEDIA_TYPE } from '../wire/media-types.js'
import type { Ref } from '../wire/types.js'
import type { Agent } from './agent.js'
import { cleanPath } from './slips.js'

/** Enough of a file's start to tell a private key by. */
const HEAD_BYTES = 128

export interface Entry {
  path?: string
  text?: string
  id?: string
  name?: string
  media_type?: string
}

export interface Staged {
  ref: Ref
  /** The name before it was made safe. */
  wantedName: string
  looksSecret: boolean
  leftOut: LeftOut[]
}

/** No shell stands between a model and this server to expand `~`. */
function expand(path: string, memoryDir: string): string {
  if (`${path}/`.startsWith(MEMORY_PREFIX)) return join(memoryDir, path.slice(MEMORY_PREFIX.length))
  return `${path}/`.startsWith('~/') ? join(homedir(), path.slice(1)) : resolve(path)
}

/** A `file://` URL's path, or the path without a shell's backslashes. */
function unescaped(path: string): string {
  if (!/^file:\//i.test(path)) return path.replace(/\\([^\p{L}\p{N}])/gu, '$1')
  try {
    // A model leaves ? and # as they stand in the name.
    return fileURLToPath(path.replace(/[?#]/g, encodeURIComponent))
  } catch (error) {
    throw new XmsgError('bad_request', `${path} names no file of this machine: ${messageOf(error)}`)
  }
}

/** The path as it was given, if that exists; else without the quotes around it; else without its escapes too. */
async function locate(given: string, memoryDir: string): Promise<string> {
  const cleaned = cleanPath(given)
  for (const spelling of [given, cleaned].filter(Boolean)) {
    const path = expand(spelling, memoryDir)
    if (await lstat(path).catch(() => undefined)) return path
  }
  if (cleaned === '') throw new XmsgError('bad_request', 'path is empty')
  return expand(unescaped(cleaned), memoryDir)
}

async function stagePath(path: string, entry: Entry, client: Client, agent: Agent): Promise<Staged> {
  const protectedPaths = [...(agent.guard.protectedPaths ?? []), ...(await client.protectedPaths())]
  const guard = { ...agent.guard, protectedPaths }
  const file = await openOutgoingPath(await locate(path, agent.memoryDir), { guard })
  try {
    const wantedName = entry.name ?? file.name
    const ref = await client.attach({
      ...parseNaming(wantedName, entry.media_type),
      data: file.data,
      size: file.size,
    })
    return { ref, wantedName, looksSecret: file.looksSecret, leftOut: file.leftOut }
  } finally {
    await file.close()
  }
}

async function stageText(text: string, { name, media_type }: Entry, client: Client): Promise<Staged> {
  if (name === undefined)
    throw new XmsgError('bad_request', 'an entry with text needs a name, such as notes.md')
  const mediaType = media_type ?? (inferMediaType(name) === DEFAULT_MEDIA_TYPE ? 'text/plain' : undefined)
  const data = Buffer.from(text)
  const ref = await client.attach({ name, mediaType, data })
  return { ref, wantedName: name, looksSecret: looksSecret(name, data), leftOut: [] }
}

async function stageId(id: string, entry: Entry, client: Client, { session }: Agent): Promise<Staged> {
  const source = await session.source(id)
  const { record } = source
  const wantedName = entry.name ?? record.name
  const { name, mediaType } = parseNaming(wantedName, entry.media_type ?? record.mediaType)
  // The daemon has a received file already: forwarding is sending its Ref again.
  const ref = source.received
    ? { name, size: record.size, media_type: mediaType, sha256: record.id }
    : await client.attach({ name, mediaType, data: source.chunks(), size: record.size })
  const head = await source.slice(0, HEAD_BYTES)
  return { ref, wantedName, looksSecret: looksSecret(record.name, head), leftOut: [] }
}

async function stageEntry(entry: Entry, client: Client, agent: Agent): Promise<Staged> {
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
): Promise<Staged[]> {
  // A baseline daemon does not tell its limits, and refuses at the send.
  const limits = entries.length > 1 && (await client.offers('limits')) ? await client.limits() : undefined
  if (limits && entries.length > limits.max_attachments_per_message) {
    throw new XmsgError(
      'bad_request',
      `a message takes at most ${limits.max_attachments_per_message} files (--max-attachments-per-message), ` +
        `not ${entries.length}; send several messages, or one archive`,
    )
  }
  const files: Staged[] = []
  for (const [index, entry] of entries.entries()) {
    files.push(
      await stageEntry(entry, client, agent).catch((error: unknown) => {
        const { code, detail } = toXmsgError(error)
        throw new XmsgError(code, `attachments[${index}]: ${detail}. Nothing was sent.`, { cause: error })
      }),
    )
    signal.throwIfAborted()
  }
  return files
}
