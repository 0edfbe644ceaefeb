// All the files that an item was sent with, whatever has become of them since.
import { XmsgError } from '../../wire/errors.js'
import type { Context } from '../context.js'
import type { ItemFile } from '../store/files.js'
import type { ArrivingFile } from '../store/arriving.js'
import type { RevokedFile } from '../store/revoked.js'

export type SentFile = ItemFile | ArrivingFile | RevokedFile

/** In the order of their indexes. */
export function filesOfItem({ store }: Pick<Context, 'store'>, id: string): SentFile[] {
  return [...store.files.ofItem(id), ...store.arriving.ofItem(id), ...store.revoked.ofItem(id)].sort(
    (a, b) => a.position - b.position,
  )
}

/** The one of an item's files that has this index. Throws `not_found`, naming the indexes that there are. */
export function fileAt(files: readonly SentFile[], index: number): SentFile {
  const file = files.find(({ position }) => position === index)
  if (file) return file
  const range =
    ['it has none', 'its only file has index 0'][files.length] ?? `its files are 0 to ${files.length - 1}`
  throw new XmsgError('not_found', `the message has no file at index ${index}: ${range}`)
}
