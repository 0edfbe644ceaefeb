// One stream of xz. The decoder neither says where a stream ends nor knows SHA-256, so both are done here.
import { createHash } from 'node:crypto'
import { ReadableStream } from 'node:stream/web'
import { crc32 } from 'node:zlib'
import xz from 'xz-decompress'
import { messageOf } from '../../../utilities/thrown.js'
import { CHUNK_BYTES } from '../../bytes.js'
import { Unreadable } from '../../tree.js'
import type { Decoder, Packed } from './decoder.js'

/** Of a stream's header, and of its footer. */
const EDGE_BYTES = 12
const FOOTER_MARK = 'YZ'
/** Kinds of check, as a header numbers them. */
const [NO_CHECK, SHA_256] = [0, 10]
const SHA_256_BYTES = 32
const UNKNOWN_OPTIONS = '6'

/** `stored` counts its header and its check, but not its padding. */
interface Block {
  stored: number
  size: number
}

const padded = (length: number): number => Math.ceil(length / 4) * 4

function blocksIn(index: Buffer): Block[] {
  let at = 1
  function number(): number {
    const byte = index.readUInt8(at++)
    return byte < 0x80 ? byte : byte - 0x80 + 0x80 * number()
  }
  const count = Math.min(number(), index.length)
  return Array.from({ length: count }, () => ({ stored: number(), size: number() }))
}

/** The stream's blocks, if it ends at `end`. The footer of an xz file stored inside it counts other sizes. */
function blocksEndingAt(packed: Packed, start: number, end: number): Block[] | undefined {
  const footer = packed.read(end - EDGE_BYTES, EDGE_BYTES)
  const indexBytes = (footer.readUInt32LE(4) + 1) * 4
  const room = end - start - 2 * EDGE_BYTES - indexBytes
  if (footer.readUInt32LE() !== crc32(footer.subarray(4, 10)) || room < 0) return undefined
  const index = packed.read(end - EDGE_BYTES - indexBytes, indexBytes)
  if (index.readUInt32LE(indexBytes - 4) !== crc32(index.subarray(0, -4))) return undefined
  const blocks = blocksIn(index)
  return blocks.reduce((sum, { stored }) => sum + padded(stored), 0) === room ? blocks : undefined
}

function streamAt(packed: Packed, start: number): { end: number; blocks: Block[] } {
  // A stream's length is a multiple of four, so the mark never lies across two chunks.
  for (let offset = start + EDGE_BYTES; ; offset += CHUNK_BYTES) {
    const chunk = packed.chunkAt(offset)
    for (let at = chunk.indexOf(FOOTER_MARK); at >= 0; at = chunk.indexOf(FOOTER_MARK, at + 1)) {
      const end = offset + at + FOOTER_MARK.length
      const blocks = blocksEndingAt(packed, start, end)
      if (blocks) return { end, blocks }
    }
  }
}

function* piecesOf(packed: Packed, start: number, end: number): Generator<Buffer> {
  for (let at = start; at < end; at += CHUNK_BYTES) yield packed.read(at, Math.min(CHUNK_BYTES, end - at))
}

/** One block as a stream of its own, without its check. */
function* uncheckedStream(packed: Packed, start: number, { stored, size }: Block): Generator<Buffer> {
  const uint32 = (value: number): number[] => [0, 8, 16, 24].map((shift) => (value >>> shift) & 0xff)
  const sumOf = (bytes: number[]): number[] => uint32(crc32(Buffer.from(bytes)))
  const spelled = (value: number): number[] =>
    value < 0x80 ? [value] : [0x80 + (value % 0x80), ...spelled(Math.floor(value / 0x80))]
  const flags = [0, NO_CHECK]
  const index = [0, 1, ...spelled(stored - SHA_256_BYTES), ...spelled(size)]
  while (index.length % 4 !== 0) index.push(0)
  const footer = [...uint32(index.length / 4), ...flags]
  yield Buffer.from([...Buffer.from('\xfd7zXZ\0', 'latin1'), ...flags, ...sumOf(flags)])
  yield* piecesOf(packed, start, start + padded(stored) - SHA_256_BYTES)
  yield Buffer.from([...index, ...sumOf(index), ...sumOf(footer), ...footer, ...Buffer.from(FOOTER_MARK)])
}

async function run(pieces: Iterable<Buffer>, write: (bytes: Uint8Array) => void): Promise<void> {
  try {
    for await (const bytes of new xz.XzReadableStream(ReadableStream.from(pieces))) write(bytes)
  } catch (error) {
    const code = /error code (\d+)/.exec(messageOf(error))?.[1]
    if (code === UNKNOWN_OPTIONS)
      throw new Unreadable("It is an xz file with a filter, as for programs, that can't be decoded here.")
    throw code ? new Error('its data or its checksum is wrong') : error
  }
}

export const decode: Decoder = async (packed, start, write) => {
  const { end, blocks } = streamAt(packed, start)
  const check = packed.read(start + 7, 1)[0]
  if (check !== SHA_256) {
    await run(piecesOf(packed, start, end), write)
    return { end, unchecked: check === NO_CHECK }
  }
  let offset = start + EDGE_BYTES
  for (const block of blocks) {
    const hash = createHash('sha256')
    await run(uncheckedStream(packed, offset, block), (bytes) => {
      hash.update(bytes)
      write(bytes)
    })
    offset += padded(block.stored)
    if (!hash.digest().equals(packed.read(offset - SHA_256_BYTES, SHA_256_BYTES)))
      throw new Error('its checksum does not match')
  }
  return { end }
}
