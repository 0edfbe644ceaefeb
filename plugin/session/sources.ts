// The two places that bytes come from, behind one interface: the session's folder and the caller's messages.
import { createHash } from 'node:crypto'
import { type FileHandle, open } from 'node:fs/promises'
import type { FileAddress } from '../client/types.js'
import type { Bytes } from '../views/format.js'
import { ifMissing, toXmsgError, XmsgError } from '../wire/errors.js'
import { MAX_CHARACTER_BYTES } from '../wire/utf8.js'
import { bytesToRead } from '../wire/paging.js'
import { checkCount, checkText, parseId, parseNaming } from './arguments.js'
import type { SessionFolder } from './folder.js'
import type { FileLocator, FileRecord, SessionOptions } from './types.js'

type Client = NonNullable<SessionOptions['client']>

export interface Source extends Bytes {
  record: FileRecord
  /** True for a message's file, which the daemon holds. */
  received: boolean
  /** The whole file. It fails with `integrity`, instead of ending, when the bytes do not match the id. */
  chunks(): AsyncIterable<Uint8Array>
}

function storedSource(path: string, record: FileRecord): Source {
  const damaged = (): XmsgError =>
    new XmsgError('integrity', `the session's copy of "${record.name}" is damaged; add the file again`)

  async function openBytes(): Promise<FileHandle> {
    const handle = await open(path).catch(ifMissing)
    if (!handle) throw new XmsgError('not_found', `"${record.name}" was removed from the session`)
    if ((await handle.stat()).size === record.size) return handle
    await handle.close()
    throw damaged()
  }

  return {
    record,
    size: record.size,
    received: false,
    async slice(offset, length) {
      const handle = await openBytes()
      const read = handle.read(Buffer.alloc(length), 0, length, offset)
      const { buffer, bytesRead } = await read.finally(() => handle.close())
      return buffer.subarray(0, bytesRead)
    },
    async *chunks() {
      const hash = createHash('sha256')
      for await (const chunk of (await openBytes()).createReadStream() as AsyncIterable<Buffer>) {
        hash.update(chunk)
        yield chunk
      }
      if (hash.digest('hex') !== record.id) throw damaged()
    },
  }
}

async function receivedSource(client: Client, address: FileAddress): Promise<Source> {
  /** At most `length` bytes. The daemon gives UTF-8 in whole characters, so a range may have to start earlier. */
  async function bytesAt(offset: number, length: number): Promise<Buffer> {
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
        if (!mayBeInside || toXmsgError(error).code !== 'bad_request') throw error
      }
    }
  }

  const { attachment } = await client.readAttachment({ ...address, length: MAX_CHARACTER_BYTES })
  const { sha256, size, name, media_type } = attachment
  const { mediaType, ...named } = parseNaming(name, media_type)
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
    async *chunks() {
      yield* (await client.download(address)).body as AsyncIterable<Buffer>
    },
  }
}

/** An id is looked up in the session's folder, then among the files of the caller's messages. */
export async function findSource(
  folder: SessionFolder,
  client: Client | undefined,
  file: FileLocator,
): Promise<Source> {
  if (typeof file === 'object' && file !== null) {
    const address = {
      messageId: checkText('messageId', file.messageId),
      index: checkCount('index', file.index),
    }
    if (client) return receivedSource(client, address)
    throw new XmsgError('unavailable', "a message's files need a session that was opened with a client")
  }
  const id = parseId(file)
  const record = await folder.find(id)
  if (record) return storedSource(folder.bytesPath(id), record)
  const absent = `this session has no file ${id}`
  if (!client) throw new XmsgError('not_found', absent)
  return receivedSource(client, { sha256: id }).catch((error: unknown) => {
    const { code, detail } = toXmsgError(error)
    const rest =
      code === 'not_found'
        ? 'no message of yours carries it'
        : `looking among your messages failed: ${detail}`
    throw new XmsgError(code, `${absent}, and ${rest}`, { cause: error })
  })
}
