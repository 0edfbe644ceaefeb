// A text as numbered lines, a run of them at a time, in bounded memory however long a line is.
import { isUtf8 as isValidUtf8 } from 'node:buffer'
import { CHUNK_BYTES } from '../bytes.js'
import type { Text } from '../tree.js'
import { countOf, type Encoding } from './encoding.js'
import { lastState, type Line, showLine } from './shown-line.js'

/** A longer line is looked at in pieces of this size. */
const PIECE_BYTES = 4 * CHUNK_BYTES
/** Pieces overlap by this much, so that a match across their edge is found. */
const OVERLAP_BYTES = 4096

/** Which ends of a line a piece of it has. */
export interface Ends {
  start: boolean
  end: boolean
}

export interface LineFinder {
  /** False if the ASCII in these whole lines shows that none matches. Their other characters may be garbled. */
  mayMatch(lines: string): boolean
  /** Which of these whole lines match, counted from 0. */
  linesIn(lines: string): number[]
  /** Where the first match in a shown line starts, or -1. */
  indexIn(shown: string, ends: Ends): number
}

/** Where a line starts. */
export interface LinePlace {
  number: number
  offset: number
}

/** Some lines in a row. */
export interface Run extends LinePlace {
  count: number
  /** The numbers of those that the finder matches. */
  matching: number[]
  /** Whether it has bytes that are NUL or invalid. */
  hasFaults(): boolean
  /** Whether a carriage return hides a part of a line. */
  isRedrawn(): boolean
  show(number: number, width: number): string
  /** Its lines, each with its line feed if it has one. Of a line that came in pieces, only the piece to show. */
  inUtf8(): Buffer
}

function shortLines(place: LinePlace, bytes: Buffer, encoding: Encoding, finder?: LineFinder): Run {
  // Decoding UTF-8 would take most of the time, and counting lines or ruling them out needs only their ASCII.
  const isUtf8 = encoding.name === 'utf-8'
  const rough = isUtf8 ? bytes.toString('latin1') : encoding.decode(bytes)
  const exact = (): string => (isUtf8 ? encoding.decode(bytes) : rough)
  const found = finder?.mayMatch(rough) ? finder.linesIn(exact()) : []
  let lines: string[] | undefined
  return {
    ...place,
    count: countOf('\n', rough) + (rough.endsWith('\n') ? 0 : 1),
    matching: found.map((index) => place.number + index),
    hasFaults: () =>
      isUtf8 ? bytes.includes(0) || !isValidUtf8(bytes) : encoding.faultsIn(rough, bytes) > 0,
    isRedrawn: () => rough.includes('\r') && /[^\r\n]\r+[^\r\n]/.test(rough),
    inUtf8: () => (isUtf8 ? bytes : Buffer.from(rough)),
    show(number, width) {
      const all = (lines ??= exact().split('\n'))
      const index = number - place.number
      const offsetOf = (at: number): number => {
        const before = [...all.slice(0, index), all[index]!.slice(0, at)].join('\n')
        return place.offset + encoding.bytesOf(before, bytes)
      }
      return showLine(
        { text: all[index]!, offsetOf },
        width,
        (shown) => finder?.indexIn(shown, { start: true, end: true }) ?? 0,
      )
    },
  }
}

/** One line that comes in pieces. It keeps only the piece to show: the first that matches, else the first. */
class LongLine implements Run {
  readonly number: number
  readonly offset: number
  readonly count = 1
  matching: number[] = []
  private kept?: Line
  private focus = 0
  /** Where the line's last state starts. */
  private stateOffset: number
  private faulty = false

  constructor(
    place: LinePlace,
    private readonly encoding: Encoding,
    private readonly finder?: LineFinder,
  ) {
    this.number = place.number
    this.offset = this.stateOffset = place.offset
  }

  add(bytes: Buffer, offset: number, goesOn: boolean): void {
    const text = this.encoding.decode(bytes).replace(/\n$/, '')
    const offsetOf = (at: number): number => offset + this.encoding.bytesOf(text.slice(0, at), bytes)
    const { shown, from } = lastState(text)
    const start = from > 0 || !this.kept
    this.faulty ||= this.encoding.faultsIn(text, bytes) > 0
    if (start) this.stateOffset = offsetOf(from)
    else if (this.matching.length > 0) return
    const found = this.finder?.indexIn(shown, { start, end: !goesOn }) ?? -1
    if (!start && found < 0) return
    this.kept = { text, offsetOf, goesOn, ...(!start && { lineOffset: this.stateOffset }) }
    this.matching = found < 0 ? [] : [this.number]
    this.focus = Math.max(found, 0)
  }

  hasFaults(): boolean {
    return this.faulty
  }

  isRedrawn(): boolean {
    return this.stateOffset > this.offset
  }

  inUtf8(): Buffer {
    return Buffer.from(this.kept!.text)
  }

  show(_number: number, width: number): string {
    return showLine(this.kept!, width, () => this.focus)
  }
}

interface RunOptions {
  /** By default the first line. */
  from?: LinePlace
  finder?: LineFinder
  /** Called after each chunk of bytes, also within a long line. It may wait, or throw. */
  afterChunk?: () => Promise<void> | void
}

export async function* runsOf(
  text: Text,
  { from, finder, afterChunk }: RunOptions = {},
): AsyncGenerator<Run, void> {
  const { encoding } = text
  let { number, offset } = from ?? { number: 1, offset: text.start }
  /** The bytes from `offset` on that are in no run yet. */
  let pending = Buffer.alloc(0)
  let long: LongLine | undefined

  function drop(length: number): void {
    pending = pending.subarray(length)
    offset += length
  }

  /** The run that ends `length` bytes into `pending`. */
  function take(length: number): Run {
    const bytes = pending.subarray(0, length)
    long?.add(bytes, offset, false)
    const run = long ?? shortLines({ number, offset }, bytes, encoding, finder)
    long = undefined
    number += run.count
    drop(length)
    return run
  }

  for await (const chunk of text.bytes.chunks(offset)) {
    pending = Buffer.concat([pending, chunk])
    if (text.returnsEndLines) encoding.returnsToLineFeeds(pending)
    const longEnd = long ? encoding.firstLineEnd(pending) : 0
    if (longEnd > 0) yield take(longEnd)
    const end = encoding.lastLineEnd(pending)
    if (end > 0) yield take(end)
    if (pending.length >= PIECE_BYTES) {
      long ??= new LongLine({ number, offset }, encoding, finder)
      long.add(pending.subarray(0, encoding.wholeCharacters(pending)), offset, true)
      drop(encoding.wholeCharacters(pending.subarray(0, -OVERLAP_BYTES)))
    }
    await afterChunk?.()
  }
  if (pending.length > 0) yield take(pending.length)
}
