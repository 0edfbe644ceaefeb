// A job for the helper process: unpacks the streams of a compressed file, one after another.
import { closeSync, fstatSync, openSync, readSync, writeFileSync } from 'node:fs'
import { CHUNK_BYTES } from '../../bytes.js'
import { expandsTooFar } from '../../tree.js'
import { asDamage } from '../archives/inflate.js'
import type { Decoder, Packed } from './decoder.js'
import { type Method, SIGNATURE_BYTES, signed } from './signatures.js'

const DECODERS: Record<Method, () => Promise<{ decode: Decoder }>> = {
  zstd: () => import('./zstd.js'),
  xz: () => import('./xz.js'),
  bzip2: () => import('./bzip2.js'),
}

function packedFile(fd: number): Packed {
  const { size } = fstatSync(fd)
  function read(offset: number, length: number): Buffer {
    if (offset + length > size) throw new Error('unexpected end of file')
    const bytes = Buffer.alloc(length)
    readSync(fd, bytes, 0, length, offset)
    return bytes
  }
  return { size, read, chunkAt: (offset) => read(offset, Math.max(1, Math.min(CHUNK_BYTES, size - offset))) }
}

/** Tapes and xz itself pad a stream with zeros. */
function afterPadding(packed: Packed, start: number): number {
  if (start < packed.size && packed.read(start, 1)[0] !== 0) return start
  for (let offset = start; offset < packed.size; offset += CHUNK_BYTES) {
    const found = packed.chunkAt(offset).findIndex((byte) => byte !== 0)
    if (found >= 0) return offset + found
  }
  return packed.size
}

/** Gives sentences for the model. */
export async function unpack(method: Method, from: string, to: string, maxBytes: number): Promise<string[]> {
  const { decode } = await DECODERS[method]()
  const input = openSync(from, 'r')
  const output = openSync(to, 'w', 0o600)
  const packed = packedFile(input)
  const notes = new Set<string>()
  let [offset, written] = [0, 0]
  function write(bytes: Uint8Array): void {
    if ((written += bytes.length) > maxBytes) throw expandsTooFar()
    writeFileSync(output, bytes)
  }
  try {
    while (signed(method, packed.read(offset, Math.min(SIGNATURE_BYTES, packed.size - offset)))) {
      const { end, unchecked } = await decode(packed, offset, write)
      if (unchecked)
        notes.add(`No checksum of its ${method} data was verified, so damage could go unnoticed.`)
      offset = afterPadding(packed, end)
    }
    if (offset === packed.size) return [...notes]
    if (written === 0) throw new Error('no data in a known form')
    return [...notes, `Its last ${packed.size - offset} bytes are not ${method} data, and are left out.`]
  } catch (error) {
    throw asDamage(error, `${method === 'xz' ? 'an' : 'a'} ${method} file`)
  } finally {
    closeSync(input)
    closeSync(output)
  }
}
