// A text as numbered lines, a run of them at a time, in bounded memory however long a line is.
import { isAscii, isUtf8 as isValidUtf8, transcode } from 'node:buffer'
import { CHUNK_BYTES } from '../bytes.js'
import type { Text } from '../tree.js'
import { countOf, type Encoding } from './encoding.js'
import { isRedrawn, lastState, type Line, showLine } from './shown-line.js'

/** A longer line is looked at in pieces of this size. */
const PIECE_BYTES = 4 * CHUNK_BYTES
/** Pieces overlap by this much, so that a match across their edge is found. */
const OVERLAP_BYTES = 4096 + 256

/** Where a line starts. */
export interface LinePlace {
  number: number
  offset: number
}

/** Some lines in a row. */
export interface Run extends LinePlace {
  count: number
  /** Whether it has bytes that are NUL or invalid. */
  hasFaults(): boolean
  /** Whether a carriage return hides a part of a line. */
  isRedrawn(): boolean
  show(number: number, width: number): string
  /** Absent for a line that came in pieces. */
  whole?: {
    text(): string
    line(number: number): Line
    /** Of UTF-8: its bytes, one to a character. That is much quicker to get than `text`. */
    undecoded?: string
  }
  /** Its lines, each with its line feed if it has one. Of a line that came in pieces, only the first. */
  inUtf8(): Buffer
}

/** A part of a line that is too long to hold. It has `lineOffset` unless the line's last state begins in it. */
export interface Piece extends Line {
  number: number
  /** How many characters at the end of `text` begin the next piece too. */
  overlap: number
}

function shortLines(place: LinePlace, bytes: Buffer, encoding: Encoding): Run {
  // Decoding UTF-8 would take most of the time, and counting lines needs only their ASCII.
  const isUtf8 = encoding.name === 'utf-8'
  const rough = isUtf8 ? bytes.toString('latin1') : encoding.decode(bytes)
  function text(): string {
    if (!isUtf8 || isAscii(bytes)) return rough
    // Node 20 is up to three times as quick by way of UTF-16.
    return isValidUtf8(bytes)
      ? transcode(bytes, 'utf8', 'utf16le').toString('utf16le')
      : encoding.decode(bytes)
  }
  let lines: string[] | undefined
  function line(number: number): Line {
    const all = (lines ??= text().split('\n'))
    const index = number - place.number
    const offsetOf = (at: number): number => {
      const before = [...all.slice(0, index), all[index]!.slice(0, at)].join('\n')
      return place.offset + encoding.bytesOf(before, bytes)
    }
    return { text: all[index]!, offsetOf }
  }
  return {
    number: place.number,
    offset: place.offset,
    count: countOf('\n', rough) + (rough.endsWith('\n') ? 0 : 1),
    hasFaults: () =>
      isUtf8 ? bytes.includes(0) || !isValidUtf8(bytes) : encoding.faultsIn(rough, bytes) > 0,
    isRedrawn: () => isRedrawn(rough),
    inUtf8: () => (isUtf8 ? bytes : Buffer.from(rough)),
    show: (number, width) => showLine(line(number), width),
    whole: { text, line, undecoded: isUtf8 ? rough : undefined },
  }
}

/** One line that comes in pieces. It keeps only the first piece of its last state. */
class LongLine implements Run {
  readonly count = 1
  private first?: Line
  /** Where the line's last state starts. */
  private stateOffset: number
  private faulty = false

  constructor(
    readonly number: number,
    readonly offset: number,
    private readonly encoding: Encoding,
  ) {
    this.stateOffset = offset
  }

  /** The next piece begins `advance` bytes into this one, unless this is the last. */
  add(bytes: Buffer, offset: number, advance?: number): Piece {
    const { number, encoding } = this
    const text = encoding.decode(bytes).replace(/\n$/, '')
    const offsetOf = (at: number): number => offset + encoding.bytesOf(text.slice(0, at), bytes)
    const { from } = lastState(text)
    const begins = from > 0 || offset === this.offset
    this.faulty ||= encoding.faultsIn(text, bytes) > 0
    if (begins) this.stateOffset = offsetOf(from)
    const goesOn = advance !== undefined
    const overlap = goesOn ? encoding.decode(bytes.subarray(advance)).length : 0
    const piece = {
      number,
      text,
      offsetOf,
      goesOn,
      overlap,
      ...(!begins && { lineOffset: this.stateOffset }),
    }
    if (begins || !this.first) this.first = piece
    return piece
  }

  hasFaults(): boolean {
    return this.faulty
  }

  isRedrawn(): boolean {
    return this.stateOffset > this.offset
  }

  inUtf8(): Buffer {
    return Buffer.from(this.first!.text)
  }

  show(_number: number, width: number): string {
    return showLine(this.first!, width)
  }
}

interface RunOptions {
  /** By default the first line. With `lineOffset`, it is the place of a piece, in a line that starts there. */
  from?: LinePlace & { lineOffset?: number }
  /** Called for each piece of a long line, before the line's run is given. */
  onPiece?: (piece: Piece) => Promise<void>
  /** Called after each chunk of bytes, also within a long line. It may wait, or throw. */
  afterChunk?: () => Promise<void> | void
}

export async function* runsOf(
  text: Text,
  { from, onPiece, afterChunk }: RunOptions = {},
): AsyncGenerator<Run, void> {
  const { encoding } = text
  let { number, offset } = from ?? { number: 1, offset: text.start }
  /** The bytes from `offset` on that are in no run yet. */
  let pending = Buffer.alloc(0)
  let long = from?.lineOffset === undefined ? undefined : new LongLine(number, from.lineOffset, encoding)

  function drop(length: number): void {
    pending = pending.subarray(length)
    offset += length
  }

  /** The run that ends `length` bytes into `pending`. */
  async function take(length: number): Promise<Run> {
    const bytes = pending.subarray(0, length)
    const piece = long?.add(bytes, offset)
    if (piece) await onPiece?.(piece)
    const run = long ?? shortLines({ number, offset }, bytes, encoding)
    long = undefined
    number += run.count
    drop(length)
    return run
  }

  for await (const chunk of text.bytes.chunks(offset)) {
    pending = Buffer.concat([pending, chunk])
    if (text.returnsEndLines) encoding.returnsToLineFeeds(pending)
    const longEnd = long ? encoding.firstLineEnd(pending) : 0
    if (longEnd > 0) yield await take(longEnd)
    const end = encoding.lastLineEnd(pending)
    if (end > 0) yield await take(end)
    if (pending.length >= PIECE_BYTES) {
      long ??= new LongLine(number, offset, encoding)
      const advance = encoding.wholeCharacters(pending.subarray(0, -OVERLAP_BYTES))
      const piece = long.add(pending.subarray(0, encoding.wholeCharacters(pending)), offset, advance)
      await onPiece?.(piece)
      drop(advance)
    }
    await afterChunk?.()
  }
  if (pending.length > 0) yield await take(pending.length)
}
