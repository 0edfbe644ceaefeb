// One pass over a log, in bounded memory. It counts every line by its shape, and keeps those that may be worth showing.
import { Cautions } from '../text/lines.js'
import { runsOf } from '../text/runs.js'
import { lastState } from '../text/shown-line.js'
import type { Text } from '../tree.js'
import { ShapeReader } from './shapes.js'
import { troubleAt, troubleOf } from './trouble.js'

/** The first lines of each shape are kept, and the log's last lines. */
const KEPT_OF_A_SHAPE = 5
const LAST_LINES = 300
/** So many shapes with one outline, all over the log, are one shape with different names in it. */
const MANY_NAMES = 30
const MAX_KEPT_LINES = 24_000
const MAX_KEPT_BYTES_OF_A_LINE = 1500
/** How far into a longer line its trouble is looked for. */
const MAX_SEARCHED_BYTES_OF_A_LINE = 100_000
const ESCAPE = 0x1b

/** A date and time, or a time alone, as programs put them before each line. */
const TIMESTAMP =
  /^\[?(?:\d{4}[-/]\d\d[-/]\d\d[T ]|[A-Z][a-z]{2} [ \d]\d )?\d\d:\d\d:\d\d(?:[.,]\d+)?(?:Z| ?[+-]\d\d:?\d\d| UTC)?\]?(?: |\t|$)/

export interface Shape {
  key: number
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
  /** True when there were too many shapes to keep, so that counts are rough. */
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

interface UndecodedLine {
  number: number
  bytes: Buffer
  start: number
  end: number
  alarms: boolean
  shape: Shape | undefined
}

class Digester {
  lineCount = 0
  isCrowded = false
  private seen = 0
  private readonly reader = new ShapeReader()
  private readonly shapes = new Map<number, Shape>()
  private readonly admitted = new Uint32Array(6)
  private kept: LogLine[] = []
  /** The latest lines, in a ring. They are not decoded unless they turn out to be the last. */
  private readonly latest: UndecodedLine[] = Array.from({ length: LAST_LINES }, () => ({
    number: 0,
    bytes: Buffer.of(),
    start: 0,
    end: 0,
    alarms: false,
    shape: undefined,
  }))

  constructor(private readonly wanted?: (number: number) => boolean) {}

  add(bytes: Buffer): void {
    const { reader, shapes, wanted } = this
    reader.commonCount = Math.max(10, this.lineCount >> 10)
    for (let start = 0, end; start < bytes.length; start = end + 1) {
      end = reader.read(bytes, start)
      const number = ++this.lineCount
      if (wanted && !wanted(number)) continue
      const key = this.isCrowded && reader.hasOnlyNames ? reader.outline : reader.shape
      let shape = shapes.get(key)
      if (!shape && this.admits()) shapes.set(key, (shape = { key, count: 0, first: number, last: number }))
      const slot = this.latest[this.seen++ % LAST_LINES]!
      slot.number = number
      slot.bytes = bytes
      slot.start = start
      slot.end = end
      slot.alarms = reader.alarms
      slot.shape = shape
      if (shape) {
        shape.last = number
        if (++shape.count <= KEPT_OF_A_SHAPE) this.kept.push(lineOf(slot, shape))
      }
      if (this.kept.length === MAX_KEPT_LINES) this.prune()
    }
  }

  lines(): LogLine[] {
    const byNumber = new Map(this.kept.map((line) => [line.number, line]))
    for (const slot of this.latest.slice(0, this.seen)) {
      const { number, shape = { key: 0, count: 1, first: number, last: number } } = slot
      if (!byNumber.has(number)) byNumber.set(number, lineOf(slot, shape))
    }
    const lines = [...byNumber.values()].sort((a, b) => a.number - b.number)
    this.review(lines)
    return lines
  }

  /**
   * Once there are too many shapes, only so many new ones are let in. Lines with an alarm or with many new words have
   * allowances of their own, which a flood of duller lines can't use up.
   */
  private admits(): boolean {
    if (!this.isCrowded) return true
    const sort = Math.min(2, this.reader.newWords >> 1) + (this.reader.alarms ? 3 : 0)
    if (this.admitted[sort]! > this.lineCount / 50) return false
    this.admitted[sort]!++
    return true
  }

  /** Rates the lines' rarity by the counts so far, and joins the shapes that turn out to differ only in names. */
  private review(lines: LogLine[]): void {
    const { reader } = this
    const byOutline = new Map<number, Set<Shape>>()
    const seen = new Set<Shape>()
    for (const line of lines) {
      line.rarity = rarityOf(reader.countsOf(line.text), this.lineCount)
      if (reader.hasOnlyNames && !seen.has(line.shape))
        byOutline.set(reader.outline, (byOutline.get(reader.outline) ?? new Set<Shape>()).add(line.shape))
      seen.add(line.shape)
    }
    const joined = new Map<Shape, Shape>()
    for (const [key, shapes] of byOutline) {
      const all = { key, count: 0, first: Infinity, last: 0 }
      for (const { count, first, last } of shapes)
        Object.assign(all, {
          count: all.count + count,
          first: Math.min(all.first, first),
          last: Math.max(all.last, last),
        })
      if (this.isCrowded || (shapes.size >= MANY_NAMES && all.last - all.first > this.lineCount / 2))
        for (const shape of shapes) joined.set(shape, all)
    }
    for (const line of lines) line.shape = joined.get(line.shape) ?? line.shape
    for (const slot of this.latest) slot.shape &&= joined.get(slot.shape) ?? slot.shape
  }

  /** Lets go of half of the kept lines. */
  private prune(): void {
    this.isCrowded = true
    this.review(this.kept)
    const worth = ({ number, shape, trouble, rarity }: LogLine): number =>
      number === shape.first ? 0.3 + trouble / 2 + rarity + Math.log10(shape.count) / 2 : trouble / 4
    // Of equals the earliest and the latest stay: the first failure is often the cause, and the last the verdict.
    const middle = this.kept.map(({ number }) => number).sort((a, b) => a - b)[MAX_KEPT_LINES / 2]!
    this.kept = this.kept
      .sort((a, b) => worth(b) - worth(a) || Math.abs(b.number - middle) - Math.abs(a.number - middle))
      .slice(0, MAX_KEPT_LINES / 2)
    this.shapes.clear()
    for (const { shape } of this.kept) this.shapes.set(shape.key, shape)
  }
}

/** Of a long line: its start, and the place where it names a trouble if that is further on. */
function decode(bytes: Buffer, start: number, end: number, alarms: boolean): string {
  const upTo = (count: number): string =>
    bytes.toString('utf8', start, Math.min(end, start + count)).trimEnd()
  const text = upTo(MAX_KEPT_BYTES_OF_A_LINE)
  if (!alarms || end - start <= MAX_KEPT_BYTES_OF_A_LINE) return text
  const longer = upTo(MAX_SEARCHED_BYTES_OF_A_LINE)
  const [at, half] = [troubleAt(longer), MAX_KEPT_BYTES_OF_A_LINE / 2]
  // The copy lets go of the longer text, which a slice would keep alive.
  return at < half ? text : Buffer.from(`${text.slice(0, half)}… ${longer.slice(at, at + half)}`).toString()
}

function lineOf({ number, bytes, start, end, alarms }: UndecodedLine, shape: Shape): LogLine {
  const text = decode(bytes, start, end, alarms)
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
