// An excerpt of a text, by its byte offset.
import { isContinuation, MAX_CHARACTER_BYTES } from '../../utilities/utf8.js'
import { bytesToRead, checkOffset, cutPage, insideCharacter, placeOf } from '../../wire/paging.js'
import type { Text } from '../tree.js'

/** Bytes count as text while fewer than this share of their characters are invalid or NUL. */
const MAX_FAULT_SHARE = 0.01
/** A shorter excerpt is judged by this much, so that `length` does not decide whether a file is text. */
const JUDGED_BYTES = 32_000

/** How much text a result has room for. */
export interface Room {
  bytes: number
  lines: number
}

export interface Excerpt {
  text: string
  offset: number
  length: number
  next?: number
  /** How many of its characters are NUL or stand for invalid bytes. */
  faults: number
}

/** The whole characters among about `length` bytes from `offset`. */
async function decodeAt(
  { bytes, encoding }: Text,
  offset: number,
  length: number,
): Promise<[string, Buffer]> {
  const read = await bytes.slice(offset, length)
  const whole = offset + read.length < bytes.size ? read.subarray(0, encoding.wholeCharacters(read)) : read
  return [encoding.decode(whole), whole]
}

/** What is wrong with the bytes at `offset`, if they are not text. */
export async function faultAt(text: Text, offset: number): Promise<'nul' | 'invalid' | undefined> {
  const [decoded, bytes] = await decodeAt(text, offset, JUDGED_BYTES)
  const faults = text.encoding.faultsIn(decoded, bytes)
  if (faults === 0 || faults < decoded.length * MAX_FAULT_SHARE) return undefined
  return decoded.includes('\0') ? 'nul' : 'invalid'
}

/** A stray byte of another encoding looks like the inside of a character, but may start an excerpt. */
async function isInsideCharacter({ bytes, encoding }: Text, offset: number, read: Buffer): Promise<boolean> {
  if (offset % encoding.unitBytes !== 0) return true
  const suspect =
    encoding.unitBytes === 2
      ? encoding.decode(read.subarray(0, 2)) === '\ufffd'
      : encoding.name === 'utf-8' && isContinuation(read[0])
  if (!suspect) return false
  const back = Math.min(offset, MAX_CHARACTER_BYTES - encoding.unitBytes)
  const around = await bytes.slice(offset - back, back + MAX_CHARACTER_BYTES)
  const apart = encoding.decode(around.subarray(0, back)) + encoding.decode(around.subarray(back))
  return apart !== encoding.decode(around)
}

function firstLines(text: string, count: number): string {
  let end = 0
  for (let line = 0; line < count; line++) {
    end = text.indexOf('\n', end) + 1
    if (end === 0) return text
  }
  return text.slice(0, end)
}

export async function readExcerpt(text: Text, offset: number, room: Room): Promise<Excerpt> {
  const { bytes, encoding } = text
  checkOffset(offset, bytes.size)
  const start = text.headed ? offset : Math.max(offset, text.start)
  const [decoded, read] = await decodeAt(text, start, bytesToRead(room.bytes * encoding.unitBytes))
  if (offset > 0 && (start > offset || (await isInsideCharacter(text, offset, read))))
    throw insideCharacter(offset)
  const fitting = cutPage(Buffer.from(decoded), { offset, length: room.bytes, utf8: true })
  const shown = firstLines(fitting.toString(), room.lines)
  const used = shown === decoded ? read.length : encoding.bytesOf(shown, read)
  return {
    text: shown,
    ...placeOf(offset, start + used - offset, bytes.size),
    faults: encoding.faultsIn(shown, read.subarray(0, used)),
  }
}
