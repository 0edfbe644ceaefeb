// The files of the caller's messages, which the daemon holds.
import { systemCode } from '../utilities/thrown.js'
import { XmsgError } from '../wire/errors.js'
import { bytesToRead, readFromAnyByte } from '../wire/paging.js'
import { parseId } from './arguments.js'
import { parseNaming } from './naming.js'
import type { Source } from './source.js'
import type { FileAddress, SessionClient as Client } from './types.js'

/** The look-up of a message's file brings this much of it, which is enough to tell its format. */
const FIRST_BYTES = 4200
const MAX_REMEMBERED = 10_000
/** A daemon that answered every index would otherwise be asked for ever. */
const MAX_FILES_OF_MESSAGE = 1000
const ULID_DIGITS = '0123456789ABCDEFGHJKMNPQRSTVWXYZ'

/** A file that is not there any more, or never was. */
export const hasEnded = (error: unknown): boolean => ['gone', 'not_found'].includes(systemCode(error)!)

/** Epoch seconds. A message's id begins with its time in ten digits. A file that is in no message yet is of now. */
function timeOf(messageId?: string): number {
  const digits = [...(messageId ?? '').slice(0, 10).toUpperCase()]
  return Math.floor(
    (messageId ? digits.reduce((ms, digit) => ms * 32 + ULID_DIGITS.indexOf(digit), 0) : Date.now()) / 1000,
  )
}

async function receivedSource(
  client: Client,
  address: FileAddress,
  messageOf: () => Promise<string | undefined>,
): Promise<Source> {
  const first = await client.readAttachment({ ...address, length: FIRST_BYTES })
  const firstBytes = Buffer.from(first.data, first.encoding)
  const { sha256, size, name, media_type } = first.attachment
  const { mediaType, ...named } = parseNaming(name, media_type)

  /** At most `length` bytes. */
  async function bytesAt(offset: number, length: number): Promise<Buffer> {
    if (offset < firstBytes.length) return firstBytes.subarray(offset, offset + length)
    const bytes = await readFromAnyByte(offset, (from) =>
      client.readAttachment({ ...address, offset: from, length: bytesToRead(offset - from + length) }),
    )
    return bytes.subarray(0, length)
  }

  return {
    record: { id: parseId(sha256), ...named, size, mediaType, createdAt: timeOf(await messageOf()) },
    size,
    received: true,
    address,
    async slice(offset, length) {
      const end = Math.min(offset + length, size)
      const parts: Buffer[] = []
      // One answer holds at most the daemon's max-body, which may be less than is wanted.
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

/** One of a message's files. `id` is known for a revoked one only where the daemon tells it. */
export interface MessageFile {
  index: number
  isRevoked: boolean
  id?: string
}

export class ReceivedFiles {
  private readonly messagesByFile = new Map<string, string | undefined>()

  constructor(private readonly client: Client) {}

  find(address: FileAddress): Promise<Source> {
    return receivedSource(this.client, address, () =>
      'sha256' in address ? this.messageWith(address.sha256) : Promise.resolve(address.messageId),
    )
  }

  async idsWith(prefix: string): Promise<string[]> {
    const ids: string[] = []
    for await (const { sha256 } of this.listed()) if (sha256.startsWith(prefix)) ids.push(sha256)
    return ids
  }

  /** A daemon that does not tell a message's status is asked for one index after another. */
  async *of(messageId: string): AsyncGenerator<MessageFile, void> {
    const status = await this.client.status?.({ messageId }).catch(() => undefined)
    if (status) {
      for (const { index, attachment, revoked_at } of status.attachments)
        yield { index, id: attachment.sha256, isRevoked: revoked_at !== undefined }
      return
    }
    const refusalAt = (index: number): Promise<string | undefined> =>
      this.client.readAttachment({ messageId, index, length: 1 }).then(() => undefined, systemCode)
    for (let index = 0; index < MAX_FILES_OF_MESSAGE; index++) {
      const refusal = await refusalAt(index)
      if (refusal === 'not_found') return
      // In a message that has expired, every index is gone.
      yield { index, isRevoked: refusal === 'gone' && (await refusalAt(MAX_FILES_OF_MESSAGE)) !== 'gone' }
    }
  }

  /** Newest first. */
  private async *listed(): AsyncGenerator<{ sha256: string; messageId: string }, void> {
    let cursor: string | undefined
    do {
      const listing = await this.client.listAttachments?.({ cursor, limit: cursor ? 1000 : 50 })
      for (const { attachment, message_id } of listing?.attachments ?? [])
        yield { sha256: attachment.sha256, messageId: message_id }
      cursor = listing?.cursor
    } while (cursor !== undefined)
  }

  private async messageWith(id: string): Promise<string | undefined> {
    if (this.messagesByFile.has(id)) return this.messagesByFile.get(id)
    if (this.messagesByFile.size === MAX_REMEMBERED) this.messagesByFile.clear()
    for await (const { sha256, messageId } of this.listed()) {
      if (sha256 !== id) continue
      this.messagesByFile.set(id, messageId)
      return messageId
    }
    this.messagesByFile.set(id, undefined)
  }
}
