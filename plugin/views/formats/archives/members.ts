// The tree of an archive, whose members are files in their own right.
import { writeFile } from 'node:fs/promises'
import { crc32, inflateRawSync } from 'node:zlib'
import { bufferBytes, fileBytes } from '../../bytes.js'
import { UTF_8 } from '../../text/encoding.js'
import { type Bytes, type Expand, type Node, Unreadable, type ViewedFile } from '../../tree.js'
import { asDamage, inflate } from './inflate.js'
import type { Listing, StoredMember } from './listing.js'

/** A member up to this size is unpacked into memory each time; a larger one to disk, once. */
const MAX_HELD_BYTES = 1024 ** 2

/** The cache keeps a long list parsed between calls, and this its index. */
const indexes = new WeakMap<StoredMember[], Map<string, StoredMember>>()

function damaged(): Unreadable {
  return new Unreadable('It is damaged: its bytes do not match the size and checksum that the archive gives.')
}

function check(member: StoredMember, size: number, checksum: number): void {
  if (size !== member.size || checksum !== (member.crc32 ?? checksum)) throw damaged()
}

export async function* unpackedChunks(stored: Bytes, member: StoredMember): AsyncGenerator<Uint8Array> {
  let [size, checksum] = [0, 0]
  for await (const chunk of member.deflated
    ? inflate(stored.chunks(), 'deflate', Infinity)
    : stored.chunks()) {
    if ((size += chunk.length) > member.size) throw damaged()
    checksum = crc32(chunk, checksum)
    yield chunk
  }
  check(member, size, checksum)
}

export function unpackedBytes(stored: Buffer, member: StoredMember): Buffer {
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

async function openMember(archive: ViewedFile, member: StoredMember): Promise<ViewedFile> {
  if (member.fault) throw new Unreadable(member.fault)
  const step = `member ${member.path}`
  const stored = fileBytes(await archive.localPath(), member.storedSize, member.start)
  if (member.crc32 === undefined) return archive.inner(step, member.path, stored)
  if (Math.max(member.size, member.storedSize) <= MAX_HELD_BYTES) {
    archive.countExpanded(member.size)
    const bytes = unpackedBytes(await stored.slice(0, stored.size), member)
    return archive.inner(step, member.path, bufferBytes(bytes))
  }
  const unpack: Expand = (path, _maxBytes, signal) =>
    writeFile(path, unpackedChunks(stored, member), { signal })
  return (await archive.expand(step, member.path, unpack, member.size)).file
}

export async function archiveNode(
  name: string,
  file: ViewedFile,
  list: () => Promise<Listing>,
): Promise<Node> {
  const { path, size, details } = await file.keep(name, async (textPath) => (await list()).writeTo(textPath))
  const { members, folders, specials, mayBeCutOff } = details
  const byPath = indexes.get(members) ?? new Map(members.map((member) => [member.path, member]))
  indexes.set(members, byPath)
  return {
    kind: 'archive',
    name,
    notes: details.notes,
    text: () => Promise.resolve({ bytes: fileBytes(path, size), encoding: UTF_8, start: 0 }),
    members: () =>
      Promise.resolve({
        byPath,
        folders,
        specials,
        mayBeCutOff,
        open: (member) => openMember(file, byPath.get(member.path)!),
      }),
  }
}
