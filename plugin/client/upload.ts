import { createHash } from 'node:crypto'
import { messageOf, XmsgError } from '../wire/errors.js'
import { inferMediaType } from '../wire/infer-media-type.js'
import { openLocalFile } from '../platform/local-file.js'
import { normaliseMediaType } from '../wire/media-types.js'
import { normaliseName } from '../wire/names.js'
import type { AttachAnswer, AttachmentLimits, Ref } from '../wire/types.js'
import type { Channel } from './channel.js'
import { hasCode } from './errors.js'
import { jsonOf } from './http-json.js'
import { guardFor } from './sent-paths.js'
import type { Transport } from './transport.js'
import type { AttachInput } from './types.js'

const READ_BYTES = 256 * 1024
/** An upload may have to wait for its turn at the daemon, or for a slow link to drain. */
const UPLOAD_WAIT_SECONDS = 270

type DataInput = Extract<AttachInput, { data: unknown }>
type PathInput = Extract<AttachInput, { path: string }>

/** Throws if a file of this size is more than the daemon takes. Unknown limits are left to the daemon. */
export function checkFileSize(name: string, size: number, limits: AttachmentLimits | undefined): void {
  if (!limits || size <= limits.max_attachment_bytes) return
  throw new XmsgError(
    'payload_too_large',
    `${name} is over the daemon's limit of ${limits.max_attachment_bytes} bytes a file; ` +
      'compress or split it, or start the daemon with a higher --max-attachment-bytes',
  )
}

function* piecesOf(bytes: Uint8Array): Generator<Uint8Array, void> {
  for (let start = 0; start < bytes.length; start += READ_BYTES)
    yield bytes.subarray(start, start + READ_BYTES)
}

/** The input's bytes, held to the daemon's limit and to the size declared as they pass. */
async function* checkedChunks(
  { name, data, size: declared, onProgress }: DataInput,
  limits: AttachmentLimits | undefined,
): AsyncGenerator<Uint8Array, void> {
  const wrongSize = (): XmsgError =>
    new XmsgError('bad_request', `${name} does not hold the ${declared} bytes expected; did it change?`)
  let size = 0
  try {
    for await (const chunk of data instanceof Uint8Array ? piecesOf(data) : data) {
      if (!(chunk instanceof Uint8Array)) throw new TypeError('data must be bytes, or a stream of bytes')
      size += chunk.length
      checkFileSize(name, size, limits)
      if (size > (declared ?? Infinity)) throw wrongSize()
      yield chunk
      onProgress?.(size)
    }
  } catch (error) {
    if (error instanceof XmsgError) throw error
    throw new XmsgError('bad_request', `cannot read ${name}: ${messageOf(error)}`, { cause: error })
  }
  if (size < (declared ?? 0)) throw wrongSize()
}

/** Reads until the chunks end or pass `maxBytes`, and leaves the rest unread. */
async function readHead(
  chunks: AsyncIterator<Uint8Array, void>,
  maxBytes: number,
): Promise<{ head: Uint8Array[]; isWhole: boolean }> {
  const head: Uint8Array[] = []
  for (let size = 0; size <= maxBytes;) {
    const { done, value } = await chunks.next()
    if (done) return { head, isWhole: true }
    head.push(value)
    size += value.length
  }
  return { head, isWhole: false }
}

async function post(
  transport: Transport,
  query: Pick<Ref, 'name' | 'media_type'>,
  parts: (Iterable<Uint8Array> | AsyncIterable<Uint8Array>)[],
  size: number | undefined,
): Promise<Ref> {
  const hash = createHash('sha256')
  async function* hashed(): AsyncGenerator<Uint8Array, void> {
    for (const part of parts) {
      for await (const chunk of part) {
        hash.update(chunk)
        yield chunk
      }
    }
  }
  const response = await transport
    .http({
      method: 'POST',
      path: '/v1/attachments',
      query,
      headers: { 'content-type': 'application/octet-stream', 'content-length': size?.toString() },
      body: hashed(),
      wait: UPLOAD_WAIT_SECONDS,
    })
    .catch((error: unknown) => {
      if (!hasCode(error, 'not_found')) throw error
      throw new XmsgError('unavailable', 'the daemon takes no files; start it without --no-attachments')
    })
  const ref = await jsonOf<Ref>(response, transport.location)
  if (ref.sha256 !== hash.digest('hex')) {
    throw new XmsgError('integrity', `the daemon stored other bytes than ${query.name} holds; try again`)
  }
  return ref
}

async function attachData(channel: Channel, input: DataInput): Promise<Ref> {
  const name = normaliseName(input.name)
  const file = { name, media_type: normaliseMediaType(input.mediaType ?? inferMediaType(name)) }
  const size = input.size ?? (input.data instanceof Uint8Array ? input.data.length : undefined)
  const limits = await channel.capabilities.limits()
  checkFileSize(name, size ?? 0, limits)

  const chunks = checkedChunks({ ...input, size }, limits)
  // A small file goes in one frame, which spares a request on http.sock. Only a known max-body says what fits.
  const { head, isWhole } = await readHead(chunks, Math.min(4 * (limits?.max_body_bytes ?? 0), READ_BYTES))
  if (!limits || !isWhole) {
    // Not awaited: the source may be waiting for input that never comes.
    return channel
      .once((transport) => post(transport, file, [head, chunks], size))
      .finally(() => void chunks.return().catch(() => {}))
  }
  const data = Buffer.concat(head).toString('base64')
  return (await channel.call<AttachAnswer>({ action: 'attach', ...file, data })).attachment
}

async function attachPath(channel: Channel, { path, name = path, ...rest }: PathInput): Promise<Ref> {
  const guard = await guardFor(path, await channel.protectedPaths())
  const { handle, size } = await openLocalFile(path, { guard })
  try {
    // A log that still grows goes as it was when opened. Files under /proc claim a size of 0.
    const end = size > 0 ? size - 1 : undefined
    const data = handle.createReadStream({ end, highWaterMark: READ_BYTES })
    return await attachData(channel, { ...rest, name, data, size: size || undefined })
  } finally {
    await handle.close()
  }
}

export function attach(channel: Channel, input: AttachInput): Promise<Ref> {
  const upload = (): Promise<Ref> =>
    channel.slots.uploads.run(() =>
      'path' in input ? attachPath(channel, input) : attachData(channel, input),
    )
  // A stream can't be read a second time.
  return 'path' in input || input.data instanceof Uint8Array ? channel.repeatable(upload) : upload()
}
