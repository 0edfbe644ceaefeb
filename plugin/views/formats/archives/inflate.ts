import { pipeline } from 'node:stream'
import { createGunzip, createInflateRaw } from 'node:zlib'
import { messageOf, systemCode, XmsgError } from '../../../wire/errors.js'
import { expandsTooFar, Unreadable } from '../../tree.js'

const CHUNK_BYTES = 256 * 1024

/** A parser's failure as the file's fault. Failures of the disk or the daemon stay what they are. */
export function asDamage(error: unknown, what: string): unknown {
  const isOurs =
    error instanceof Unreadable || error instanceof XmsgError || /^E[A-Z]+$/.test(systemCode(error) ?? '')
  return isOurs
    ? error
    : new Unreadable(`It is ${what} that is damaged or cut off (${messageOf(error).slice(0, 120)}).`)
}

export async function* inflate(
  chunks: AsyncIterable<Uint8Array>,
  method: 'gzip' | 'deflate',
  maxBytes: number,
): AsyncGenerator<Buffer> {
  const expander = (method === 'gzip' ? createGunzip : createInflateRaw)({ chunkSize: CHUNK_BYTES })
  let size = 0
  try {
    // A failure ends the expander, and so comes out of the loop.
    for await (const chunk of pipeline(chunks, expander, () => {}) as AsyncIterable<Buffer>) {
      if ((size += chunk.length) > maxBytes) throw expandsTooFar()
      yield chunk
    }
  } catch (error) {
    throw asDamage(error, method === 'gzip' ? 'a gzip file' : 'a member')
  }
}
