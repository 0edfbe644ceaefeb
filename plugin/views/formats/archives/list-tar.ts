import { createReadStream } from 'node:fs'
import { extract } from 'tar-stream'
import { asDamage } from './inflate.js'
import { Listing } from './listing.js'

const HEADER_BYTES = 512

export async function listTar(archivePath: string): Promise<Listing> {
  const file = createReadStream(archivePath, { highWaterMark: 256 * 1024 })
  const entries = extract({ allowUnknownFormat: true } as Parameters<typeof extract>[0])
  file.on('error', (error) => entries.destroy(error)).pipe(entries)
  const listing = new Listing()
  try {
    for await (const entry of entries) {
      const { name: path, type, size = 0, linkname } = entry.header
      const start = (entry as unknown as { offset: number }).offset + HEADER_BYTES
      // A sparse file's stored bytes are a map of its holes, not its content.
      const isSparse = Object.keys((entry.header as { pax?: object }).pax ?? {}).some((key) =>
        key.startsWith('GNU.sparse'),
      )
      if ((type === 'file' || type === 'contiguous-file') && !isSparse)
        listing.add({ path, size, start, storedSize: size })
      else if (type === 'link') listing.addHardLink(path, linkname ?? '')
      else listing.skip(type === 'directory' ? 'folder' : 'special')
      entry.on('error', () => {}).resume()
    }
    return listing
  } catch (error) {
    throw asDamage(error, 'a tar archive')
  } finally {
    file.destroy()
  }
}
