// Takes in a file that arrives in one request: inline, streamed over HTTP, or from a path.
import type { Principal } from '../../contract.js'
import { XmsgError } from '../../wire/errors.js'
import { normaliseMediaType } from '../../wire/media-types.js'
import { normaliseName } from '../../wire/names.js'
import type { Ref } from '../../wire/types.js'
import { heldFile } from '../reading/access.js'
import type { Context } from '../context.js'
import { BlobWriter, BYTES_A_TRANSACTION, type SealedFile } from './blob-writer.js'
import { checkRoom, checkSize, checkStagedFiles, lackOfRoom, StoreFull } from './quotas.js'
import { accountOf } from '../store/staging.js'
import { type FileFacts, refOf } from '../store/stored-file.js'

export type NameAndType = Pick<Ref, 'name' | 'media_type'>

export function namingOf(given: { name: string; media_type?: string }): NameAndType {
  return { name: normaliseName(given.name), media_type: normaliseMediaType(given.media_type) }
}

/** What a writer has received, if it has the hash that the caller gave. */
export function checkedFacts(writer: BlobWriter, sha256: string | undefined): FileFacts {
  const facts = writer.facts()
  if (sha256 === undefined || sha256 === facts.sha256) return facts
  throw new XmsgError(
    'integrity',
    `the bytes received have the SHA-256 ${facts.sha256}, not the one given; upload them again`,
  )
}

/** Inside a write: lets `caller` attach the file. */
export function stage(context: Context, caller: Principal, file: NameAndType & SealedFile): Ref {
  const { host, store } = context
  store.staging.stage(caller, file, host.now() + host.limits.idempotencyTtlSeconds)
  checkStagedFiles(context, caller)
  return refOf(file)
}

interface Incoming extends NameAndType {
  bytes: AsyncIterable<Buffer> | Iterable<Buffer>
  /** The size that the caller declared. It only lets a refusal come sooner: bytes are counted as they arrive. */
  size?: number
  sha256?: string
}

async function* withinSizeLimit(context: Context, pieces: Incoming['bytes']): AsyncGenerator<Buffer> {
  let size = 0
  for await (const piece of pieces) {
    checkSize(context, (size += piece.length))
    yield piece
  }
}

/** Stores a file as it arrives, and stages it. No Ref exists until every byte is on disk. */
export async function takeIn(context: Context, caller: Principal, incoming: Incoming): Promise<Ref> {
  const { store, collector } = context
  const { name, media_type, size = 0 } = incoming
  // The caller may be uploading a file that it has already staged, which in the end costs no more quota. That is
  // known only once the hash is, so until then the upload may pass a quota by the size of the caller's largest file.
  let largest: number | undefined
  const allowance = (): number => (largest ??= store.staging.largest(caller))
  checkSize(context, size)
  if (size >= BYTES_A_TRANSACTION) checkRoom(context, caller, size, allowance)

  const unpins: (() => void)[] = []
  let lack: XmsgError | undefined
  const writer: BlobWriter = new BlobWriter(context, {
    blob() {
      if (writer.blob !== undefined) return writer.blob
      const blob = store.blobs.create(accountOf(caller))
      // No record names this blob, so only the pin keeps the collector from it. That may run before the write resolves.
      unpins.push(store.blobs.pin(blob))
      return blob
    },
    checkRoom(more, whole) {
      if (!whole) return checkRoom(context, caller, more, allowance)
      // Bytes that are new to the caller must fit as a copy of their own, even if the store has them for someone
      // else. Otherwise a nearly full store would tell which files it holds.
      lack = lackOfRoom(context, caller, more)
      if (lack && !heldFile(context, caller, whole.sha256)) throw lack
    },
  })

  try {
    await writer.stream(withinSizeLimit(context, incoming.bytes))
    return await writer.seal(checkedFacts(writer, incoming.sha256), (sealed) => {
      const ref = stage(context, caller, { name, media_type, ...sealed })
      if (lack) checkRoom(context, caller)
      return ref
    })
  } catch (error) {
    // What was written goes again, so the next attempt needs room for all of it.
    if (error instanceof StoreFull) context.shortage.bytes = Math.max(size, writer.received)
    // The collection begins in a later turn, when the pin is gone.
    if (writer.blob !== undefined) void collector.collect()
    throw error
  } finally {
    for (const unpin of unpins) unpin()
  }
}
