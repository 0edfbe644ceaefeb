import { pipeline } from 'node:stream'
import { createGunzip, createInflateRaw } from 'node:zlib'
import { messageOf, systemCode } from '../../../utilities/thrown.js'
import { XmsgError } from '../../../wire/errors.js'
import { expandsTooFar, Unreadable } from '../../tree.js'

const CHUNK_BYTES = 256 * 1024

export const BYTES_AFTER_END = 'There are other bytes after its end, which are left out.'

/** A parser's failure as the file's fault. A cancel, and failures of the disk or the daemon, stay what they are. */
export function asDamage(error: unknown, what: string): unknown {
  const isOurs =
    error instanceof Unreadable ||
    error instanceof XmsgError ||
    /^(E[A-Z]+|ABORT_ERR)$/.test(systemCode(error) ?? '')
  return isOurs
    ? error
    : new Unreadable(`It is ${what} that is damaged or cut off (${messageOf(error).slice(0, 120)}).`)
}

/** Returns how many of the packed bytes it took. */
export async function* inflate(
  chunks: AsyncIterable<Uint8Array>,
  method: 'gzip' | 'deflate',
  maxBytes: number,
): AsyncGenerator<Buffer, number> {
  const expander = (method === 'gzip' ? createGunzip : createInflateRaw)({ chunkSize: CHUNK_BYTES })
  let size = 0
  try {
    // A failure ends the expander, and so comes out of the loop.
    for await (const chunk of pipeline(chunks, expander, () => {}) as AsyncIterable<Buffer>) {
      if ((size += chunk.length) > maxBytes) throw expandsTooFar()
      yield chunk
    }
    return expander.bytesWritten
  } catch (error) {
    throw asDamage(error, method === 'gzip' ? 'a gzip file' : 'a member')
  }
}
