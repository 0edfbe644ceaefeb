// Searches one text, a run of lines or a piece of a long line at a time.

import { countOf } from '../../text/encoding.js'
import { type Piece, type Run, runsOf } from '../../text/runs.js'
import { lastState, lastStates } from '../../text/shown-line.js'
import type { Text } from '../../tree.js'
import type { Matcher } from './matcher.js'
import type { Hit, Results, Source } from './results.js'
import type { Position } from './resume.js'

/** A piece leaves this many characters of its overlap unsearched, for `\b` and look-behinds to see. */
const LEAD_CHARACTERS = 64

/** What a text's search needs of the search that it is part of. */
export interface Pace {
  /** Called between steps. Throws if the search is to stop, and go on later from that place. */
  pause(next: () => Position): Promise<void>
  /** Throws. The pattern takes too long on line `number`, and `next` is the place after it. */
  giveUp(number: number, next: Position): never
}

export class TextSearch {
  /** Whether a line was searched in pieces. */
  sawPieces = false
  /** How many shown characters of the coming line or piece have been searched. */
  private skip = 0
  /** Of the long line whose pieces are going by. */
  private hit?: Hit
  /** Whether the last piece's last match may go on in the next one. */
  private isMatchOpen = false

  constructor(
    private readonly matcher: Matcher,
    private readonly results: Results,
    private readonly source: Source,
    private readonly pace: Pace,
  ) {}

  async search(text: Text, from?: Position): Promise<void> {
    this.skip = from?.skip ?? 0
    const onPiece = (piece: Piece): Promise<void> => this.inPiece(piece)
    try {
      for await (const run of runsOf(text, { from, onPiece })) {
        this.results.addRun(this.source, run)
        if (run.whole) await this.inLines(run, run.whole)
        else this.endLongLine()
        this.results.addContextUpTo(this.source, run.number + run.count - 1)
        this.skip = 0
      }
    } finally {
      this.endLongLine()
    }
  }

  private endLongLine(): void {
    if (this.hit?.occurrences) this.results.addHit(this.source, this.hit)
    this.hit = undefined
    this.isMatchOpen = false
  }

  private async inLines(run: Run, whole: NonNullable<Run['whole']>): Promise<void> {
    const { results, source, skip } = this
    if (whole.undecoded !== undefined && this.matcher.rulesOut(whole.undecoded))
      return this.pace.pause(() => ({ number: run.number, offset: run.offset, skip }))
    const text = lastStates(whole.text())
    let [number, lineStart] = [run.number, 0]
    /** Moves on to the line that holds `index`. */
    function moveTo(index: number): void {
      const passed = text.slice(lineStart, index)
      number += countOf('\n', passed)
      lineStart += passed.lastIndexOf('\n') + 1
    }
    const positionAt = (index: number): Position => ({
      number,
      offset: number === run.number ? run.offset : whole.line(number).offsetOf(0),
      skip: index - lineStart,
    })
    for (let from = skip; from <= text.length;) {
      moveTo(from)
      await this.pace.pause(() => positionAt(from))
      const found = await this.matcher.find({ text, from })
      if (!found) {
        const lineFeed = text.indexOf('\n', from)
        this.pace.giveUp(number, positionAt((lineFeed < 0 ? text.length : lineFeed) + 1))
      }
      const { spans, reached } = found
      for (let first = 0, end = 0; first < spans.length; first = end) {
        moveTo(spans[first]!)
        const lineFeed = text.indexOf('\n', spans[first])
        while (end < spans.length && (lineFeed < 0 || spans[end]! <= lineFeed)) end += 2
        const hit = results.hitAt(source, number)
        if (results.wantsLine)
          hit.add(
            whole.line(number),
            spans.slice(first, end).map((index) => index - lineStart),
          )
        else hit.occurrences = (end - first) / 2
        results.addHit(source, hit)
      }
      from = reached
    }
  }

  private async inPiece(piece: Piece): Promise<void> {
    const { number, lineOffset, goesOn, overlap } = piece
    const { shown, from: redrawnAt } = lastState(piece.text)
    this.sawPieces = true
    // What a carriage return has overwritten does not count.
    if (redrawnAt > 0) [this.hit, this.skip, this.isMatchOpen] = [undefined, 0, false]
    const hit = (this.hit ??= this.results.hitAt(this.source, number))
    const from = this.skip
    const positionAt = (skip: number): Position => ({
      number,
      offset: piece.offsetOf(redrawnAt),
      lineOffset,
      skip,
    })
    await this.pace.pause(() => positionAt(from))
    // The next piece begins here, and takes the matches that start after its lead.
    const shared = overlap > 0 ? lastState(piece.text.slice(-overlap)).shown.length : 0
    const next = Math.max(0, shown.length - shared)
    let searched = goesOn ? Math.min(next + LEAD_CHARACTERS, shown.length) : shown.length + 1
    if (shown.codePointAt(searched - 1)! > 0xffff) searched++
    const found = from < searched ? await this.matcher.find({ text: shown, from, goesOn }) : { spans: [] }
    if (!found) this.pace.giveUp(number, positionAt(searched))
    const { spans } = found
    while (spans.length > 0 && spans.at(-2)! >= searched) spans.length -= 2
    const end = spans.at(-1) ?? 0
    const isRest = spans[0] === spans[1] ? hit.occurrences > 0 : this.isMatchOpen && spans[0] === from
    hit.add(piece, isRest ? spans.slice(2) : spans)
    this.isMatchOpen = end >= shown.length - 2
    this.skip = Math.max(searched, end, from) - next
  }
}
