import { XmsgError } from '../wire/errors.js'
import { isContinuation, MAX_CHARACTER_BYTES, pageEnd } from '../wire/utf8.js'
import type { Range } from '../wire/types.js'
import type { Source } from '../session/sources.js'
import { insideCharacter, strictDecoder } from '../session/text-view.js'

/** The daemon's default max-body. */
const MAX_RANGE_BYTES = 65_536

/** By id, so that only a file's first range reads all of it. */
const knownEncodings = new Map<string, Range['encoding']>()

async function encodingOf(source: Source): Promise<Range['encoding']> {
  const decode = strictDecoder('utf-8')
  for await (const chunk of source.chunks()) if (decode(chunk, true) === undefined) return 'base64'
  return decode(new Uint8Array(), false) === undefined ? 'base64' : 'utf-8'
}

/** A range of a session file, by the rules that the daemon has for a message's. */
export async function rawRange(source: Source, offset = 0, wanted = MAX_RANGE_BYTES): Promise<Range> {
  const { id, name, size, mediaType } = source.record
  if (offset > size) throw new XmsgError('bad_request', `offset ${offset} is past the end (${size} bytes)`)
  const encoding = knownEncodings.get(id) ?? (await encodingOf(source))
  knownEncodings.set(id, encoding)
  const most = Math.min(wanted, MAX_RANGE_BYTES)
  const bytes = await source.slice(offset, most + MAX_CHARACTER_BYTES)
  if (encoding === 'utf-8' && isContinuation(bytes[0])) throw insideCharacter(offset)
  const length = encoding === 'utf-8' ? pageEnd(bytes, most) : Math.min(most, bytes.length)
  return {
    status: 'ok',
    attachment: { name, size, media_type: mediaType, sha256: id },
    offset,
    length,
    ...(offset + length < size && { next: offset + length }),
    encoding,
    data: bytes.toString(encoding, 0, length),
  }
}
