import { createHash } from 'node:crypto'
import type { Upload } from '../../outgoing/stage.js'
import { XmsgError } from '../../wire/errors.js'
import { inferMediaType } from '../../wire/infer-media-type.js'
import { normaliseMediaType } from '../../wire/media-types.js'
import type { AttachAnswer, Ref } from '../../wire/types.js'
import type { Channel } from '../channel/channel.js'
import { hasCode } from '../transports/errors.js'
import { jsonOf } from '../transports/http-json.js'
import type { Transport } from '../transports/transport.js'

const MAX_FRAME_FILE_BYTES = 256 * 1024
/** An upload may have to wait for its turn at the daemon, or for a slow link to drain. */
const UPLOAD_WAIT_SECONDS = 270

/** The input's bytes, held to the size declared as they pass. */
async function* checkedChunks({
  name,
  chunks,
  size: declared,
  onProgress,
}: Upload): AsyncGenerator<Uint8Array, void> {
  const wrongSize = (): XmsgError =>
    new XmsgError('bad_request', `${name} does not hold the ${declared} bytes expected; did it change?`)
  let size = 0
  for await (const chunk of chunks) {
    if ((size += chunk.length) > (declared ?? Infinity)) throw wrongSize()
    yield chunk
    onProgress?.(size)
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

export async function upload(channel: Channel, input: Upload): Promise<Ref> {
  const { name, size } = input
  const file = { name, media_type: normaliseMediaType(input.mediaType ?? inferMediaType(name)) }
  const limits = await channel.capabilities.limits()
  const chunks = checkedChunks(input)
  // A small file goes in one frame, which spares a request on http.sock. Only a known max-body says what fits.
  const { head, isWhole } = await readHead(
    chunks,
    Math.min(4 * (limits?.max_body_bytes ?? 0), MAX_FRAME_FILE_BYTES),
  )
  if (!limits || !isWhole) {
    // Not awaited: the source may be waiting for input that never comes.
    return channel
      .once((transport) => post(transport, file, [head, chunks], size))
      .finally(() => void chunks.return().catch(() => {}))
  }
  const data = Buffer.concat(head).toString('base64')
  return (await channel.call<AttachAnswer>({ action: 'attach', ...file, data })).attachment
}
