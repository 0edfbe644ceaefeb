// The lines of a file, for a parser in a helper process.
import { closeSync, openSync, readSync } from 'node:fs'
import { TextDecoder } from 'node:util'

const CHUNK_BYTES = 64 * 1024

/** Bytes `start` to `end` of a file, in an encoding as TextDecoder names it. */
export interface TextOnDisk {
  path: string
  start: number
  end: number
  encoding?: string
}

/** Without their ends, which may be of any kind. */
export function* linesOf({ path, start, end, encoding }: TextOnDisk): Generator<string, void> {
  const decoder = new TextDecoder(encoding)
  const bytes = Buffer.alloc(CHUNK_BYTES)
  const fd = openSync(path, 'r')
  try {
    let rest = ''
    let endedInReturn = false
    for (
      let at = start, count;
      (count = readSync(fd, bytes, 0, Math.min(CHUNK_BYTES, end - at), at));
      at += count
    ) {
      let text = decoder.decode(bytes.subarray(0, count), { stream: true })
      if (endedInReturn && text.startsWith('\n')) text = text.slice(1)
      endedInReturn = text.endsWith('\r')
      const lines = text.split(text.includes('\r') ? /\r\n?|\n/ : '\n')
      lines[0] = rest + lines[0]
      rest = lines.pop()!
      yield* lines
    }
    rest += decoder.decode()
    if (rest) yield rest
  } finally {
    closeSync(fd)
  }
}

export const NOT_DECODED =
  'Bytes that are not valid in its encoding show as U+FFFD, so different values may look alike'
export const GIVE_ENCODING = 'Give encoding, such as "windows-1252".'
