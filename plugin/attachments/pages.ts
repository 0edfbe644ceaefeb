import { XmsgError } from '../wire/errors.js'
import { isContinuation, MAX_CHARACTER_BYTES, pageEnd } from '../wire/utf8.js'
import type { ReadQuery } from '../wire/types.js'
import type { Context } from './context.js'
import type { StoredFile } from './store/stored-file.js'

/** At most max-body bytes of a file. A page of UTF-8 holds whole characters. */
export function readPage(
  { host, store }: Context,
  file: StoredFile,
  { offset = 0, length = Infinity }: ReadQuery,
): Buffer {
  if (offset > file.size)
    throw new XmsgError('bad_request', `offset ${offset} is past the end of the file (${file.size} bytes)`)
  const wanted = Math.min(length, host.limits.maxBodyBytes)
  const read = (bytes: number): Buffer =>
    store.blobs.read(file.blob, offset, Math.min(offset + bytes, file.size))
  if (!file.utf8) return read(wanted)
  const text = read(Math.max(wanted + 1, MAX_CHARACTER_BYTES))
  if (isContinuation(text[0]))
    throw new XmsgError('bad_request', `offset ${offset} is inside a UTF-8 character; follow next`)
  return text.subarray(0, pageEnd(text, wanted))
}
