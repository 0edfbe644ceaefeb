import { closeSync, createReadStream, openSync, readSync } from 'node:fs'
import { open } from 'node:fs/promises'
import type { Bytes } from './tree.js'

export const CHUNK_BYTES = 64 * 1024

/** For so few bytes, the thread pool would take ten times as long as the read. */
function readAtOnce(path: string, wanted: Buffer, position: number): Buffer {
  const fd = openSync(path, 'r')
  try {
    return wanted.subarray(0, readSync(fd, wanted, 0, wanted.length, position))
  } finally {
    closeSync(fd)
  }
}

/** A file on disk, or the `size` bytes of it from `from` on. */
export function fileBytes(path: string, size: number, from = 0): Bytes {
  return {
    size,
    async slice(offset, length) {
      const wanted = Buffer.alloc(Math.max(0, Math.min(length, size - offset)))
      if (wanted.length <= CHUNK_BYTES) return readAtOnce(path, wanted, from + offset)
      const handle = await open(path)
      const read = handle.read(wanted, 0, wanted.length, from + offset)
      return wanted.subarray(0, (await read.finally(() => handle.close())).bytesRead)
    },
    async *chunks(start = 0) {
      if (start >= size) return
      if (size - start <= CHUNK_BYTES) yield readAtOnce(path, Buffer.alloc(size - start), from + start)
      else
        yield* createReadStream(path, {
          start: from + start,
          end: from + size - 1,
          highWaterMark: CHUNK_BYTES,
        })
    },
  }
}

/** Several runs of bytes as one. */
export function joinedBytes(runs: Bytes[]): Bytes {
  function* from(offset: number): Generator<[run: Bytes, start: number]> {
    for (const run of runs) {
      if (offset < run.size) yield [run, offset]
      offset = Math.max(0, offset - run.size)
    }
  }
  return {
    size: runs.reduce((sum, { size }) => sum + size, 0),
    async slice(offset, length) {
      const slices: Buffer[] = []
      for (const [run, start] of from(offset)) {
        slices.push(await run.slice(start, length))
        if ((length -= slices.at(-1)!.length) === 0) break
      }
      return Buffer.concat(slices)
    },
    async *chunks(offset = 0) {
      for (const [run, start] of from(offset)) yield* run.chunks(start)
    },
  }
}

export function bufferBytes(bytes: Buffer): Bytes {
  const slice = (offset: number, length: number): Promise<Buffer> =>
    Promise.resolve(bytes.subarray(offset, offset + length))
  return {
    size: bytes.length,
    slice,
    async *chunks(start = 0) {
      for (let at = start; at < bytes.length; at += CHUNK_BYTES) yield await slice(at, CHUNK_BYTES)
    },
  }
}
