import { setImmediate as nextTurn } from 'node:timers/promises'
import { XmsgError } from '../../wire/errors.js'
import type { Storage } from '../context.js'
import { Digest } from '../writing/digest.js'
import { BYTES_A_TRANSACTION } from '../writing/intake.js'
import { checkStoreRoom } from '../writing/quotas.js'
import type { ArrivingFile } from '../store/arriving.js'
import { WrongBytes } from './origin.js'

/** The bytes of an arriving file that have come so far. They outlast a failed attempt, and a restart. */
export class PartialFile {
  /** How many bytes are stored, or about to be. */
  received: number
  /** The running hash of the stored bytes. After a restart or a failed write it is rebuilt from them. */
  #digest = new Digest()

  constructor(
    private readonly storage: Storage,
    readonly file: ArrivingFile,
  ) {
    this.received = file.stored
  }

  /** Takes the rest of the file from `source`, checks the hash, and only then makes the file readable. */
  async complete(source: (offset: number) => AsyncIterable<Buffer>, signal: AbortSignal): Promise<void> {
    try {
      await this.#catchUp(signal)
      await this.#seal(await this.#receive(source(this.received)))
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

  async #catchUp(signal: AbortSignal): Promise<void> {
    const { blobs } = this.storage.store
    const { partial, stored } = this.#current()
    this.received = stored
    if (this.#digest.size === stored) return
    this.#digest = new Digest()
    if (partial === null) return
    const unpin = blobs.pin(partial)
    try {
      for (const piece of blobs.pieces(partial, 0, stored)) {
        this.#digest.update(piece)
        await nextTurn(undefined, { signal })
      }
    } catch (error) {
      if (!(error instanceof XmsgError && error.code === 'integrity')) throw error
      await this.#discard()
    } finally {
      unpin()
    }
  }

  /** Stores all but the last bytes, which it returns: those are written together with the file's arrival. */
  async #receive(source: AsyncIterable<Buffer>): Promise<Buffer> {
    // Pieces are copied, not kept: a peer could send so many tiny ones that holding them would cost far more than their bytes.
    const batch = Buffer.allocUnsafeSlow(Math.min(BYTES_A_TRANSACTION, this.file.size - this.received))
    let filled = 0
    const store = async (): Promise<void> => {
      const bytes = batch.subarray(0, filled)
      filled = 0
      this.#digest.update(bytes)
      await this.storage.host.writeBulk(() => this.#append(bytes))
    }
    try {
      for await (const piece of source) {
        for (let taken = 0; taken < piece.length;) {
          const copied = piece.copy(batch, filled, taken)
          taken += copied
          filled += copied
          this.received += copied
          if (filled === batch.length && this.received < this.file.size) await store()
        }
      }
    } catch (error) {
      if (!(error instanceof WrongBytes) && filled > 0 && this.received < this.file.size) await store()
      throw error
    }
    return batch.subarray(0, filled)
  }

  /** Inside a write. */
  #append(bytes: Buffer): number {
    const { blobs, arriving } = this.storage.store
    const file = this.#current()
    checkStoreRoom(this.storage, bytes.length)
    const blob = file.partial ?? blobs.create(`peer:${file.node}`)
    if (file.partial === null) arriving.setPartial(file, blob)
    blobs.append(blob, file.stored, [bytes])
    return blob
  }

  async #seal(last: Buffer): Promise<void> {
    const { host, store, collector } = this.storage
    this.#digest.update(last)
    const facts = this.#digest.summary()
    if (facts.sha256 !== this.file.sha256)
      throw new WrongBytes(this.file, 'bytes that do not match its SHA-256')
    const replaced = await host.write(() => {
      const sealed = store.staging.seal(this.#append(last), facts)
      store.arriving.arrive(this.#current(), sealed.content)
      return sealed.replaced
    })
    if (replaced) void collector.collect()
  }

  async #discard(): Promise<void> {
    const { host, store, collector } = this.storage
    this.received = 0
    this.#digest = new Digest()
    await host.writeBulk(() => store.arriving.setPartial(this.#current(), null))
    void collector.collect()
  }
}
