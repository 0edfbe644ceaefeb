// The one way by which bytes enter the store: from a request's body, from chunks, or from another node.
import { setImmediate as nextTurn } from 'node:timers/promises'
import type { Storage } from '../storage.js'
import type { FileFacts } from '../store/stored-file.js'
import { Digest } from './digest.js'

export const BYTES_A_TRANSACTION = 2 ** 20
const MAX_LOOSE_PIECES = 256

/** Whose bytes they are. Both functions run inside a write, and refuse by throwing. */
interface Destination {
  /** The open blob that takes them, made if there is none yet. */
  blob(isSealing: boolean): number
  /** Whether the quotas have room for `more` bytes. With the last of them, `whole` says what the file is. */
  checkRoom(more: number, whole?: FileFacts): void
}

/** A file whose blob has become the store's one copy of its content. */
export interface SealedFile extends FileFacts {
  content: number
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
    // A sender can give a byte at a time, and each piece costs far more memory than a byte.
    if (++this.#loose < MAX_LOOSE_PIECES) return
    this.#pieces.push(Buffer.concat(this.#pieces.splice(-this.#loose)))
    this.#loose = 0
  }

  /** Removes and returns all but the last `keep` bytes, which must lie within the last piece. */
  take(keep = 0): Buffer[] {
    const taken = this.#pieces
    const last = taken.pop() ?? Buffer.alloc(0)
    taken.push(last.subarray(0, last.length - keep))
    this.#pieces = keep > 0 ? [last.subarray(last.length - keep)] : []
    this.size = keep
    this.#loose = 0
    return taken
  }
}

/** Writes one file into an open blob, hashes it on the way, and seals it. Its methods are called one at a time. */
export class BlobWriter {
  #digest = new Digest()
  #backlog = new Backlog()
  #written: number
  #blob: number | undefined

  constructor(
    private readonly storage: Storage,
    private readonly destination: Destination,
    written = 0,
  ) {
    this.#written = written
  }

  /** How many bytes are written, or about to be. */
  get received(): number {
    return this.#written + this.#backlog.size
  }

  /** The blob of the bytes that this writer has committed, if there are any. */
  get blob(): number | undefined {
    return this.#blob
  }

  /** Goes on from a blob of `size` bytes. After a restart or a failed write, they are read back for their hash. */
  async resume(blob: number | null, size: number, signal?: AbortSignal): Promise<void> {
    const { blobs } = this.storage.store
    this.#backlog = new Backlog()
    this.#written = size
    if (this.#digest.size === size) return
    this.#digest = new Digest()
    if (blob === null) return
    const unpin = blobs.pin(blob)
    try {
      for (const piece of blobs.pieces(blob, 0, size)) {
        this.#digest.update(piece)
        await nextTurn(undefined, { signal })
      }
    } finally {
      unpin()
    }
  }

  /** Writes a stream as it comes. What is left at its end, or once it has reached `size`, waits for `seal`. */
  async stream(pieces: AsyncIterable<Buffer> | Iterable<Buffer>, size?: number): Promise<void> {
    for await (const piece of pieces) {
      this.#digest.update(piece)
      this.#backlog.add(piece)
      if (this.#backlog.size < BYTES_A_TRANSACTION || this.received === size) continue
      // Only whole mebibytes are written, so that every row but a file's last is full.
      await this.flush(this.#backlog.size % BYTES_A_TRANSACTION)
    }
  }

  /** Writes what has arrived, but for its last `keep` bytes. It does not wait for the disk. */
  async flush(keep = 0): Promise<void> {
    const start = this.#written
    const length = this.#backlog.size - keep
    if (length === 0) return
    const pieces = this.#backlog.take(keep)
    this.#written += length
    this.#blob = await this.storage.host.writeBulk(() => this.#append(start, pieces, length))
  }

  /** Writes one chunk at `start`, and waits for the disk. `isNew` runs in that write; on false nothing is added. */
  async writeChunk(start: number, chunk: Buffer, isNew: () => boolean): Promise<void> {
    const blob = await this.storage.host.write(() =>
      isNew() ? this.#append(start, [chunk], chunk.length) : undefined,
    )
    if (blob === undefined) return
    if (start === 0) this.#digest = new Digest()
    if (start === this.#digest.size) this.#digest.update(chunk)
  }

  /** What is known of the bytes so far. */
  facts(): FileFacts {
    return this.#digest.summary()
  }

  /** Writes the rest and seals the blob. `record` runs in the same write, and names the content. */
  async seal<T>(facts: FileFacts, record: (file: SealedFile) => T): Promise<T> {
    const { host, store, collector } = this.storage
    const start = this.#written
    const rest = this.#backlog.take()
    this.#written = facts.size
    const { recorded, replaced } = await host.write(() => {
      const blob = this.#append(start, rest, facts.size - start, facts)
      const { content, replaced } = store.staging.seal(blob, facts)
      return { recorded: record({ ...facts, content }), replaced }
    })
    if (replaced) void collector.collect()
    return recorded
  }

  #append(start: number, pieces: Buffer[], length: number, whole?: FileFacts): number {
    const blob = this.destination.blob(whole !== undefined)
    this.destination.checkRoom(length, whole)
    if (length > 0) this.storage.store.blobs.append(blob, start, pieces)
    return blob
  }
}
