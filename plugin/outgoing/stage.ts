// Turns what a message is to carry into Refs. The commands, the tools and the client all come this way.
import { pipeline, Readable } from 'node:stream'
import { messageOf } from '../utilities/thrown.js'
import { toXmsgError, XmsgError } from '../wire/errors.js'
import { normaliseMediaType } from '../wire/media-types.js'
import { normaliseName } from '../wire/names.js'
import type { AttachmentLimits, Ref } from '../wire/types.js'
import { type Entry, openEntry } from './entries.js'
import { type OutgoingFile, refusingSecrets } from './file.js'
import type { OpenOptions } from './guard.js'
import type { ReadableFiles } from './readable-files.js'
import { refusesSecrets, type SecretsRule } from './secrets.js'

/** A reader unpacks no more. */
const MAX_GZIPPED_BYTES = 1024 ** 3
/** Uploading this much in vain costs less than asking another node for its limits. */
const SMALL_BYTES = 64 * 1024

export interface StagedFile {
  ref: Ref
  /** The place of its entry, from 0. */
  entry: number
  /** What it was to be called, if that name was not safe. */
  renamedFrom?: string
  /** The name and size of the original, if it was too large and went gzipped. */
  compressedFrom?: { name: string; size: number }
  /** What a folder, project or patch lacks: the reasons, by path. */
  leftOut: ReadonlyMap<string, string>
  /** Says where it holds what looks like a secret. */
  secret?: string
  /** Any other warning. */
  warning?: string
}

export interface Upload {
  name: string
  mediaType?: string
  size?: number
  chunks: AsyncIterable<Uint8Array>
  onProgress?: (bytes: number) => void
}

/** The limits of another node, to which the message is to go. */
export interface NodeLimits extends Partial<AttachmentLimits> {
  recipient: string
}

/** The part of a client that staging needs. */
export interface Daemon {
  /** Undefined for a baseline daemon, which does not tell its limits, and refuses at the send. */
  limits(): Promise<AttachmentLimits | undefined>
  nodeLimits(): Promise<NodeLimits[]>
  protectedPaths(): Promise<string[]>
  upload(file: Upload): Promise<Ref>
}

export interface StageOptions extends Omit<OpenOptions, 'daemonPaths'> {
  /** Sends a file that is too large as NAME.gz, if that fits. */
  compress?: boolean
  /** By default XMSG_SECRETS, else `warn`. */
  secrets?: SecretsRule
  /** Runs each upload, to show its progress. */
  watch?: (
    name: string,
    size: number | undefined,
    upload: (onProgress?: Upload['onProgress']) => Promise<Ref>,
  ) => Promise<Ref>
  /** Gives the error to throw when the entry at `index` fails. */
  explain?: (error: XmsgError, index: number) => Error
}

/** The lowest of the limits on a file's size. */
interface SizeLimit {
  bytes: number
  refusal(file: OutgoingFile): XmsgError
}

function sizeLimitOf(own: AttachmentLimits | undefined, nodes: NodeLimits[]): SizeLimit {
  const ownBytes = own?.max_attachment_bytes ?? Infinity
  const bytes = Math.min(ownBytes, ...nodes.map((node) => node.max_attachment_bytes ?? Infinity))
  const node = bytes < ownBytes ? nodes.find((node) => node.max_attachment_bytes === bytes) : undefined
  const over = node
    ? `the limit of ${bytes} bytes a file on the node of ${node.recipient}; compress or split it, or have that node raise its --max-attachment-bytes`
    : `the daemon's limit of ${bytes} bytes a file; compress or split it, or start the daemon with a higher --max-attachment-bytes`
  return {
    bytes,
    refusal: ({ name, warning }) =>
      new XmsgError(
        'payload_too_large',
        `${normaliseName(name)} is over ${over}${warning ? `. ${warning.replace(/\.$/, '')}` : ''}`,
      ),
  }
}

function checkCount(count: number, limits: Partial<NodeLimits> | undefined): void {
  const { max_attachments_per_message: most = Infinity, recipient } = limits ?? {}
  if (count <= most) return
  throw new XmsgError(
    'bad_request',
    `a message${recipient ? ` to ${recipient}` : ''} takes at most ${most} files (--max-attachments-per-message), ` +
      `not ${count}; send several messages, or their folder`,
  )
}

async function* within(
  limit: SizeLimit,
  file: OutgoingFile,
  chunks: AsyncIterable<Uint8Array>,
  signal?: AbortSignal,
): AsyncGenerator<Uint8Array> {
  let size = 0
  try {
    for await (const chunk of chunks) {
      signal?.throwIfAborted()
      if ((size += chunk.length) > limit.bytes) throw limit.refusal(file)
      yield chunk
    }
  } catch (error) {
    if (error instanceof XmsgError) throw error
    throw new XmsgError('bad_request', `cannot read ${file.name}: ${messageOf(error)}`, { cause: error })
  }
}

async function* gzipped(chunks: AsyncIterable<Uint8Array>): AsyncGenerator<Uint8Array> {
  const { createGzip } = await import('node:zlib')
  // Reading reports an error.
  yield* pipeline(
    Readable.from(chunks, { objectMode: false }),
    createGzip({ chunkSize: 256 * 1024 }),
    () => {},
  )
}

