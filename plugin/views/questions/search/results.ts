// Lays out matching lines as `grep -n` does, under headings that name their place.
import { Cautions, joinLines, ResultLines, showWithin } from '../../text/lines.js'
import type { Room } from '../../text/excerpt.js'
import type { Run } from '../../text/runs.js'
import { lastState, type Line, showLine, windowIn } from '../../text/shown-line.js'
import type { Cursor, Position } from './resume.js'

const MAX_SHOWN = 50
const MAX_WIDTH = 500
/** Of each window on a line after its first. */
const LATER_WIDTH = 200
/** For a line's number, and the words that say it was cut. */
const MARGIN_BYTES = 80

/** One text, as its runs go by. */
export interface Source {
  /** From the outermost in, such as `[file 0]`, `[member a.pdf]`, `[page 3]`. */
  headings: string[]
  steps: number[]
  /** The latest runs: enough of them for the context before a match. */
  recent: Run[]
  /** The last line that was shown or skipped as a match. Context starts after it. */
  passed: number
  /** The last line that was shown, and the last that is owed as context after a match. */
  shown?: number
  owed: number
}

/** The matches in one line, with windows on as many as a result could show. */
export class Hit {
  occurrences = 0
  /** Each with the place of its first match, and how many matches came before that. */
  readonly windows: { text: string; before: number; position: Position }[] = []
  private bytes = 0

  /** Without `maxBytes`, the matches are only counted. */
  constructor(
    readonly number: number,
    private readonly maxBytes?: number,
  ) {}

  /** `spans` are places in the last state of `line`, which may be a piece. */
  add(line: Line, spans: number[]): void {
    const { number, maxBytes } = this
    const before = this.occurrences
    this.occurrences += spans.length / 2
    if (maxBytes === undefined || spans.length === 0) return
    const state = lastState(line.text)
    let shownTo = -1
    // One window more than has room says where to go on.
    for (let at = 0; at < spans.length && (this.windows.length < 2 || this.bytes <= maxBytes); at += 2) {
      const [start, end] = [spans[at]!, spans[at + 1]!]
      if (end <= shownTo) continue
      let width =
        this.windows.length === 0 ? MAX_WIDTH : Math.min(Math.max(LATER_WIDTH, 2 * (end - start)), MAX_WIDTH)
      let text = `${number}:${showLine(line, width, start, state)}`
      if (Buffer.byteLength(text) >= maxBytes) {
        width = Math.max(1, Math.min(width, Math.floor((maxBytes - MARGIN_BYTES) / 3)))
        text = `${number}:${showLine(line, width, start, state)}`
      }
      shownTo = windowIn(state.shown, width, start)[1]
      this.bytes += Buffer.byteLength(this.windows.at(-1)?.text ?? '')
      const position = { number, offset: line.offsetOf(state.from), lineOffset: line.lineOffset, skip: start }
      this.windows.push({ text, before: before + at / 2, position })
    }
  }
}

export class Results {
  matches = 0
  occurrences = 0
  shown = 0
  /** The matches of the last line shown that had no room. */
  cut?: { number: number; left: number; cursor: Cursor }
  readonly cautions = new Cautions()
  readonly output: ResultLines
  private full = false
  private lastHeadings: string[] = []

  constructor(
    private readonly skip: number,
    private readonly context: number,
    private readonly room: Room,
  ) {
    this.output = new ResultLines(room)
  }

  /** Whether the next matching line would be shown. */
  get wantsLine(): boolean {
    return this.matches >= this.skip && !this.full
  }

  hitAt(source: Source, number: number): Hit {
    return new Hit(number, this.wantsLine ? this.bytesFor(source) : undefined)
  }

  /** Comes before the hits in it. */
  addRun(source: Source, run: Run): void {
    this.cautions.add(run)
    const isNear = ({ number, count }: Run): boolean => number + count > run.number - this.context
    source.recent = [...source.recent.filter(isNear), run]
  }

  addHit(source: Source, hit: Hit): void {
    this.addContextUpTo(source, hit.number - 1)
    source.owed = 0
    if (this.wantsLine) this.show(source, hit)
    this.matches++
    this.occurrences += hit.occurrences
    source.passed = hit.number
  }

  /** Says that no line up to `number` has a match that was not added. */
  addContextUpTo(source: Source, number: number): void {
    while (source.passed < Math.min(source.owed, number)) {
      if (this.output.add(this.contextLine(source, source.passed + 1))) source.shown = ++source.passed
      else [source.owed, this.full] = [0, true]
    }
  }

  private bytesFor({ headings }: Source): number {
    return this.room.bytes - Buffer.byteLength(joinLines(headings))
  }

  private contextLine(source: Source, number: number): string {
    const run = source.recent.findLast((run) => run.number <= number)!
    return `${number}-${showWithin(run, number, MAX_WIDTH, this.bytesFor(source))}`
  }

  /** The headings that have changed, or the mark for lines left out. */
  private opening(source: Source, first: number): string[] {
    if (source.shown !== undefined) return this.context > 0 && first > source.shown + 1 ? ['--'] : []
    const changed = source.headings.findIndex((heading, depth) => heading !== this.lastHeadings[depth])
    return changed < 0 ? source.headings : source.headings.slice(changed)
  }

  private show(source: Source, { number, windows, occurrences }: Hit): void {
    const before: string[] = []
    for (let line = Math.max(source.passed + 1, number - this.context); line < number; line++)
      before.push(this.contextLine(source, line))
    const texts = windows.map(({ text }) => text)
    const group = (): string[] => [...this.opening(source, number - before.length), ...before, ...texts]
    // The first matching line is shown even if its context, or some of its matches, have no room.
    while (this.shown === 0 && before.length + texts.length > 1 && !this.output.fits(group())) {
      if (before.length > 0) before.shift()
      else texts.pop()
    }
    this.full = !this.output.add(...group())
    if (this.full) return
    const rest = windows[texts.length]
    if (rest) {
      const cursor = { steps: source.steps, position: rest.position }
      this.cut = { number, left: occurrences - rest.before, cursor }
    } else source.owed = number + this.context
    this.lastHeadings = source.headings
    source.shown = number
    this.full = ++this.shown === MAX_SHOWN || rest !== undefined
  }
}
