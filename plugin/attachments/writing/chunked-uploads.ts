import { setImmediate as nextTurn } from 'node:timers/promises'
import type { Principal } from '../../contract.js'
import { XmsgError } from '../../wire/errors.js'
import { checkKey } from '../../wire/validate.js'
import type { Ref } from '../../wire/types.js'
import type { Context } from '../context.js'
import { Digest } from './digest.js'
import { hashMismatch, type NameAndType, stageBlob } from './intake.js'
import { checkRoom, checkSize } from './quotas.js'
import { accountOf } from '../store/staging.js'
import type { OpenUpload, UploadName } from '../store/uploads.js'

function unknownUpload(): XmsgError {
  return new XmsgError('not_found', 'no upload is open under this id: it is unknown, finished or expired')
}

function keyOf({ principal, upload }: UploadName): string {
  return `${principal}\n${upload}`
}

/** Chunked uploads. The database holds all that matters, so they go on after a restart. */
export class ChunkedUploads {
  /** The running hash of each upload. With it a finalise need not read the bytes back, except after a restart. */
  readonly #digests = new Map<string, { name: UploadName; digest: Digest }>()
  /** The last request on each upload. Requests on one upload run in turn, so the next waits for this one. */
  readonly #turns = new Map<string, Promise<unknown>>()

  constructor(private readonly context: Context) {}

  /** Returns the size held. */
  append(caller: Principal, upload: string, offset: number, data: Buffer): Promise<number> {
    return this.#inTurn(caller, upload, async (name) => {
      const { size, added } = await this.context.host.write(() => this.#append(caller, name, offset, data))
      if (added && offset === 0) this.#digests.set(keyOf(name), { name, digest: new Digest() })
      const digest = this.#digests.get(keyOf(name))?.digest
      if (added && digest?.size === offset) digest.update(data)
      return size
    })
  }

  finalise(caller: Principal, upload: string, naming: NameAndType, sha256: string | undefined): Promise<Ref> {
    const { host, store, collector } = this.context
    return this.#inTurn(caller, upload, async (name) => {
      const open = store.uploads.find(name, host.now())
      if (!open) return this.#finalisedBefore(name, naming, sha256)
      try {
        const summary = (await this.#digestOf(name, open)).summary()
        if (sha256 !== undefined && sha256 !== summary.sha256) throw hashMismatch(summary.sha256)
        const { ref, replaced } = await host.write(() => {
          const staged = stageBlob(this.context, caller, this.#open(name).blob, { ...naming, ...summary })
          store.uploads.finalise(name, staged.content, staged.ref)
          return staged
        })
        this.#digests.delete(keyOf(name))
        if (replaced) void collector.collect()
        return ref
      } catch (error) {
        if (error instanceof XmsgError && error.code === 'integrity') await this.#discard(name)
        throw error
      }
    })
  }

  status(caller: Principal, upload: string): Promise<number> {
    return this.#inTurn(caller, upload, (name) => this.context.host.write(() => this.#open(name).size))
  }

  abort(caller: Principal, upload: string): Promise<void> {
    return this.#inTurn(caller, upload, (name) => {
      this.#open(name)
      return this.#discard(name)
    })
  }

  /** Drops what is remembered of uploads that have expired. */
  forgetExpired(): void {
    const { host, store } = this.context
    for (const [key, { name }] of this.#digests)
      if (!store.uploads.find(name, host.now())) this.#digests.delete(key)
  }

  #inTurn<T>(caller: Principal, upload: string, work: (name: UploadName) => Promise<T>): Promise<T> {
    checkKey('upload', upload)
    const name = { principal: caller.id, upload }
    const key = keyOf(name)
    const result = (this.#turns.get(key) ?? Promise.resolve()).then(() => work(name))
    const turn = result
      .catch(() => undefined)
      .then(() => {
        if (this.#turns.get(key) === turn) this.#turns.delete(key)
      })
    this.#turns.set(key, turn)
    return result
  }

  #open(name: UploadName): OpenUpload {
    const open = this.context.store.uploads.find(name, this.context.host.now())
    if (!open) throw unknownUpload()
    return open
  }

  #append(
    caller: Principal,
    name: UploadName,
    offset: number,
    data: Buffer,
  ): { size: number; added: boolean } {
    const { host, store } = this.context
    checkSize(this.context, data.length)
    const open = store.uploads.find(name, host.now())
    const size = open?.size ?? 0
    if (open && offset < size) {
      const sameLength = store.blobs.chunkLength(open.blob, offset) === data.length
      if (sameLength && store.blobs.read(open.blob, offset, offset + data.length).equals(data))
        return { size, added: false }
      throw new XmsgError(
        'conflict',
        `this chunk differs from what is held at offset ${offset}; size=${size}`,
      )
    }
    if (offset !== size)
      throw new XmsgError('conflict', `the next chunk must start where the last one ended; size=${size}`)
    checkSize(this.context, size + data.length)
    const blob = open?.blob ?? this.#begin(caller, name)
    checkRoom(this.context, caller, data.length)
    store.blobs.append(blob, size, [data])
    store.uploads.save(name, blob, host.now() + host.limits.idempotencyTtlSeconds)
    return { size: size + data.length, added: true }
  }

  #begin(caller: Principal, name: UploadName): number {
    const { host, store, settings } = this.context
    if (store.uploads.count(caller.id, host.now()) >= settings.maxOpenUploads) {
      throw new XmsgError(
        'storage_full',
        `--max-open-uploads (${settings.maxOpenUploads}) are open; finalise or abort one`,
      )
    }
    store.uploads.remove(name)
    return store.blobs.create(accountOf(caller))
  }

  async #digestOf(name: UploadName, { blob, size }: OpenUpload): Promise<Digest> {
    const { blobs } = this.context.store
    const digest = this.#digests.get(keyOf(name))?.digest ?? new Digest()
    const unpin = blobs.pin(blob)
    try {
      for (const piece of blobs.pieces(blob, digest.size, size)) {
        digest.update(piece)
        await nextTurn()
      }
    } finally {
      unpin()
    }
    return digest
  }

  async #finalisedBefore(name: UploadName, naming: NameAndType, sha256: string | undefined): Promise<Ref> {
    const { host, store } = this.context
    const ref = await host.write(() => store.uploads.finalised(name, host.now()))
    const same =
      ref?.name === naming.name &&
      ref.media_type === naming.media_type &&
      (sha256 ?? ref.sha256) === ref.sha256
    if (!same) throw unknownUpload()
    return ref
  }

  async #discard(name: UploadName): Promise<void> {
    const { host, store, collector } = this.context
    await host.write(() => store.uploads.remove(name))
    this.#digests.delete(keyOf(name))
    void collector.collect()
  }
}
