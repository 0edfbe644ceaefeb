// `lines` and `tail`.
import { XmsgError } from '../../wire/errors.js'
import type { Text } from '../tree.js'
import type { LineMarks } from './line-marks.js'
import type { Room } from './excerpt.js'
import { type Run, runsOf } from './runs.js'

const MAX_WIDTH = 2000
/** For a line's number, and the words that say it was cut. */
const MARGIN_BYTES = 80

/** From 1, both ends included. `last` may be Infinity. */
export interface Span {
  first: number
  last: number
}

export interface Lines {
  text: string
  /** Those that were asked for but had no room, as the `lines` option names them. */
  rest?: string
  cautions: Cautions
}

/** Why the lines that are shown may differ from the file's. */
export class Cautions {
  faults = false
  redrawn = false

  add(run: Run): void {
    this.faults ||= run.hasFaults()
    this.redrawn ||= run.isRedrawn()
  }
}

/** A line at `width` characters, or at fewer if that alone would pass `maxBytes`. A character takes up to three. */
export function showWithin(run: Run, number: number, width: number, maxBytes: number): string {
  const shown = run.show(number, width)
  if (Buffer.byteLength(`${number}:${shown}\n`) <= maxBytes) return shown
  return run.show(number, Math.max(1, Math.min(width, Math.floor((maxBytes - MARGIN_BYTES) / 3))))
}

/** The lines of a result. The first is always taken, so that every result advances. */
export class ResultLines {
  readonly lines: string[] = []
  private bytes = 0

  constructor(private readonly room: Room) {}

  fits(lines: string[]): boolean {
    return (
      this.lines.length + lines.length <= this.room.lines && this.bytes + sizeOf(lines) <= this.room.bytes
    )
  }

  /** Takes all of `lines`, or none. */
  add(...lines: string[]): boolean {
    if (this.lines.length > 0 && !this.fits(lines)) return false
    this.lines.push(...lines)
    this.bytes += sizeOf(lines)
    return true
  }
}

function sizeOf(lines: string[]): number {
  return lines.reduce((sum, line) => sum + Buffer.byteLength(line) + 1, 0)
}

export function joinLines(lines: string[]): string {
  return lines.map((line) => `${line}\n`).join('')
}

async function* shownLines(
  text: Text,
  span: Span,
  room: Room,
  cautions: Cautions,
  marks: LineMarks,
): AsyncGenerator<string, void> {
  let count = 0
  for await (const run of runsOf(text, { from: marks.before(span.first) })) {
    marks.pass(run)
    count = run.number + run.count - 1
    if (count < span.first) continue
    cautions.add(run)
    for (let number = Math.max(run.number, span.first); number <= Math.min(count, span.last); number++) {
      yield `${number}:${showWithin(run, number, MAX_WIDTH, room.bytes)}`
    }
    if (count >= span.last) return
  }
  if (count < span.first && span.first > 1) {
    throw new XmsgError('bad_request', `lines starts at ${span.first}, but the last line is ${count}`)
  }
}

export async function readLines(text: Text, span: Span, room: Room, marks: LineMarks): Promise<Lines> {
  const result = new ResultLines(room)
  const cautions = new Cautions()
  let rest: string | undefined
  for await (const line of shownLines(text, span, room, cautions, marks)) {
    if (result.add(line)) continue
    rest = `${span.first + result.lines.length}-${span.last === Infinity ? '' : span.last}`
    break
  }
  return { text: joinLines(result.lines), rest, cautions }
}

/** The end matters most, so it is the earlier lines that are left out when not all have room. */
export async function readTail(text: Text, wanted: number, room: Room, marks: LineMarks): Promise<Lines> {
  const most = Math.min(wanted, room.lines)
  let last = 0
  for await (const run of runsOf(text, { from: marks.before(Infinity) })) {
    marks.pass(run)
    last = run.number + run.count - 1
  }
  const cautions = new Cautions()
  const span = { first: Math.max(1, last - most + 1), last }
  const lines: string[] = []
  for await (const line of shownLines(text, span, room, cautions, marks)) lines.push(line)
  const result = new ResultLines(room)
  lines.reverse().every((line) => result.add(line))
  const [first, end] = [Math.max(1, last - wanted + 1), last - result.lines.length]
  return {
    text: joinLines(result.lines.toReversed()),
    rest: first <= end ? `${first}-${end}` : undefined,
    cautions,
  }
}
