// Turns the `attachments` argument of send and reply into Refs.
import { lstat } from 'node:fs/promises'
import { homedir } from 'node:os'
import { join, resolve } from 'node:path'
import { fileURLToPath } from 'node:url'
import type { Client, StagingOptions } from '../../client/index.js'
import type { Entry } from '../../outgoing/entries.js'
import type { StagedFile } from '../../outgoing/stage.js'
import { MEMORY_PREFIX } from '../../session/memory.js'
import { messageOf } from '../../utilities/thrown.js'
import { toXmsgError, XmsgError } from '../../wire/errors.js'
import { inferMediaType } from '../../wire/infer-media-type.js'
import { DEFAULT_MEDIA_TYPE } from '../../wire/media-types.js'
import type { Agent } from '../agent.js'
import { cleanPath } from './slips.js'
import { locatorOf } from './naming-files.js'
import { EntryError } from './tool.js'

export interface ToolEntry {
  path?: string
  text?: string
  id?: string
  project?: string
  since?: string
  message_id?: string
  index?: number
  member?: string
  name?: string
  media_type?: string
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
    // A model leaves ?, # and % as they stand in the name.
    return fileURLToPath(path.replace(/[?#]|%(?![\da-f]{2})/gi, encodeURIComponent))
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

async function entryOf(given: ToolEntry, { memoryDir }: Agent): Promise<Entry> {
  const { path, text, id, project, since, message_id, index, member, name } = given
  let mediaType = given.media_type
  const forwarded = id ?? message_id
  if ([path, text, project, forwarded].filter((field) => field !== undefined).length !== 1) {
    throw new XmsgError('bad_request', 'give exactly one of path, text, id, project and message_id')
  }
  if (since !== undefined && project === undefined)
    throw new XmsgError('bad_request', 'since goes only with project')
  if ((index ?? member) !== undefined && forwarded === undefined)
    throw new XmsgError('bad_request', 'index and member go only with message_id or id')
  if (path !== undefined) return { path: await locate(path, memoryDir), name, mediaType }
  if (project !== undefined) return { project: await locate(project, memoryDir), since, name, mediaType }
  if (forwarded !== undefined) {
    const file = locatorOf(id, given)
    return { ...(typeof file === 'string' ? { id: file } : file), member, name, mediaType }
  }
  if (name === undefined)
    throw new XmsgError('bad_request', 'an entry with text needs a name, such as notes.md')
  mediaType ??= inferMediaType(name) === DEFAULT_MEDIA_TYPE ? 'text/plain' : undefined
  return { data: Buffer.from(text!), name, mediaType }
}

function explain(error: XmsgError, index: number): XmsgError {
  return new EntryError(error.code, `attachments[${index}]: ${error.detail}. Nothing was sent.`, {
    cause: error,
  })
}

/** Stages the entries in order, and throws unless the message may go. */
export async function stage(
  given: ToolEntry[],
  client: Client,
  agent: Agent,
  options: Pick<StagingOptions, 'signal' | 'to' | 'replyTo'>,
): Promise<StagedFile[]> {
  if (given.length === 0) return []
  const entries: Entry[] = []
  for (const [index, entry] of given.entries()) {
    entries.push(
      await entryOf(entry, agent).catch((error: unknown) => {
        throw explain(toXmsgError(error), index)
      }),
    )
  }
  return client.stage(entries, {
    ...agent.policy,
    ...options,
    trustsNames: false,
    compress: true,
    readable: agent.session.readable,
    explain,
  })
}
