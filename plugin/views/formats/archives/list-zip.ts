import { isUtf8 } from 'node:buffer'
import { constants, readSync } from 'node:fs'
import { open } from 'node:fs/promises'
import yauzl, { type Entry } from 'yauzl'
import { asDamage } from './inflate.js'
import { Listing, MAX_MEMBERS, tooManyMembers } from './listing.js'

const STORED = 0
const DEFLATED = 8
const NAME_IS_UTF8 = 0x800

/** A member costs three tiny reads, for which the thread pool would take ten times as long. */
class DirectReader extends yauzl.RandomAccessReader {
  constructor(private readonly fd: number) {
    super()
  }

  override read(
    buffer: Buffer,
    offset: number,
    length: number,
    position: number,
    done: (error: Error | null, count?: number) => void,
  ): void {
    try {
      setImmediate(done, null, readSync(this.fd, buffer, offset, length, position))
    } catch (error) {
      setImmediate(done, error as Error)
    }
  }
}

/** macOS and Info-ZIP write UTF-8 without saying so. */
function pathOf({ generalPurposeBitFlag: flags, fileNameRaw, extraFields }: Entry): string {
  return yauzl.getFileNameLowLevel(
    isUtf8(fileNameRaw) ? flags | NAME_IS_UTF8 : flags,
    fileNameRaw,
    extraFields,
    false,
  )
}

function faultOf(entry: Entry): string | undefined {
  if (entry.isEncrypted()) return 'It needs a password.'
  if ([STORED, DEFLATED].includes(entry.compressionMethod)) return undefined
  return `It is packed by zip's method ${entry.compressionMethod}, and only deflate can be read.`
}

export async function listZip(archivePath: string, size: number): Promise<Listing> {
  const file = await open(archivePath)
  try {
    const options = { autoClose: false, decodeStrings: false, validateEntrySizes: false }
    const zip = await yauzl.fromRandomAccessReaderPromise(new DirectReader(file.fd), size, options)
    if (zip.entryCount > MAX_MEMBERS) throw tooManyMembers()
    const listing = new Listing()
    for await (const entry of zip.eachEntry()) {
      const path = pathOf(entry)
      if (path.endsWith('/')) listing.skip('folder')
      else if (((entry.externalFileAttributes >>> 16) & constants.S_IFMT) === constants.S_IFLNK)
        listing.skip('special')
      else {
        listing.add({
          path,
          size: entry.uncompressedSize,
          start: (await zip.readLocalFileHeaderPromise(entry, { minimal: true })).fileDataStart,
          storedSize: entry.compressedSize,
          deflated: entry.compressionMethod === DEFLATED,
          crc32: entry.crc32,
          fault: faultOf(entry),
        })
      }
    }
    return listing
  } catch (error) {
    throw asDamage(error, 'a zip archive, or an Office document,')
  } finally {
    await file.close()
  }
}
