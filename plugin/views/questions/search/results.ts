// Lays out matching lines as `grep -n` does, under headings that name their place.
import { Cautions, joinLines, ResultLines, showWithin } from '../../text/lines.js'
import type { Room } from '../../text/page.js'
import type { Run } from '../../text/runs.js'

const MAX_SHOWN = 50
const MAX_WIDTH = 500

/** One text, as its runs go by. */
interface Place {
  /** From the outermost in, such as `[file 0]`, `[member a.pdf]`, `[page 3]`. */
  headings: string[]
  /** The latest runs: enough of them for the context before a match. */
  recent: Run[]
  /** The last line that was shown or skipped as a match. Context starts after it. */
  passed: number
  /** The last line that was shown, and the last that is owed as context after a match. */
  shown?: number
  owed: number
}

export class Results {
  matches = 0
  shown = 0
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

  async addText(headings: string[], runs: AsyncIterable<Run>): Promise<void> {
    const place: Place = { headings, recent: [], passed: 0, owed: 0 }
    for await (const run of runs) {
      this.cautions.add(run)
      place.recent = [
        ...place.recent.filter(({ number, count }) => number + count > run.number - this.context),
        run,
      ]
      for (const number of run.matching) {
        this.addContextAfter(place, number - 1)
        place.owed = 0
        if (this.matches++ >= this.skip && !this.full) this.addMatch(place, number)
        place.passed = number
      }
      this.addContextAfter(place, run.number + run.count - 1)
    }
  }

  private line({ recent, headings }: Place, number: number, mark: ':' | '-'): string {
    const run = recent.findLast((run) => run.number <= number)!
    const bytes = this.room.bytes - Buffer.byteLength(joinLines(headings))
    return `${number}${mark}${showWithin(run, number, MAX_WIDTH, bytes)}`
  }

  /** The headings that have changed, or the mark for lines left out. */
  private opening(place: Place, first: number): string[] {
    if (place.shown !== undefined) return this.context > 0 && first > place.shown + 1 ? ['--'] : []
    const changed = place.headings.findIndex((heading, depth) => heading !== this.lastHeadings[depth])
    return changed < 0 ? place.headings : place.headings.slice(changed)
  }

  private addMatch(place: Place, number: number): void {
    const lines = [this.line(place, number, ':')]
    const group = (): string[] => [...this.opening(place, number - lines.length + 1), ...lines]
    for (let before = number - 1; before > Math.max(place.passed, number - this.context - 1); before--) {
      lines.unshift(this.line(place, before, '-'))
    }
    // The first match is shown even if its context has no room.
    while (this.shown === 0 && lines.length > 1 && !this.output.fits(group())) lines.shift()
    this.full = !this.output.add(...group())
    if (this.full) return
    this.lastHeadings = place.headings
    place.shown = number
    place.owed = number + this.context
    this.full = ++this.shown === MAX_SHOWN
  }

  private addContextAfter(place: Place, upTo: number): void {
    while (place.passed < Math.min(place.owed, upTo)) {
      if (this.output.add(this.line(place, place.passed + 1, '-'))) place.shown = ++place.passed
      else [place.owed, this.full] = [0, true]
    }
  }
}
