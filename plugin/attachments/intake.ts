import type { Principal } from '../contract.js'
import { XmsgError } from '../wire/errors.js'
import { normaliseMediaType } from '../wire/media-types.js'
import { normaliseName } from '../wire/names.js'
import type { Ref } from '../wire/types.js'
import type { Context } from './context.js'
import { Digest, type FileFacts } from './digest.js'
import { checkRoom, checkSize } from './quotas.js'
import { accountOf } from './store/staging.js'
import { refOf } from './store/stored-file.js'

const BYTES_A_TRANSACTION = 2 ** 20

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
  /** As declared. It only lets a refusal come sooner: the bytes are counted as they arrive. */
  size?: number
  sha256?: string
}

/** Stores a file as it arrives, and stages it. No Ref exists until every byte is on disk. */
export async function takeIn(context: Context, caller: Principal, incoming: Incoming): Promise<Ref> {
  const { host, store, collector } = context
  const { name, media_type, size = 0 } = incoming
  // Until its hash is known, this may be a file that the caller has staged before, which would cost nothing more.
  let largest: number | undefined
  const allowance = (): number => (largest ??= store.staging.largest(caller))
  checkSize(context, size)
  if (size >= BYTES_A_TRANSACTION) checkRoom(context, caller, size, allowance)

  const digest = new Digest()
  let open: { blob: number; unpin: () => void } | undefined
  let written = 0
  let pieces: Buffer[] = []
  const writePieces = (): number => {
    const blob = open?.blob ?? store.blobs.create(accountOf(caller))
    store.blobs.append(blob, written, pieces)
    return blob
  }

  let leavesGarbage = false
  try {
    for await (const piece of incoming.bytes) {
      checkSize(context, digest.size + piece.length)
      digest.update(piece)
      pieces.push(piece)
      const over = digest.size - written - BYTES_A_TRANSACTION
      if (over < 0) continue
      // What would make a short row waits for the next transaction.
      const cut = piece.length - (over % BYTES_A_TRANSACTION)
      pieces[pieces.length - 1] = piece.subarray(0, cut)
      const blob = await host.writeBulk(() => {
        checkRoom(context, caller, BYTES_A_TRANSACTION, allowance)
        return writePieces()
      })
      open ??= { blob, unpin: store.blobs.pin(blob) }
      leavesGarbage = true
      pieces = [piece.subarray(cut)]
      written = digest.size - (piece.length - cut)
    }

    const summary = digest.summary()
    if (incoming.sha256 !== undefined && incoming.sha256 !== summary.sha256)
      throw hashMismatch(summary.sha256)
    const { ref, replaced } = await host.write(() => {
      const staged = stageBlob(context, caller, writePieces(), { name, media_type, ...summary })
      checkRoom(context, caller)
      return staged
    })
    leavesGarbage = replaced
    return ref
  } finally {
    open?.unpin()
    if (leavesGarbage) void collector.collect()
  }
}
