// One pass over a log, in bounded memory. It counts every line by its shape, and keeps those that may be worth showing.
import { Cautions } from '../text/lines.js'
import { runsOf } from '../text/runs.js'
import { lastState } from '../text/shown-line.js'
import type { Text } from '../tree.js'
import { ShapeReader } from './shapes.js'
import { COMPLAINS, troubleOf } from './trouble.js'

/** The first lines of each shape are kept, and the log's last lines. */
const KEPT_OF_A_SHAPE = 5
const LAST_LINES = 300
const MAX_KEPT_LINES = 24_000
const MAX_KEPT_BYTES_OF_A_LINE = 1500
const ESCAPE = 0x1b

/** A date and time, or a time alone, as programs put them before each line. */
const TIMESTAMP =
  /^\[?(?:\d{4}[-/]\d\d[-/]\d\d[T ]|[A-Z][a-z]{2} [ \d]\d )?\d\d:\d\d:\d\d(?:[.,]\d+)?(?:Z| ?[+-]\d\d:?\d\d| UTC)?\]?(?: |\t|$)/

export interface Shape {
  count: number
  /** The numbers of its first and last lines. */
  first: number
  last: number
}

export interface LogLine {
  number: number
  text: string
  shape: Shape
  /** From 0 to 1, as `troubleOf` gives it. */
  trouble: number
  /** From 0 to 1: how much of it is words that the log hardly has elsewhere. */
  rarity: number
}

export interface Digest {
  /** Of the whole text. */
  lineCount: number
  /** In order. */
  lines: LogLine[]
  /** The first and last of the timestamps that were taken off the lines. */
  times?: [string, string]
  /** True when there were too many shapes to keep, so that a count may be too low. */
  isCrowded: boolean
  cautions: Cautions
}

/** The text's lines in UTF-8, some at a time, as a terminal would leave them. */
export async function* blocksOf(
  text: Text,
  signal: AbortSignal,
  cautions = new Cautions(),
): AsyncGenerator<Buffer, void> {
  for await (const run of runsOf(text, { afterChunk: () => signal.throwIfAborted() })) {
    cautions.add(run)
    const bytes = run.inUtf8()
    if (!bytes.includes(ESCAPE) && !run.isRedrawn()) yield bytes
    else {
      const lines = bytes.toString().split('\n', run.count)
      yield Buffer.from(lines.map((line) => `${lastState(line).shown}\n`).join(''))
    }
  }
}

export const withoutTimestamp = (line: string): string => line.replace(TIMESTAMP, '')

function rarityOf(counts: number[], lineCount: number): number {
  const most = 3 + lineCount / 20_000
  const rare = counts.filter((count) => count <= most).length
  // One rare word among common ones is more often a name or an id than news.
  return rare === 0 ? 0 : Math.min(1, (rare - 0.6) / 3) * (0.5 + rare / counts.length / 2)
}

class Digester {
  lineCount = 0
  isCrowded = false
  private seen = 0
  private readonly reader = new ShapeReader()
  private readonly shapes = new Map<number, Shape>()
  private kept: LogLine[] = []
  /** The latest lines, in a ring. They are not decoded unless they turn out to be the last. */
  private readonly latest = Array.from({ length: LAST_LINES }, () => ({
    number: 0,
    bytes: Buffer.alloc(0) as Buffer,
    start: 0,
    end: 0,
    shape: undefined as Shape | undefined,
  }))

  constructor(private readonly wanted?: (number: number) => boolean) {}

  add(bytes: Buffer): void {
    const { reader, shapes, wanted } = this
    for (let start = 0, end; start < bytes.length; start = end + 1) {
      end = reader.read(bytes, start)
      const number = ++this.lineCount
      if (wanted && !wanted(number)) continue
      let shape = shapes.get(reader.shape)
      if (!shape && this.admits(bytes, start, end))
        shapes.set(reader.shape, (shape = { count: 0, first: number, last: number }))
      if (shape) {
        shape.last = number
        if (++shape.count <= KEPT_OF_A_SHAPE) this.keep(lineOf(number, bytes, start, end, shape))
      }
      const slot = this.latest[this.seen++ % LAST_LINES]!
      slot.number = number
      slot.bytes = bytes
      slot.start = start
      slot.end = end
      slot.shape = shape
    }
  }

