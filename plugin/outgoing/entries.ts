// The ways to say what a message is to carry.
import { stat } from 'node:fs/promises'
import { checkText } from '../argument-checks.js'
import { XmsgError } from '../wire/errors.js'
import { openBytes, openFile, type OutgoingFile } from './file.js'
import type { Forwarded } from './forwarding.js'
import type { OpenOptions } from './guard.js'
import type { ReadableFiles } from './readable-files.js'
import { looksSecret } from './secret-files.js'

export type Entry = {
  /** By default the file's own. */
  name?: string
  /** Inferred from the name by default. */
  mediaType?: string
} & (
  | { name: string; data: Uint8Array | AsyncIterable<Uint8Array>; size?: number }
  /** A file, or a whole folder as a zip. */
  | { path: string }
  /** What git sees in a folder, as a zip. With `since`, a commit or an archive's id: a patch from there. */
  | { project: string; since?: string }
  | Forwarded
)

async function open(
  entry: Entry,
  options: OpenOptions,
  readable: () => Promise<ReadableFiles>,
): Promise<OutgoingFile[]> {
  if ('path' in entry) return [await openPath(entry.path, options)]
  if ('data' in entry) return [openBytes(entry.name, entry.data, entry.size)]
  if ('id' in entry || 'messageId' in entry)
    return (await import('./forwarding.js')).openForwarded(entry, await readable())
  if (!('project' in entry))
    throw new XmsgError('bad_request', 'give one of path, data, project, id and messageId')
  const { project, since } = entry
  if (checkText('project', project) === '')
    throw new XmsgError('bad_request', 'project is empty; give a folder, such as .')
  if (since === undefined) return [await (await import('./packing.js')).openProject(project, options)]
  return [await (await import('./patch.js')).openPatch(project, since, options, readable)]
}

/** Only all the files of a message are more than one. */
export async function openEntry(
  entry: Entry,
  options: OpenOptions,
  readable: () => Promise<ReadableFiles>,
): Promise<OutgoingFile[]> {
  const { name, mediaType } = entry
  const files = await open(entry, options, readable)
  if (files.length > 1 && (name ?? mediaType) !== undefined) {
    throw new XmsgError(
      'bad_request',
      `that message has ${files.length} files; to rename one, give its index`,
    )
  }
  for (const file of files) {
    file.name = name ?? file.name
    file.mediaType = mediaType ?? file.mediaType
    file.secrets.isWholeFile ||= looksSecret(file.name)
  }
  return files
}

/** A file as it is, or a folder as a zip. */
export async function openPath(path: string, options: OpenOptions = {}): Promise<OutgoingFile> {
  const isFolder = !options.filesOnly && (await stat(path).catch(() => undefined))?.isDirectory()
  return isFolder ? (await import('./packing.js')).openFolder(path, options) : openFile(path, options)
}
