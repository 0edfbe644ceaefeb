// From bytes to characters, and from a place among the characters back to the bytes.
import { isAscii, isUtf8 } from 'node:buffer'
import { TextDecoder } from 'node:util'
import { MAX_CHARACTER_BYTES } from '../../utilities/utf8.js'
import { XmsgError } from '../../wire/errors.js'

const BYTE_ORDER_MARKS = { 'utf-8': 'efbbbf', 'utf-16le': 'fffe', 'utf-16be': 'feff' }

export const HIGH_CONTROLS = /[\x80-\x9f]/g

export class Encoding {
  /** A line feed, which is never part of another character. */
  private readonly lineFeed: Buffer

  /** `name` is as TextDecoder spells it. */
  constructor(readonly name: string) {
    this.lineFeed = Buffer.from({ 'utf-16le': [10, 0], 'utf-16be': [0, 10] }[name] ?? [10])
  }

  /** Every character starts at a multiple of this. */
  get unitBytes(): number {
    return this.lineFeed.length
  }

  /** Invalid bytes become U+FFFD. With `more`, a character that is cut off at the end is left out. */
  decode(bytes: Buffer, more = false): string {
    if (this.name === 'utf-8' && !more) return bytes.toString(isAscii(bytes) ? 'latin1' : 'utf8')
    const decoder = new TextDecoder(this.name, { ignoreBOM: true })
    // Always as a stream: otherwise Node 20 reads Windows-1252 as Latin-1.
    const text = decoder.decode(bytes, { stream: true }) + (more ? '' : decoder.decode())
    // Node lacks the syllables that Windows added to EUC-KR, and reads their first bytes as controls.
    return this.name === 'euc-kr' ? text.replace(HIGH_CONTROLS, '\ufffd') : text
  }

  /** How many of `bytes` spell `start`, which is a start of their text. */
  bytesOf(start: string, bytes: Buffer): number {
    if (this.unitBytes === 2) return Math.min(start.length * 2, bytes.length)
    if (this.name === 'utf-8' && !start.includes('\ufffd')) return Buffer.byteLength(start)
    let [low, high] = [0, Math.min(bytes.length, (start.length + 1) * MAX_CHARACTER_BYTES)]
    while (low < high) {
      const middle = (low + high) >> 1
      if (this.decode(bytes.subarray(0, middle), true).length < start.length) low = middle + 1
      else high = middle
    }
    // An invalid byte is known as one only from the byte after it.
    for (let end = low; end >= Math.max(0, low - MAX_CHARACTER_BYTES); end--) {
      if (this.decode(bytes.subarray(0, end)) === start) return end
    }
    return low
  }

  /** How many of `bytes` are left without a character that is cut off at their end. */
  wholeCharacters(bytes: Buffer): number {
    return this.bytesOf(this.decode(bytes, true), bytes)
  }

  /** How many characters of `text`, which `bytes` spell, stand for invalid bytes or are NUL. */
  faultsIn(text: string, bytes: Buffer): number {
    const valid = this.name === 'utf-8' && isUtf8(bytes)
    return countOf('\0', text) + (valid ? 0 : countOf('\ufffd', text))
  }

  /** Where the first line of `bytes` ends, after its line feed; 0 if it does not. */
  firstLineEnd(bytes: Buffer): number {
    let at = bytes.indexOf(this.lineFeed)
    while (at > 0 && at % this.unitBytes !== 0) at = bytes.indexOf(this.lineFeed, at + 1)
    return at < 0 ? 0 : at + this.unitBytes
  }

  /** Turns each carriage return in `bytes` into a line feed, in place. */
  returnsToLineFeeds(bytes: Buffer): void {
    const carriageReturn = this.lineFeed.map((byte) => byte && 13)
    for (let at = bytes.indexOf(carriageReturn); at >= 0; at = bytes.indexOf(carriageReturn, at + 1)) {
      if (at % this.unitBytes === 0) this.lineFeed.copy(bytes, at)
    }
  }

  /** Where the last line of `bytes` that has a line feed ends; 0 if none has. */
  lastLineEnd(bytes: Buffer): number {
    let at = bytes.lastIndexOf(this.lineFeed)
    while (at > 0 && at % this.unitBytes !== 0) at = bytes.lastIndexOf(this.lineFeed, at - 1)
    return at < 0 ? 0 : at + this.unitBytes
  }
}

export const UTF_8 = new Encoding('utf-8')

export function countOf(character: string, text: string): number {
  let count = 0
  for (let at = text.indexOf(character); at >= 0; at = text.indexOf(character, at + 1)) count++
  return count
}

export function parseEncoding(label: string): Encoding {
  try {
    const { encoding } = new TextDecoder(label)
    // Its bytes mean what earlier escapes say, so it can't be read from the middle.
    if (encoding !== 'iso-2022-jp') return new Encoding(encoding)
  } catch {
    // Refused below.
  }
  throw new XmsgError(
    'bad_request',
    `encoding ${JSON.stringify(label.slice(0, 50))} is not one that can be read; name one such as windows-1252, shift_jis, gbk or utf-16le`,
  )
}

/** The encoding that a file's byte order mark names, and the mark's length. */
export function markedEncoding(head: Buffer): { encoding: Encoding; start: number } | undefined {
  const first = head.toString('hex', 0, 3)
  const found = Object.entries(BYTE_ORDER_MARKS).find(([, mark]) => first.startsWith(mark))
  return found && { encoding: new Encoding(found[0]), start: found[1].length / 2 }
}
