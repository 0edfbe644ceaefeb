import { bytesToRead, checkOffset, cutPage, placeOf } from '../../wire/paging.js'
import type { Range, ReadQuery } from '../../wire/types.js'
import type { Context } from '../context.js'
import { refOf, type StoredFile } from '../store/stored-file.js'

/** At most max-body bytes of a file. A page of UTF-8 holds whole characters. */
export function readPage(
  { host, store }: Context,
  file: StoredFile,
  { offset = 0, length = Infinity }: ReadQuery,
): Buffer {
  checkOffset(offset, file.size)
  const wanted = Math.min(length, host.limits.maxBodyBytes)
  const end = Math.min(offset + (file.utf8 ? bytesToRead(wanted) : wanted), file.size)
  return cutPage(store.blobs.read(file.blob, offset, end), {
    offset,
    length: wanted,
    utf8: Boolean(file.utf8),
  })
}

/** A page as JSON carries it: with the file's Ref, and as text if the whole file is UTF-8. */
export function readRange(context: Context, file: StoredFile, query: ReadQuery): Omit<Range, 'status'> {
  const page = readPage(context, file, query)
  const encoding = file.utf8 ? 'utf-8' : 'base64'
  return {
    attachment: refOf(file),
    ...placeOf(query.offset ?? 0, page.length, file.size),
    encoding,
    data: page.toString(encoding),
  }
}
