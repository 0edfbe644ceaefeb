import { createHash } from 'node:crypto'
import { Readable } from 'node:stream'
import { XmsgError } from '../wire/errors.js'
import { MAX_CHARACTER_BYTES } from '../wire/utf8.js'
import type { Range, Ref } from '../wire/types.js'
import type { KnownDaemon } from './capabilities.js'
import { hasCode } from './errors.js'
import type { Download, FileAddress } from './types.js'

/** Up to here, paging on agent.sock is done sooner than an HTTP client is loaded. */
const MAX_PAGED_BYTES = 1024 * 1024

export async function readPage(
  daemon: KnownDaemon,
  file: FileAddress,
  { offset, length }: { offset?: number; length?: number },
): Promise<Range> {
  const request = { action: 'read_attachment', offset, length }
  if (!('sha256' in file))
    return daemon.transport.call({ ...request, message_id: file.messageId, index: file.index })
  await daemon.capabilities.require('hashes')
  return daemon.transport.call({ ...request, sha256: file.sha256 })
}

function bytesOf(page: Range): Buffer {
  return Buffer.from(page.data, page.encoding)
}

/** A page's bytes from `position` on. A text page starts at a character, up to three bytes earlier. */
async function pageFrom(daemon: KnownDaemon, file: FileAddress, position: number): Promise<Buffer> {
  for (let back = 0; ; back++) {
    try {
      return bytesOf(await readPage(daemon, file, { offset: position - back })).subarray(back)
    } catch (error) {
      if (!hasCode(error, 'bad_request') || back === Math.min(position, MAX_CHARACTER_BYTES - 1)) throw error
    }
  }
}

/** As many of the bytes from `position` on as one HTTP response brings. */
async function* streamFrom(
  daemon: KnownDaemon,
  file: FileAddress,
  position: number,
): AsyncGenerator<Buffer, void> {
  const path =
    'sha256' in file
      ? `/v1/attachments/${file.sha256}`
      : `/v1/messages/${encodeURIComponent(file.messageId)}/attachments/${file.index}`
  try {
    const { body } = await daemon.transport.http({
      method: 'GET',
      path,
      headers: { range: `bytes=${position}-` },
    })
    yield* body as AsyncIterable<Buffer>
  } catch (error) {
    // A response that is cut off can't say why. The page that is asked for next does.
    if (error instanceof XmsgError && error.code !== 'unavailable') throw error
  }
}

async function* bytesFrom(
  daemon: KnownDaemon,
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
  // A baseline daemon cuts every response at max-body, so HTTP would gain nothing there.
  if (size - position > MAX_PAGED_BYTES && (await daemon.capabilities.offers('streaming'))) {
    for await (const chunk of streamFrom(daemon, file, position)) yield counted(chunk)
  }
  while (position < size) {
    const chunk = await pageFrom(daemon, file, position)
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

export async function download(
  daemon: KnownDaemon,
  file: FileAddress & { start?: number },
): Promise<Download> {
  const { start = 0 } = file
  // The first page brings the Ref, and all of a small file.
  const first = await readPage(daemon, file, { length: start > 0 ? MAX_CHARACTER_BYTES : undefined })
  const { attachment } = first
  if (!Number.isInteger(start) || start < 0 || start > attachment.size) {
    throw new XmsgError('bad_request', `start must be a whole number from 0 to the size, ${attachment.size}`)
  }
  const chunks = bytesFrom(daemon, file, first, start)
  const body = Readable.from(start === 0 ? verified(chunks, attachment) : chunks, { objectMode: false })
  return { attachment, body }
}
