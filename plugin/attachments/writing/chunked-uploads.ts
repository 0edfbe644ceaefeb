import pLimit, { type LimitFunction } from 'p-limit'
import type { Principal } from '../../contract.js'
import { XmsgError } from '../../wire/errors.js'
import { checkKey } from '../../wire/validate.js'
import type { Ref } from '../../wire/types.js'
import type { Context } from '../context.js'
import { BlobWriter } from './blob-writer.js'
import { checkedFacts, type NameAndType, stage } from './intake.js'
import { checkRoom, checkSize } from './quotas.js'
import { accountOf } from '../store/staging.js'
import type { OpenUpload, UploadName } from '../store/uploads.js'

function unknownUpload(): XmsgError {
  return new XmsgError('not_found', 'no upload is open under this id: it is unknown, finished or expired')
}

function keyOf({ principal, upload }: UploadName): string {
  return `${principal}\n${upload}`
}

/** What is remembered of an upload between its requests. */
interface Upload {
  name: UploadName
  /** It has the running hash, so a finalise need not read the bytes back, except after a restart. */
  writer: BlobWriter
  /** Requests on one upload run one at a time. */
  inTurn: LimitFunction
  requests: number
}

/** Chunked uploads. The database holds all that matters, so they go on after a restart. */
export class ChunkedUploads {
  readonly #uploads = new Map<string, Upload>()

  constructor(private readonly context: Context) {}

  /** Returns the size held. */
  append(caller: Principal, upload: string, offset: number, data: Buffer): Promise<number> {
    return this.#inTurn(caller, upload, async ({ name, writer }) => {
      let size = 0
      await writer.writeChunk(offset, data, () => {
        const held = this.#sizeBefore(name, offset, data)
        size = Math.max(held, offset + data.length)
        return held === offset
      })
      return size
    })
  }

  finalise(caller: Principal, upload: string, naming: NameAndType, sha256: string | undefined): Promise<Ref> {
    const { host, store } = this.context
    return this.#inTurn(caller, upload, async ({ name, writer }) => {
      const open = store.uploads.find(name, host.now())
      if (!open) return this.#finalisedBefore(name, naming, sha256)
      try {
        await writer.resume(open.blob, open.size)
        return await writer.seal(checkedFacts(writer, sha256), (sealed) => {
          const ref = stage(this.context, caller, { ...naming, ...sealed })
          store.uploads.finalise(name, sealed.content, ref)
          return ref
        })
      } catch (error) {
        if (error instanceof XmsgError && error.code === 'integrity') await this.#discard(name)
        throw error
      }
    })
  }

  status(caller: Principal, upload: string): Promise<number> {
    return this.#inTurn(caller, upload, ({ name }) => this.context.host.write(() => this.#open(name).size))
  }

  abort(caller: Principal, upload: string): Promise<void> {
    return this.#inTurn(caller, upload, ({ name }) => {
      this.#open(name)
      return this.#discard(name)
    })
  }

  /** Drops what is remembered of uploads that have expired. */
  forgetExpired(): void {
    for (const upload of this.#uploads.values()) this.#forgetIfOver(upload)
  }

  #forgetIfOver({ name, requests }: Upload): void {
    const { host, store } = this.context
    if (requests === 0 && !store.uploads.find(name, host.now())) this.#uploads.delete(keyOf(name))
  }

  async #inTurn<T>(caller: Principal, id: string, work: (upload: Upload) => Promise<T>): Promise<T> {
    checkKey('upload', id)
    const name = { principal: caller.id, upload: id }
    const upload = this.#uploads.get(keyOf(name)) ?? {
      name,
      writer: this.#writerFor(caller, name),
      inTurn: pLimit(1),
      requests: 0,
    }
    this.#uploads.set(keyOf(name), upload)
    upload.requests++
    try {
      return await upload.inTurn(work, upload)
    } finally {
      upload.requests--
      this.#forgetIfOver(upload)
    }
  }

  #writerFor(caller: Principal, name: UploadName): BlobWriter {
    const { context } = this
    const { host, store } = context
    return new BlobWriter(context, {
      blob: (isSealing) => {
        if (isSealing) return this.#open(name).blob
        const blob = store.uploads.find(name, host.now())?.blob ?? this.#begin(caller, name)
        store.uploads.save(name, blob, host.now() + host.limits.idempotencyTtlSeconds)
        return blob
      },
      checkRoom(more) {
        if (more > 0) checkRoom(context, caller, more)
      },
    })
  }

  #open(name: UploadName): OpenUpload {
    const open = this.context.store.uploads.find(name, this.context.host.now())
    if (!open) throw unknownUpload()
    return open
  }

  /** The size held, if the chunk is the next one or repeats an earlier one. */
  #sizeBefore(name: UploadName, offset: number, data: Buffer): number {
    const { host, store } = this.context
    checkSize(this.context, data.length)
    const open = store.uploads.find(name, host.now())
    const size = open?.size ?? 0
    if (open && offset < size) {
      const sameLength = store.blobs.chunkLength(open.blob, offset) === data.length
      if (sameLength && store.blobs.read(open.blob, offset, offset + data.length).equals(data)) return size
      throw new XmsgError(
        'conflict',
        `this chunk differs from what is held at offset ${offset}; size=${size}`,
      )
    }
    if (offset !== size)
      throw new XmsgError('conflict', `the next chunk must start where the last one ended; size=${size}`)
    checkSize(this.context, size + data.length)
    return size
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
    await host.write(() => store.uploads.remove(name), { makesRoom: true })
    void collector.collect()
  }
}
