// One stream of bzip2, which always has checksums.
import { createRequire } from 'node:module'
import { CHUNK_BYTES } from '../../bytes.js'
import type { Decoder } from './decoder.js'

/** The package has no types. */
const bzip = createRequire(import.meta.url)('seek-bzip') as {
  decode(
    input: { readByte(): number; read(into: Buffer, at: number, length: number): number },
    output: { writeByte(byte: number): void },
  ): void
}

export const decode: Decoder = (packed, start, write) => {
  let [chunkStart, chunk, used] = [start, packed.chunkAt(start), 0]
  const output = Buffer.alloc(CHUNK_BYTES)
  let filled = 0
  function readByte(): number {
    if (used === chunk.length) {
      chunkStart += used
      chunk = packed.chunkAt(chunkStart)
      used = 0
    }
    return chunk[used++]!
  }
  function read(into: Buffer, at: number, length: number): number {
    for (let index = 0; index < length; index++) into[at + index] = readByte()
    return length
  }
  function writeByte(byte: number): void {
    output[filled++] = byte
    if (filled < output.length) return
    write(output)
    filled = 0
  }
  bzip.decode({ readByte, read }, { writeByte })
  write(output.subarray(0, filled))
  return { end: chunkStart + used }
}
