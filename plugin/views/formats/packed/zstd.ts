// One frame of zstd (RFC 8878). fzstd neither says where a frame ends nor checks its checksum, so that is done here.
import { Decompress, decompress } from 'fzstd'
import xxhash from 'xxhash-wasm'
import { Unreadable } from '../../tree.js'
import type { Decoder, Packed } from './decoder.js'

const MAGIC = 0xfd2fb528
const BLOCK_HEADER_BYTES = 3
const RUN_BLOCK = 1
const CHECKSUM_BYTES = 4
/** As a stream, fzstd moves its whole window for each block. A frame known to be this small is decoded at once. */
const MAX_HELD_BYTES = 256 * 1024 ** 2

const hashes = await xxhash()

interface Header {
  end: number
  hasChecksum: boolean
  /** Of the content, if it is declared. */
  size?: number
}

function headerAt(packed: Packed, start: number): Header {
  const flags = packed.read(start + 4, 1)[0]!
  const isOneSegment = (flags & 0x20) !== 0
  const dictionaryAt = start + (isOneSegment ? 5 : 6)
  const dictionary = packed.read(dictionaryAt, [0, 1, 2, 4][flags & 3]!)
  if (dictionary.some((byte) => byte !== 0))
    throw new Unreadable('It is a zstd file that needs the dictionary with which it was packed.')
  const sizeAt = dictionaryAt + dictionary.length
  const digits = packed.read(sizeAt, [isOneSegment ? 1 : 0, 2, 4, 8][flags >> 6]!)
  const size = digits.reduceRight((sum, byte) => sum * 256 + byte, 0) + (digits.length === 2 ? 256 : 0)
  return { end: sizeAt + digits.length, hasChecksum: (flags & 4) !== 0, ...(digits.length > 0 && { size }) }
}

/** Where each block ends. */
function blockEnds(packed: Packed, start: number): number[] {
  const ends: number[] = []
  for (let offset = start, isLast = false; !isLast;) {
    const header = packed.read(offset, BLOCK_HEADER_BYTES).readUIntLE(0, BLOCK_HEADER_BYTES)
    offset += BLOCK_HEADER_BYTES + (((header >> 1) & 3) === RUN_BLOCK ? 1 : header >> 3)
    ends.push(offset)
    isLast = (header & 1) === 1
  }
  return ends
}

export const decode: Decoder = (packed, start, write) => {
  const opening = packed.read(start, 8)
  if (opening.readUInt32LE() !== MAGIC) {
    const end = start + opening.length + opening.readUInt32LE(4)
    packed.read(end, 0)
    return { end }
  }
  const { hasChecksum, size, end: headerEnd } = headerAt(packed, start)
  const ends = blockEnds(packed, headerEnd)
  const end = ends.pop()! + (hasChecksum ? CHECKSUM_BYTES : 0)
  const hash = hashes.create64()
  let written = 0
  function take(bytes: Uint8Array): void {
    write(bytes)
    written += bytes.length
    // The hash copies what it is given into memory of its own.
    for (let at = 0; at < bytes.length; at += 2 ** 20) hash.update(bytes.subarray(at, at + 2 ** 20))
  }
  if (size && size <= MAX_HELD_BYTES) {
    take(decompress(packed.read(start, end - start)))
  } else {
    const stream = new Decompress(take)
    let offset = start
    for (const next of [...ends, end]) {
      stream.push(packed.read(offset, next - offset), next === end)
      offset = next
    }
  }
  if (written !== (size ?? written)) throw new Error('it does not have the size that it declares')
  const checksum = Number(BigInt.asUintN(32, hash.digest()))
  if (hasChecksum && checksum !== packed.read(end - CHECKSUM_BYTES, CHECKSUM_BYTES).readUInt32LE())
    throw new Error('its checksum does not match')
  return { end, unchecked: !hasChecksum }
}
