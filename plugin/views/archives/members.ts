// One member of an archive, as a file in its own right.
import { writeFile } from 'node:fs/promises'
import { basename } from 'node:path/posix'
import { crc32, inflateRawSync } from 'node:zlib'
import { XmsgError } from '../../wire/errors.js'
import { bufferBytes, fileBytes } from '../bytes.js'
import type { FileInView } from '../file.js'
import { type Bytes, type Member, Unreadable } from '../format.js'
import { asDamage, expand } from './expand.js'
import { listedPath } from './listing.js'

/** A member up to this size is unpacked into memory each time; a larger one to disk, once. */
const MAX_HELD_BYTES = 1024 ** 2

export function findMember(members: Member[], given: string): Member {
  const path = listedPath(given)
  const found = members.find((member) => member.path === path)
  if (found) return found
  const near = members.filter(
    (member) => basename(member.path) === basename(path) || member.path.startsWith(path),
  )
  const paths = near.slice(0, 3).map((member) => JSON.stringify(member.path.slice(0, 200)))
  const advice =
    paths.length > 0
      ? `give a whole path, such as ${paths.join(' or ')}`
      : 'read the archive without member for its list'
  throw new XmsgError(
    'bad_request',
    `the archive has no member ${JSON.stringify(given.slice(0, 200))}; ${advice}`,
  )
}

function damaged(): Unreadable {
  return new Unreadable('It is damaged: its bytes do not match the size and checksum that the archive gives.')
}

function check(member: Member, size: number, checksum: number): void {
  if (size !== member.size || checksum !== (member.crc32 ?? checksum)) throw damaged()
}

async function* unpackedChunks(stored: Bytes, member: Member): AsyncGenerator<Uint8Array> {
  let [size, checksum] = [0, 0]
  for await (const chunk of member.deflated ? expand(stored.chunks(), 'deflate') : stored.chunks()) {
    if ((size += chunk.length) > member.size) throw damaged()
    checksum = crc32(chunk, checksum)
    yield chunk
  }
  check(member, size, checksum)
}

function unpackedBytes(stored: Buffer, member: Member): Buffer {
  try {
    const bytes =
      member.deflated && member.size > 0
        ? inflateRawSync(stored, { maxOutputLength: member.size })
        : stored.subarray(0, member.size)
    check(member, bytes.length, crc32(bytes))
    return bytes
  } catch (error) {
    throw asDamage(error, 'a member')
  }
}

/** Gives a function that opens the archive's members. */
export async function memberOpener(archive: FileInView): Promise<(member: Member) => Promise<FileInView>> {
  const archivePath = await archive.localPath()
  return async (member) => {
    if (member.fault) throw new Unreadable(member.fault)
    const step = `member ${member.path}`
    const stored = fileBytes(archivePath, member.storedSize, member.start)
    if (member.crc32 === undefined) return archive.inner(step, stored)
    if (Math.max(member.size, member.storedSize) <= MAX_HELD_BYTES) {
      return archive.inner(step, bufferBytes(unpackedBytes(await stored.slice(0, stored.size), member)))
    }
    const unpack = (path: string): Promise<object> =>
      writeFile(path, unpackedChunks(stored, member)).then(() => ({}))
    return archive.inner(step, await archive.convertOnce(step, unpack))
  }
}
