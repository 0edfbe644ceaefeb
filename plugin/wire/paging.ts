// The rules for a page of a file, which are the same for the daemon's files and a session's.
import { systemCode } from '../utilities/thrown.js'
import { boundaryBefore, isContinuation, MAX_CHARACTER_BYTES } from '../utilities/utf8.js'
import { XmsgError } from './errors.js'
import type { Range } from './types.js'

export function checkOffset(offset: number, size: number): void {
  if (offset > size) throw new XmsgError('bad_request', `offset ${offset} is past the end (${size} bytes)`)
}

export function insideCharacter(offset: number): XmsgError {
  return new XmsgError(
    'bad_request',
    `offset ${offset} is inside a character; pass the last page's next, or 0`,
  )
}

/** How many bytes `cutPage` must be given to cut a page of `length`. */
export function bytesToRead(length: number): number {
  return length + MAX_CHARACTER_BYTES
}

/**
 * The page of at most `length` bytes at the start of `bytes`, which were read at `offset`. A page of UTF-8 holds whole
 * characters, and always advances: one that is too short for a character takes that character.
 */
export function cutPage(
  bytes: Buffer,
  { offset, length, utf8 }: { offset: number; length: number; utf8: boolean },
): Buffer {
  if (!utf8) return bytes.subarray(0, length)
  if (isContinuation(bytes[0])) throw insideCharacter(offset)
  let end = boundaryBefore(bytes, length) || 1
  while (isContinuation(bytes[end])) end++
  return bytes.subarray(0, end)
}

/** The bytes that `read` gives from `offset` on. A range of UTF-8 must start at a character, up to three bytes earlier. */
export async function readFromAnyByte(
  offset: number,
  read: (offset: number) => Promise<Range>,
): Promise<Buffer> {
  for (let back = 0; ; back++) {
    try {
      const { data, encoding } = await read(offset - back)
      return Buffer.from(data, encoding).subarray(back)
    } catch (error) {
      if (systemCode(error) !== 'bad_request' || back === Math.min(offset, MAX_CHARACTER_BYTES - 1))
        throw error
    }
  }
}

/** Where a page lies in a file of `size` bytes, and where the next one starts. */
export function placeOf(
  offset: number,
  length: number,
  size: number,
): { offset: number; length: number; next?: number } {
  return { offset, length, ...(offset + length < size && { next: offset + length }) }
}