/** Reads a file only for what that finds of secrets. */
async function check(
  { secrets }: OutgoingFile,
  chunks: AsyncIterable<Uint8Array>,
  signal?: AbortSignal,
): Promise<void> {
  const iterator = chunks[Symbol.asyncIterator]()
  try {
    while (!(await iterator.next()).done && !secrets.isBinary) signal?.throwIfAborted()
  } finally {
    await iterator.return?.()
  }
}

/** One file on its way to a Ref. */
class Staging {
  private readonly name: string
  private readonly isGzipped: boolean

  /** Throws for a file that is known to be too large. */
  constructor(
    readonly file: OutgoingFile,
    readonly entry: number,
    private readonly limit: SizeLimit,
    private readonly options: StageOptions,
  ) {
    const { size = 0 } = file
    this.isGzipped = size > limit.bytes
    if (this.isGzipped && (!options.compress || size > MAX_GZIPPED_BYTES)) throw limit.refusal(file)
    this.name = normaliseName(normaliseName(file.name) + (this.isGzipped ? '.gz' : ''))
  }

  /** Reads it all without sending any, and throws for a secret. */
  refuseSecrets(): Promise<void> {
    const chunks = refusingSecrets(this.file)
    return check(
      this.file,
      this.isGzipped ? chunks : within(this.limit, this.file, chunks),
      this.options.signal,
    )
  }

  async stage(daemon: Daemon): Promise<StagedFile> {
    const { file, entry, isGzipped } = this
    const ref = await (file.sha256 && !isGzipped ? this.forward(file.sha256) : this.upload(daemon))
    const name = normaliseName(file.name)
    return {
      ref,
      entry,
      renamedFrom: name === file.name ? undefined : file.name,
      compressedFrom: isGzipped ? { name, size: file.size! } : undefined,
      leftOut: file.leftOut,
      secret: file.secrets.describe(ref.name),
      warning: file.warning,
    }
  }

  /** The daemon has the bytes already. They are read only to check them. */
  private async forward(sha256: string): Promise<Ref> {
    const { file, name } = this
    await check(file, file.chunks(), this.options.signal)
    return { name, size: file.size!, media_type: normaliseMediaType(file.mediaType), sha256 }
  }

  private upload(daemon: Daemon): Promise<Ref> {
    const { file, name, limit, isGzipped, options } = this
    const original = refusesSecrets(options.secrets) ? refusingSecrets(file) : file.chunks()
    const chunks = within(limit, file, isGzipped ? gzipped(original) : original, options.signal)
    const [size, mediaType] = isGzipped ? [] : [file.size, file.mediaType]
    const upload = (onProgress?: Upload['onProgress']): Promise<Ref> =>
      daemon.upload({ name, mediaType, size, chunks, onProgress })
    return options.watch ? options.watch(name, size, upload) : upload()
  }
}

/** All entries are opened and checked before the first upload, so that a refusal wastes none and leaves none staged. */
export async function stage(
  entries: readonly Entry[],
  daemon: Daemon,
  readable: () => Promise<ReadableFiles>,
  options: StageOptions,
): Promise<StagedFile[]> {
  const { signal, explain } = options
  const refuses = refusesSecrets(options.secrets)

  async function forEntry<Result>(index: number, work: () => Result | Promise<Result>): Promise<Result> {
    signal?.throwIfAborted()
    try {
      return await work()
    } catch (error) {
      signal?.throwIfAborted()
      throw explain?.(toXmsgError(error), index) ?? error
    }
  }

  const hasPaths = entries.some((entry) => 'path' in entry || 'project' in entry)
  const [limits, daemonPaths] = await Promise.all([daemon.limits(), hasPaths ? daemon.protectedPaths() : []])
  checkCount(entries.length, limits)
  const opened: { file: OutgoingFile; index: number }[] = []
  try {
    for (const [index, entry] of entries.entries()) {
      const files = await forEntry(index, () => openEntry(entry, { ...options, daemonPaths }, readable))
      opened.push(...files.map((file) => ({ file, index })))
    }
    const nodes = opened.some(({ file }) => (file.size ?? Infinity) > SMALL_BYTES)
      ? await daemon.nodeLimits()
      : []
    for (const each of [limits, ...nodes]) checkCount(opened.length, each)
    const limit = sizeLimitOf(limits, nodes)

    const all: Staging[] = []
    for (const { file, index } of opened)
      all.push(await forEntry(index, () => new Staging(file, index, limit, options)))
    // A stream can be checked only as it goes, so it goes before anything else is staged.
    const streams = refuses ? all.filter(({ file }) => file.isStream) : []
    const others = all.filter((staging) => !streams.includes(staging))
    for (const staging of refuses ? others : []) await forEntry(staging.entry, () => staging.refuseSecrets())

    const staged: StagedFile[] = []
    for (const staging of [...streams, ...others])
      staged[all.indexOf(staging)] = await forEntry(staging.entry, () => staging.stage(daemon))
    signal?.throwIfAborted()
    return staged
  } finally {
    await Promise.all(opened.map(({ file }) => file.close()))
  }
}
