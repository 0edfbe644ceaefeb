import { isUtf8 } from 'node:buffer'
import { createReadStream } from 'node:fs'
import { extract, type Header as TarHeader } from 'tar-stream'
import type { ViewedFile } from '../../tree.js'
import { asDamage, BYTES_AFTER_END } from './inflate.js'
import { Listing } from './listing.js'

const BLOCK_BYTES = 512

type Header = TarHeader & { pax?: Record<string, string> | null }

/** The bytes of a name, one to a character. Only a pax header's are sure to be UTF-8, and those come decoded. */
function storedName(name: string, ofPax?: string): string {
  return ofPax ? Buffer.from(name).toString('latin1') : name
}

/** A name that is not UTF-8 is taken as Latin-1, in which any bytes are text. */
function pathOf(stored: string): string {
  const bytes = Buffer.from(stored, 'latin1')
  return isUtf8(bytes) ? bytes.toString() : stored
}

function addEntry(
  listing: Listing,
  { name, type, size = 0, mode, linkname, pax }: Header,
  start: number,
): void {
  const stored = storedName(name, pax?.path)
  const path = pathOf(stored)
  // A sparse file's stored bytes are a map of its holes, not its content.
  const isSparse = Object.keys(pax ?? {}).some((key) => key.startsWith('GNU.sparse'))
  // Two pax names with invalid bytes are decoded alike.
  const distinct = path.includes('\ufffd') ? `${stored} ${start}` : stored
  if ((type === 'file' || type === 'contiguous-file') && !isSparse)
    listing.add({ path, size, mode, start, storedSize: size }, distinct)
  else if (type === 'link') listing.addHardLink(path, stored, storedName(linkname ?? '', pax?.linkpath))
  else listing.addOther(type === 'directory' ? 'folder' : 'special', path)
}

export async function listTar(file: ViewedFile): Promise<Listing> {
  const stream = createReadStream(await file.localPath(), { highWaterMark: 256 * 1024, signal: file.signal })
  const entries = extract({ allowUnknownFormat: true, filenameEncoding: 'latin1' } as Parameters<
    typeof extract
  >[0])
  stream.on('error', (error) => entries.destroy(error)).pipe(entries)
  const listing = new Listing()
  let end = 0
  const hasEndMark = async (): Promise<boolean> =>
    (await file.slice(end, BLOCK_BYTES)).equals(Buffer.alloc(BLOCK_BYTES))
  try {
    for await (const entry of entries) {
      const start = (entry as unknown as { offset: number }).offset + BLOCK_BYTES
      addEntry(listing, entry.header as Header, start)
      end = start + Math.ceil((entry.header.size ?? 0) / BLOCK_BYTES) * BLOCK_BYTES
      entry.on('error', () => {}).resume()
    }
    listing.mayBeCutOff = !(await hasEndMark())
    if (listing.mayBeCutOff)
      listing.notes.push('The mark that ends a tar is missing: it may be cut off, and lack its last members.')
  } catch (error) {
    const failure = asDamage(error, 'a tar archive')
    if (failure === error || !(await hasEndMark())) throw failure
    listing.notes.push(BYTES_AFTER_END)
  } finally {
    stream.destroy()
  }
  return listing
}
