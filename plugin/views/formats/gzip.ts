import { writeFile } from 'node:fs/promises'
import { pipeline } from 'node:stream'
import { createInflateRaw } from 'node:zlib'
import { fileBytes } from '../bytes.js'
import { type Bytes, expandsTooFar, Unreadable } from '../tree.js'
import { BYTES_AFTER_END, inflate } from './archives/inflate.js'
import { compressedFormat } from './compressed.js'

const FLAGS = { checksum: 2, extra: 4, name: 8, comment: 16 }
const MAX_HEADER_BYTES = 64 * 1024
const TRAILER_BYTES = 8

const isGzip = (head: Buffer): boolean => head.toString('hex', 0, 3) === '1f8b08'

function headerBytes(header: Buffer): number {
  const flags = header[3]!
  let at = 10
  if (flags & FLAGS.extra) at += 2 + header.readUInt16LE(at)
  for (const flag of [FLAGS.name, FLAGS.comment]) if (flags & flag) at = header.indexOf(0, at) + 1
  return at + (flags & FLAGS.checksum ? 2 : 0)
}

/** Where the last of the gzip files in a row ends. Node's gunzip fails on what follows, without saying where. */
async function gzipEnd(bytes: Bytes, maxBytes: number, signal: AbortSignal): Promise<number> {
  let [at, size] = [0, 0]
  for (let header; isGzip((header = await bytes.slice(at, MAX_HEADER_BYTES)));) {
    const inflater = createInflateRaw()
    at += headerBytes(header)
    for await (const chunk of pipeline(bytes.chunks(at), inflater, () => {}) as AsyncIterable<Buffer>) {
      signal.throwIfAborted()
      if ((size += chunk.length) > maxBytes) throw expandsTooFar()
    }
    at += inflater.bytesWritten + TRAILER_BYTES
  }
  return at
}

async function isPadding(bytes: Bytes, start: number): Promise<boolean> {
  for await (const chunk of bytes.chunks(start)) if (chunk.some((byte) => byte !== 0)) return false
  return true
}

export const gzip = compressedFormat('gzip', isGzip, (file) => async (path, maxBytes, signal) => {
  let taken = 0
  async function* inflated(bytes: Bytes): AsyncGenerator<Buffer> {
    taken = yield* inflate(bytes.chunks(), 'gzip', maxBytes)
  }
  const unpack = (bytes: Bytes): Promise<void> => writeFile(path, inflated(bytes), { signal })
  try {
    await unpack(file)
    // Node's gunzip takes a zero for the start of padding, and stops there without a word.
    return (await isPadding(file, taken)) ? [] : [BYTES_AFTER_END]
  } catch (error) {
    if (!(error instanceof Unreadable) || error.message === expandsTooFar().message) throw error
    const local = await file.localPath()
    const end = await gzipEnd(fileBytes(local, file.size), maxBytes, signal).catch(() => file.size)
    signal.throwIfAborted()
    if (end >= file.size) throw error
    await unpack(fileBytes(local, end))
    return [BYTES_AFTER_END]
  }
})
