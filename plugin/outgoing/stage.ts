// Turns what a message is to carry into Refs. The commands, the tools and the client all come this way.
import { toXmsgError, XmsgError } from '../wire/errors.js'
import { normaliseMediaType } from '../wire/media-types.js'
import { normaliseName } from '../wire/names.js'
import type { AttachmentLimits, Ref } from '../wire/types.js'
import { type Entry, type HeldFiles, openEntry, type OpenedEntry } from './entries.js'
import type { OutgoingFile } from './file.js'
import type { PathPolicy } from './guard.js'

export interface StagedFile extends Pick<OutgoingFile, 'leftOut' | 'looksSecret'> {
  ref: Ref
  /** The name before it was made safe. */
  wantedName: string
}

export interface Upload {
  name: string
  mediaType?: string
  size?: number
  chunks: AsyncIterable<Uint8Array>
  onProgress?: (bytes: number) => void
}

/** The part of a client that staging needs. */
export interface Daemon {
  /** Undefined for a baseline daemon, which does not tell its limits, and refuses at the send. */
  limits(): Promise<AttachmentLimits | undefined>
  protectedPaths(): Promise<string[]>
  upload(file: Upload): Promise<Ref>
}

export interface StageOptions extends Omit<PathPolicy, 'daemonPaths'> {
  held?: HeldFiles
  signal?: AbortSignal
  /** Runs each upload, to show its progress. */
  watch?: (
    name: string,
    size: number | undefined,
    upload: (onProgress?: Upload['onProgress']) => Promise<Ref>,
  ) => Promise<Ref>
  /** Gives the error to throw when the entry at `index` fails. */
  explain?: (error: XmsgError, index: number) => Error
}

/** Throws if a file of this size is more than the daemon takes. Unknown limits are left to the daemon. */
export function checkFileSize(name: string, size: number, limits: AttachmentLimits | undefined): void {
  if (!limits || size <= limits.max_attachment_bytes) return
  throw new XmsgError(
    'payload_too_large',
    `${name} is over the daemon's limit of ${limits.max_attachment_bytes} bytes a file; ` +
      'compress or split it, or start the daemon with a higher --max-attachment-bytes',
  )
}

function checkCount(count: number, limits: AttachmentLimits | undefined): void {
  if (!limits || count <= limits.max_attachments_per_message) return
  throw new XmsgError(
    'bad_request',
    `a message takes at most ${limits.max_attachments_per_message} files (--max-attachments-per-message), ` +
      `not ${count}; send several messages, or their folder`,
  )
}

async function stageOne(file: OpenedEntry, daemon: Daemon, { watch }: StageOptions): Promise<StagedFile> {
  const { size, mediaType, sha256 } = file
  const name = normaliseName(file.name)
  const upload = (onProgress?: Upload['onProgress']): Promise<Ref> =>
    daemon.upload({ name, mediaType, size, chunks: file.chunks(), onProgress })
  const ref = sha256
    ? { name, size: size!, media_type: normaliseMediaType(mediaType!), sha256 }
    : await (watch ? watch(name, size, upload) : upload())
  return { ref, wantedName: file.name, leftOut: file.leftOut, looksSecret: file.looksSecret }
}

/** All entries are opened and held to the daemon's limits before the first upload, so that a refusal wastes none. */
export async function stage(
  entries: readonly Entry[],
  daemon: Daemon,
  options: StageOptions,
): Promise<StagedFile[]> {
  const { signal, explain } = options

  async function inTurn<Item, Result>(
    items: readonly Item[],
    work: (item: Item) => Promise<Result>,
  ): Promise<Result[]> {
    const results: Result[] = []
    for (const [index, item] of items.entries()) {
      results.push(
        await work(item).catch((error: unknown) => {
          throw explain?.(toXmsgError(error), index) ?? error
        }),
      )
      signal?.throwIfAborted()
    }
    return results
  }

  const [limits, daemonPaths] = await Promise.all([
    daemon.limits(),
    entries.some((entry) => 'path' in entry) ? daemon.protectedPaths() : [],
  ])
  checkCount(entries.length, limits)
  const files: OpenedEntry[] = []
  try {
    await inTurn(entries, async (entry) => {
      const file = await openEntry(entry, { ...options, daemonPaths })
      files.push(file)
      const name = normaliseName(file.name)
      if (!file.sha256) checkFileSize(name, file.size ?? 0, limits)
    })
    return await inTurn(files, (file) => stageOne(file, daemon, options))
  } finally {
    await Promise.all(files.map((file) => file.close()))
  }
}