  lines(): LogLine[] {
    const byNumber = new Map(this.kept.map((line) => [line.number, line]))
    for (const { number, bytes, start, end, shape } of this.latest.slice(0, this.seen)) {
      if (byNumber.has(number)) continue
      byNumber.set(
        number,
        lineOf(number, bytes, start, end, shape ?? { count: 1, first: number, last: number }),
      )
    }
    const lines = [...byNumber.values()].sort((a, b) => a.number - b.number)
    this.rate(lines)
    return lines
  }

  /** Once there are too many shapes, a new one must have new words or tell of trouble. */
  private admits(bytes: Buffer, start: number, end: number): boolean {
    if (!this.isCrowded || this.reader.newWords > 1) return true
    return troubleOf(withoutTimestamp(decode(bytes, start, end))) >= COMPLAINS
  }

  private rate(lines: LogLine[]): void {
    for (const line of lines) line.rarity = rarityOf(this.reader.countsOf(line.text), this.lineCount)
  }

  private keep(line: LogLine): void {
    if (this.kept.push(line) < MAX_KEPT_LINES) return
    this.isCrowded = true
    this.rate(this.kept)
    const worth = ({ number, shape, trouble, rarity }: LogLine): number =>
      number === shape.first ? trouble / 2 + rarity + Math.log10(shape.count) / 2 : trouble / 4
    // Of equals the earliest and the latest stay: the first failure is often the cause, and the last the verdict.
    const middle = this.kept.map(({ number }) => number).sort((a, b) => a - b)[MAX_KEPT_LINES / 2]!
    this.kept = this.kept
      .sort((a, b) => worth(b) - worth(a) || Math.abs(b.number - middle) - Math.abs(a.number - middle))
      .slice(0, MAX_KEPT_LINES / 2)
    const left = new Set(this.kept.map(({ shape }) => shape))
    for (const [key, shape] of this.shapes) if (!left.has(shape)) this.shapes.delete(key)
  }
}

function decode(bytes: Buffer, start: number, end: number): string {
  return bytes.toString('utf8', start, Math.min(end, start + MAX_KEPT_BYTES_OF_A_LINE)).trimEnd()
}

function lineOf(number: number, bytes: Buffer, start: number, end: number, shape: Shape): LogLine {
  const text = decode(bytes, start, end)
  return { number, text, shape, trouble: troubleOf(withoutTimestamp(text)), rarity: 0 }
}

/** Takes the timestamps off, if most lines begin with one. */
function takeTimes(lines: LogLine[]): Digest['times'] {
  const stamped = lines.filter(({ text }) => TIMESTAMP.test(text))
  if (stamped.length * 2 <= lines.length) return undefined
  const timeOf = ({ text }: LogLine): string => TIMESTAMP.exec(text)![0].trim()
  const times: Digest['times'] = [timeOf(stamped[0]!), timeOf(stamped.at(-1)!)]
  for (const line of stamped) line.text = withoutTimestamp(line.text)
  return times
}

/** `wanted` chooses lines by their numbers. The words of the others still count towards what is rare. */
export async function digestOf(
  text: Text,
  signal: AbortSignal,
  wanted?: (number: number) => boolean,
): Promise<Digest> {
  const cautions = new Cautions()
  const digester = new Digester(wanted)
  for await (const block of blocksOf(text, signal, cautions)) digester.add(block)
  const lines = digester.lines()
  const { lineCount, isCrowded } = digester
  return { lineCount, lines, times: takeTimes(lines), isCrowded, cautions }
}
