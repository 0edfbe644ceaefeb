import { XmsgError } from './errors.js'

/** The longest line that a daemon with this max-body reads from a socket. */
export function maxLineBytes(maxBodyBytes: number): number {
  return 6 * maxBodyBytes + 4096
}

/** The LF-ended lines of a byte stream. A line past `maxBytes` throws `bad_request` without being buffered. */
export async function* readLines(
  source: AsyncIterable<Buffer>,
  maxBytes = Infinity,
): AsyncGenerator<Buffer, void> {
  let pieces: Buffer[] = []
  let size = 0
  for await (let chunk of source) {
    while (chunk.length > 0) {
      const end = chunk.indexOf(0x0a)
      const piece = end < 0 ? chunk : chunk.subarray(0, end)
      size += piece.length
      if (size > maxBytes) {
        throw new XmsgError('bad_request', `a line is longer than ${maxBytes} bytes (6 × --max-body + 4096)`)
      }
      pieces.push(piece)
      if (end < 0) break
      yield Buffer.concat(pieces, size)
      pieces = []
      size = 0
      chunk = chunk.subarray(end + 1)
    }
  }
  if (size > 0) yield Buffer.concat(pieces, size)
}
