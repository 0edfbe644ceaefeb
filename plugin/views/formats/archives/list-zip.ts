import { isUtf8 } from 'node:buffer'
import { constants, readSync } from 'node:fs'
import { open } from 'node:fs/promises'
import yauzl, { type Entry } from 'yauzl'
import { fileBytes } from '../../bytes.js'
import type { Bytes, ViewedFile } from '../../tree.js'
import { asDamage, BYTES_AFTER_END } from './inflate.js'
import { Listing, MAX_MEMBERS, tooManyMembers } from './listing.js'

const STORED = 0
const DEFLATED = 8
const NAME_IS_UTF8 = 0x800
const END_RECORD = Buffer.from('504b0506', 'hex')
const END_RECORD_BYTES = 22
const MAX_COMMENT_BYTES = 0xffff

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

/** Where a zip ends. unzip takes one that has up to 64 KiB of other bytes after that, and yauzl does not. */
async function zipEnd(bytes: Bytes): Promise<number> {
  const from = Math.max(0, bytes.size - END_RECORD_BYTES - MAX_COMMENT_BYTES)
  const tail = await bytes.slice(from, bytes.size - from)
  const ends: number[] = []
  for (
    let at = tail.indexOf(END_RECORD);
    at >= 0 && at + END_RECORD_BYTES <= tail.length;
    at = tail.indexOf(END_RECORD, at + 1)
  )
    ends.push(from + at + END_RECORD_BYTES + tail.readUInt16LE(at + END_RECORD_BYTES - 2))
  const last = ends.includes(bytes.size) ? undefined : ends.findLast((end) => end < bytes.size)
  return last ?? bytes.size
}

export async function listZip(archive: ViewedFile): Promise<Listing> {
  const archivePath = await archive.localPath()
  const size = await zipEnd(fileBytes(archivePath, archive.size))
  const file = await open(archivePath)
  try {
    const options = { autoClose: false, decodeStrings: false, validateEntrySizes: false }
    const zip = await yauzl.fromRandomAccessReaderPromise(new DirectReader(file.fd), size, options)
    if (zip.entryCount > MAX_MEMBERS) throw tooManyMembers()
    const listing = new Listing()
    if (size < archive.size) listing.notes.push(BYTES_AFTER_END)
    for await (const entry of zip.eachEntry()) {
      archive.signal.throwIfAborted()
      const path = pathOf(entry)
      const mode = entry.externalFileAttributes >>> 16
      if (path.endsWith('/')) listing.addOther('folder', path)
      else if ((mode & constants.S_IFMT) === constants.S_IFLNK) listing.addOther('special', path)
      else {
        const member = {
          path,
          size: entry.uncompressedSize,
          mode: mode & 0o7777 || undefined,
          start: (await zip.readLocalFileHeaderPromise(entry, { minimal: true })).fileDataStart,
          storedSize: entry.compressedSize,
          deflated: entry.compressionMethod === DEFLATED,
          crc32: entry.crc32,
          fault: faultOf(entry),
        }
        listing.add(member, entry.fileNameRaw.toString('latin1'))
      }
    }
    return listing
  } catch (error) {
    throw asDamage(error, 'a zip archive, or an Office document,')
  } finally {
    await file.close()
  }
}
