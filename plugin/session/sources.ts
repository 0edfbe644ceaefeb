// The two places that bytes come from, behind one interface: the session's folder and the caller's messages.
import { createHash } from 'node:crypto'
import { stat } from 'node:fs/promises'
import type { FileAddress } from '../client/types.js'
import { fileBytes } from '../views/bytes.js'
import type { Bytes } from '../views/tree.js'
import { checkCount, checkText } from '../wire/arguments.js'
import { ifMissing, systemCode, toXmsgError, XmsgError } from '../wire/errors.js'
import { hashOf } from '../wire/hash.js'
import { bytesToRead } from '../wire/paging.js'
import { MAX_CHARACTER_BYTES } from '../wire/utf8.js'
import { parseId, parseNaming } from './arguments.js'
import type { SessionFolder } from './folder.js'
import type { FileLocator, FileRecord, SessionOptions } from './types.js'

type Client = NonNullable<SessionOptions['client']>

/** The look-up of a message's file brings this much of it, which is enough to tell its format. */
const FIRST_BYTES = 4200
const MAX_REMEMBERED_PLACES = 1000

export interface Source extends Bytes {
  record: FileRecord
  /** True for a message's file, which the daemon holds. */
  received: boolean
  /** Where a session's file lies. */
  path?: string
  /** Without `start`, it fails with `integrity`, instead of ending, when the bytes do not match the id. */
  chunks(start?: number): AsyncIterable<Uint8Array>
  /** Checks a session's file against its id. The daemon checks a message's file as it serves it. */
  checkOwnCopy(): Promise<void>
}

function storedSource(path: string, record: FileRecord): Source {
  const { id, name, size } = record
  const bytes = fileBytes(path, size)
  const damaged = (): XmsgError =>
    new XmsgError('integrity', `the session's copy of "${name}" is damaged; add the file again`)

  async function checkSize(): Promise<void> {
    const stats = await stat(path).catch(ifMissing)
    if (!stats) throw new XmsgError('not_found', `"${name}" was removed from the session`)
    if (stats.size !== size) throw damaged()
  }

  return {
    record,
    size,
    received: false,
    path,
    slice: (offset, length) => checkSize().then(() => bytes.slice(offset, length)),
    async *chunks(start) {
      await checkSize()
      if (start !== undefined) {
        yield* bytes.chunks(start)
        return
      }
      const hash = createHash('sha256')
      for await (const chunk of bytes.chunks()) {
        hash.update(chunk)
        yield chunk
      }
      if (hash.digest('hex') !== id) throw damaged()
    },
    async checkOwnCopy() {
      await checkSize()
      if ((await hashOf(bytes.chunks())) !== id) throw damaged()
    },
  }
}

async function receivedSource(client: Client, address: FileAddress): Promise<Source> {
  const first = await client.readAttachment({ ...address, length: FIRST_BYTES })
  const firstBytes = Buffer.from(first.data, first.encoding)
  const { sha256, size, name, media_type } = first.attachment
  const { mediaType, ...named } = parseNaming(name, media_type)

  /** At most `length` bytes. The daemon gives UTF-8 in whole characters, so a range may have to start earlier. */
  async function bytesAt(offset: number, length: number): Promise<Buffer> {
    if (offset < firstBytes.length) return firstBytes.subarray(offset, offset + length)
    for (let back = 0; ; back++) {
      try {
        const range = await client.readAttachment({
          ...address,
          offset: offset - back,
          length: bytesToRead(back + length),
        })
        return Buffer.from(range.data, range.encoding).subarray(back, back + length)
      } catch (error) {
        const mayBeInside = back < Math.min(offset, MAX_CHARACTER_BYTES - 1)
        if (!mayBeInside || systemCode(error) !== 'bad_request') throw error
      }
    }
  }

  return {
    record: { id: parseId(sha256), ...named, size, mediaType, createdAt: Math.floor(Date.now() / 1000) },
    size,
    received: true,
    async slice(offset, length) {
      const end = Math.min(offset + length, size)
      const parts: Buffer[] = []
      // One answer holds at most the daemon's max-body, which may be less than a page.
      for (let at = offset; at < end;) {
        const part = await bytesAt(at, end - at)
        if (part.length === 0) throw new XmsgError('integrity', `the daemon holds only part of "${name}"`)
        parts.push(part)
        at += part.length
      }
      return Buffer.concat(parts)
    },
    async *chunks(start) {
      if (start !== undefined && start < firstBytes.length) yield firstBytes.subarray(start)
      const rest = start === undefined ? 0 : Math.max(start, firstBytes.length)
      if (start === undefined || rest < size)
        yield* (await client.download({ ...address, start: rest })).body as AsyncIterable<Buffer>
    },
    checkOwnCopy: () => Promise.resolve(),
  }
}

export class Sources {
  /** Which file was at a place in a message, for when that place no longer answers. */
  private readonly idsByPlace = new Map<string, string>()

  /** `onEnded` hears of a file that turns out to have expired, or to be removed or revoked. */
  constructor(
    private readonly folders: SessionFolder[],
    private readonly client: Client | undefined,
    private readonly onEnded: (id: string) => Promise<void>,
  ) {}

  find(file: FileLocator): Promise<Source> {
    return typeof file === 'object' && file !== null ? this.atPlace(file) : this.byId(parseId(file))
  }

  private async atPlace({ messageId, index }: Exclude<FileLocator, string>): Promise<Source> {
    const address = { messageId: checkText('messageId', messageId), index: checkCount('index', index) }
    if (!this.client) {
      throw new XmsgError('unavailable', "a message's files need a session that was opened with a client")
    }
    const place = `${index} ${messageId}`
    const source = await receivedSource(this.client, address).catch((error: unknown) =>
      this.fail(error, this.idsByPlace.get(place)),
    )
    this.idsByPlace.set(place, source.record.id)
    if (this.idsByPlace.size > MAX_REMEMBERED_PLACES)
      this.idsByPlace.delete(this.idsByPlace.keys().next().value!)
    return source
  }

  /** An id is looked up in the session's folders, then among the files of the caller's messages. */
  private async byId(id: string): Promise<Source> {
    for (const folder of this.folders) {
      const record = await folder.find(id)
      if (record) return storedSource(folder.bytesPath(id), record)
    }
    const absent = `this session has no file ${id}`
    if (!this.client) return this.fail(new XmsgError('not_found', absent), id)
    return receivedSource(this.client, { sha256: id }).catch((error: unknown) => {
      const { code, detail } = toXmsgError(error)
      const whole =
        code === 'not_found'
          ? `${absent}, and no message of yours carries it`
          : `${detail} (${absent} of its own)`
      return this.fail(new XmsgError(code, whole, { cause: error }), id)
    })
  }

  private async fail(error: unknown, id?: string): Promise<never> {
    if (id !== undefined && ['gone', 'not_found'].includes(toXmsgError(error).code)) await this.onEnded(id)
    throw error
  }
}
