// Takes in a file that arrives in one request: inline, streamed over HTTP, or from a path.
import type { Principal } from '../../contract.js'
import { XmsgError } from '../../wire/errors.js'
import { normaliseMediaType } from '../../wire/media-types.js'
import { normaliseName } from '../../wire/names.js'
import type { Ref } from '../../wire/types.js'
import { heldFile } from '../reading/access.js'
import type { Context } from '../context.js'
import { Digest, type FileFacts } from './digest.js'
import { checkRoom, checkSize, lackOfRoom } from './quotas.js'
import { accountOf } from '../store/staging.js'
import { refOf } from '../store/stored-file.js'

export const BYTES_A_TRANSACTION = 2 ** 20
const MAX_LOOSE_PIECES = 256

export type NameAndType = Pick<Ref, 'name' | 'media_type'>

export function namingOf(given: { name: string; media_type?: string }): NameAndType {
  return { name: normaliseName(given.name), media_type: normaliseMediaType(given.media_type) }
}

export function hashMismatch(actual: string): XmsgError {
  return new XmsgError(
    'integrity',
    `the bytes received have the SHA-256 ${actual}, not the one given; upload them again`,
  )
}

/** Inside a write: turns a complete blob into a file that `caller` has staged. */
export function stageBlob(
  { host, store }: Context,
  caller: Principal,
  blob: number,
  file: NameAndType & FileFacts,
): { ref: Ref; content: number; replaced: boolean } {
  const sealed = store.staging.seal(blob, file)
  store.staging.stage(
    caller,
    { ...file, content: sealed.content },
    host.now() + host.limits.idempotencyTtlSeconds,
  )
  return { ...sealed, ref: refOf(file) }
}

export interface Incoming extends NameAndType {
  bytes: AsyncIterable<Buffer> | Iterable<Buffer>
  /** The size that the caller declared. It only lets a refusal come sooner: bytes are counted as they arrive. */
  size?: number
  sha256?: string
}

/** Bytes that have arrived and are not written yet. */
class Backlog {
  size = 0
  #pieces: Buffer[] = []
  /** How many pieces have been added since the last were joined. */
  #loose = 0

  add(piece: Buffer): void {
    this.#pieces.push(piece)
    this.size += piece.length
    // A caller can send a byte at a time, and each piece costs far more memory than a byte.
    if (++this.#loose < MAX_LOOSE_PIECES) return
    this.#pieces.push(Buffer.concat(this.#pieces.splice(-this.#loose)))
    this.#loose = 0
  }

  /** Removes and returns all but the last `keep` bytes, which must lie within the last piece. */
  take(keep = 0): Buffer[] {
    const taken = this.#pieces
    const last = taken.pop() ?? Buffer.alloc(0)
    taken.push(last.subarray(0, last.length - keep))
    this.#pieces = [last.subarray(last.length - keep)]
    this.size = keep
    this.#loose = 0
    return taken
  }
}

/** Stores a file as it arrives, and stages it. No Ref exists until every byte is on disk. */
export async function takeIn(context: Context, caller: Principal, incoming: Incoming): Promise<Ref> {
  const { host, store, collector } = context
  const { name, media_type, size = 0 } = incoming
  // The caller may be uploading a file that it has already staged, which in the end costs no more quota. That is
  // known only once the hash is, so until then the upload may pass a quota by the size of the caller's largest file.
  let largest: number | undefined
  const allowance = (): number => (largest ??= store.staging.largest(caller))
  checkSize(context, size)
  if (size >= BYTES_A_TRANSACTION) checkRoom(context, caller, size, allowance)

  const digest = new Digest()
  const backlog = new Backlog()
  // Set once some bytes are committed. The pin keeps the collector from taking them for an abandoned upload.
  let open: { blob: number; unpin: () => void } | undefined
  let written = 0
  const append = (pieces: Buffer[]): number => {
    const blob = open?.blob ?? store.blobs.create(accountOf(caller))
    store.blobs.append(blob, written, pieces)
    return blob
  }

  let leavesGarbage = false
  try {
    for await (const piece of incoming.bytes) {
      checkSize(context, digest.size + piece.length)
      digest.update(piece)
      backlog.add(piece)
      if (backlog.size < BYTES_A_TRANSACTION) continue
      // Only whole mebibytes are written, so that every row but a file's last is full.
      const pieces = backlog.take(backlog.size % BYTES_A_TRANSACTION)
      const blob = await host.writeBulk(() => {
        checkRoom(context, caller, BYTES_A_TRANSACTION, allowance)
        return append(pieces)
      })
      open ??= { blob, unpin: store.blobs.pin(blob) }
      leavesGarbage = true
      written = digest.size - backlog.size
    }

    const summary = digest.summary()
    if (incoming.sha256 !== undefined && incoming.sha256 !== summary.sha256)
      throw hashMismatch(summary.sha256)
    const rest = backlog.take()
    const { ref, replaced } = await host.write(() => {
      const blob = append(rest)
      // Bytes that are new to the caller must fit as a copy of their own, even if the store has them for someone
      // else. Otherwise a nearly full store would tell which files it holds.
      const lack = lackOfRoom(context, caller)
      if (lack && !heldFile(context, caller, summary.sha256)) throw lack
      const staged = stageBlob(context, caller, blob, { name, media_type, ...summary })
      if (lack) checkRoom(context, caller)
      return staged
    })
    leavesGarbage = replaced
    return ref
  } finally {
    open?.unpin()
    if (leavesGarbage) void collector.collect()
  }
}
