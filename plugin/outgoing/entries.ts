// The ways to say what a message is to carry.
import { XmsgError } from '../wire/errors.js'
import { openBytes, openPath, type OutgoingFile } from './file.js'
import type { PathPolicy } from './guard.js'
import { HEAD_BYTES, looksSecret } from './secret-files.js'

export type Entry = {
  /** By default the file's own. */
  name?: string
  /** Inferred from the name by default. */
  mediaType?: string
} & (
  | { name: string; data: Uint8Array | AsyncIterable<Uint8Array>; size?: number }
  | { path: string }
  | { id: string }
)

/** The files of a session, and of its agent's messages. */
export interface HeldFiles {
  source(id: string): Promise<{
    record: { id: string; name: string; size: number; mediaType: string }
    /** True for a message's file, which the daemon holds. */
    received: boolean
    chunks(): AsyncIterable<Uint8Array>
    slice(offset: number, length: number): Promise<Buffer>
  }>
}

export interface OpenedEntry extends OutgoingFile {
  /** For a file that the daemon has already, and that needs no upload. */
  sha256?: string
}

type Context = PathPolicy & { held?: HeldFiles }

async function openHeld(id: string, { held }: Context): Promise<OpenedEntry> {
  if (!held) throw new XmsgError('bad_request', 'an id needs a session')
  const source = await held.source(id)
  const { name, size, mediaType } = source.record
  if (!source.received)
    return {
      ...openBytes(name, source.chunks(), size),
      mediaType,
      looksSecret: looksSecret(name, await source.slice(0, HEAD_BYTES)),
    }
  const head = await source.slice(0, HEAD_BYTES)
  return {
    ...openBytes(name, head, size),
    mediaType,
    sha256: source.record.id,
    looksSecret: looksSecret(name, head),
  }
}

export async function openEntry(entry: Entry, context: Context): Promise<OpenedEntry> {
  const file =
    'path' in entry
      ? await openPath(entry.path, context)
      : 'id' in entry
        ? await openHeld(entry.id, context)
        : openBytes(entry.name, entry.data, entry.size)
  file.name = entry.name ?? file.name
  file.mediaType = entry.mediaType ?? file.mediaType
  file.looksSecret ||= looksSecret(file.name)
  return file
}
