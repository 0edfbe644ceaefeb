import { XmsgError } from '../../wire/errors.js'
import type { Storage } from '../storage.js'
import type { ArrivingFile } from '../store/arriving.js'
import { BlobWriter } from '../writing/blob-writer.js'
import { checkStoreRoom } from '../writing/quotas.js'
import { WrongBytes } from './origin.js'

/** The bytes of an arriving file that have come so far. They outlast a failed attempt, and a restart. */
export class PartialFile {
  readonly #writer: BlobWriter

  constructor(
    private readonly storage: Storage,
    readonly file: ArrivingFile,
  ) {
    const destination = {
      blob: () => this.#blob(),
      checkRoom: (more: number) => checkStoreRoom(storage, more),
    }
    this.#writer = new BlobWriter(storage, destination, file.stored)
  }

  /** How many bytes are stored, or about to be. */
  get received(): number {
    return this.#writer.received
  }

  /** Takes the rest of the file from `source`, checks the hash, and only then makes the file readable. */
  async complete(source: (offset: number) => AsyncIterable<Buffer>, signal: AbortSignal): Promise<void> {
    await this.#resume(signal)
    try {
      await this.#writer.stream(this.#flushedOnFailure(source(this.received)), this.file.size)
      const facts = this.#writer.facts()
      if (facts.sha256 !== this.file.sha256)
        throw new WrongBytes(this.file, 'bytes that do not match its SHA-256')
      await this.#writer.seal(facts, ({ content }) =>
        this.storage.store.arriving.arrive(this.#current(), content),
      )
    } catch (error) {
      if (error instanceof WrongBytes) await this.#discard()
      throw error
    }
  }

  /** The file's row as it now stands. */
  #current(): ArrivingFile {
    const current = this.storage.store.arriving.at(this.file.item, this.file.position)
    // Once an item has expired, a peer may use its id for another.
    if (current?.expires_at !== this.file.expires_at)
      throw new XmsgError('gone', 'the file was revoked or expired while it was being fetched')
    return current
  }

  #blob(): number {
    const { blobs, arriving } = this.storage.store
    const file = this.#current()
    if (file.partial !== null) return file.partial
    const blob = blobs.create(`peer:${file.node}`)
    arriving.setPartial(file, blob)
    return blob
  }

  async #resume(signal: AbortSignal): Promise<void> {
    const { partial, stored } = this.#current()
    try {
      await this.#writer.resume(partial, stored, signal)
    } catch (error) {
      if (!(error instanceof XmsgError && error.code === 'integrity')) throw error
      await this.#discard()
    }
  }

  /** What came before the source failed is kept for the next attempt. The last byte is only stored with the seal. */
  async *#flushedOnFailure(source: AsyncIterable<Buffer>): AsyncGenerator<Buffer> {
    try {
      yield* source
    } catch (error) {
      if (!(error instanceof WrongBytes) && this.received < this.file.size) await this.#writer.flush()
      throw error
    }
  }

  async #discard(): Promise<void> {
    const { host, store, collector } = this.storage
    await this.#writer.resume(null, 0)
    await host.writeBulk(() => store.arriving.setPartial(this.#current(), null))
    void collector.collect()
  }
}
