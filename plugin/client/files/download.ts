import { createHash } from 'node:crypto'
import { Readable } from 'node:stream'
import { MAX_CHARACTER_BYTES } from '../../utilities/utf8.js'
import { XmsgError } from '../../wire/errors.js'
import { readFromAnyByte } from '../../wire/paging.js'
import type { Range, Ref } from '../../wire/types.js'
import type { Arrivals, FileFields } from './arrivals.js'
import type { Channel } from '../channel/channel.js'
import { filePath } from '../transports/routes.js'
import type { Download, FileAddress } from '../types.js'

/** Up to here, a few pages are quicker than a request of their own on http.sock. */
const MAX_PAGED_BYTES = 1024 * 1024
const PARTIAL_CONTENT = 206

/** What reading needs. */
export interface Reader {
  channel: Channel
  arrivals: Arrivals
}

function fieldsOf(file: FileAddress): FileFields {
  return 'sha256' in file ? { sha256: file.sha256 } : { message_id: file.messageId, index: file.index }
}

export async function readPage(
  { channel, arrivals }: Reader,
  file: FileAddress,
  { offset, length }: { offset?: number; length?: number },
): Promise<Range> {
  if ('sha256' in file) await channel.capabilities.require('hashes')
  return arrivals.read(fieldsOf(file), { offset, length })
}

function bytesOf(page: Range): Buffer {
  return Buffer.from(page.data, page.encoding)
}

/** As many of the bytes from `position` on as one HTTP response brings. */
async function* streamFrom(
  { channel }: Reader,
  file: FileAddress,
  position: number,
): AsyncGenerator<Buffer, void> {
  const headers = { range: `bytes=${position}-` }
  const request = { method: 'GET', path: filePath(fieldsOf(file)), headers } as const
  const release = await channel.slots.downloads.take()
  try {
    const response = await channel
      .once((transport) => transport.http(request))
      .catch((error: unknown) => {
        release()
        throw error
      })
    // The slot is freed when the connection closes, since a caller may stop reading and never say so.
    response.once('close', release)
    // A proxy that ignores Range would begin at the wrong byte.
    if (response.statusCode === PARTIAL_CONTENT) yield* response as AsyncIterable<Buffer>
    else response.destroy()
  } catch (error) {
    // A response that is cut off can't say why. The page that is asked for next does, or waits out a restart.
    if (error instanceof XmsgError && error.code !== 'unavailable') throw error
  }
}

async function* bytesFrom(
  reader: Reader,
  file: FileAddress,
  first: Range,
  start: number,
): AsyncGenerator<Buffer, void> {
  const { name, size } = first.attachment
  let position = start
  const counted = (chunk: Buffer): Buffer => {
    position += chunk.length
    if (position > size) throw new XmsgError('integrity', `the daemon sent more than the size of ${name}`)
    return chunk
  }

  if (start < first.length) yield counted(bytesOf(first).subarray(start))
  while (position < size) {
    // A baseline daemon cuts every response at max-body, so HTTP would gain nothing there.
    if (size - position > MAX_PAGED_BYTES && (await reader.channel.capabilities.offers('streaming'))) {
      for await (const chunk of streamFrom(reader, file, position)) yield counted(chunk)
      if (position === size) return
    }
    const chunk = await readFromAnyByte(position, (offset) => readPage(reader, file, { offset }))
    if (chunk.length === 0) throw new XmsgError('integrity', `the daemon holds only part of ${name}`)
    yield counted(chunk)
  }
}

async function* verified(chunks: AsyncIterable<Buffer>, { name, sha256 }: Ref): AsyncGenerator<Buffer, void> {
  const hash = createHash('sha256')
  for await (const chunk of chunks) {
    hash.update(chunk)
    yield chunk
  }
  if (hash.digest('hex') !== sha256) {
    throw new XmsgError('integrity', `the bytes of ${name} do not match its SHA-256; ask for it again`)
  }
}

export async function download(reader: Reader, file: FileAddress & { start?: number }): Promise<Download> {
  const { start = 0 } = file
  // The first page brings the Ref, and all of a small file.
  const first = await readPage(reader, file, { length: start > 0 ? MAX_CHARACTER_BYTES : undefined })
  const { attachment } = first
  if (!Number.isInteger(start) || start < 0 || start > attachment.size) {
    throw new XmsgError('bad_request', `start must be a whole number from 0 to the size, ${attachment.size}`)
  }
  const chunks = bytesFrom(reader, file, first, start)
  const body = Readable.from(start === 0 ? verified(chunks, attachment) : chunks, { objectMode: false })
  return { attachment, body }
}
