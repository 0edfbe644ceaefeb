// Edits as the lines of a unified diff.
import type { Edits } from './edits.js'
import { lineReader, type Lines } from './lines.js'
import { differencesOf, excerptOf, type Span } from './long-lines.js'

const CONTEXT = 3
/** The longest line that is shown whole, if it changed and if it did not. */
const WIDTH = { changed: 2000, context: 300 }

export interface Edit {
  oldStart: number
  oldEnd: number
  newStart: number
  newEnd: number
}

/** Edits that are close together. Its own bounds take in the context around them. */
export interface Hunk extends Edit {
  edits: Edit[]
  /** How many lines of the diff it has, with its header. */
  length: number
}

export function hunksOf(edits: Edits, oldCount: number): Hunk[] {
  const hunks: Hunk[] = []
  for (let at = 0; at < edits.length; at += 4) {
    const edit = {
      oldStart: edits[at]!,
      oldEnd: edits[at + 1]!,
      newStart: edits[at + 2]!,
      newEnd: edits[at + 3]!,
    }
    const [before, after] = [Math.min(CONTEXT, edit.oldStart), Math.min(CONTEXT, oldCount - edit.oldEnd)]
    if (edit.oldStart - before > (hunks.at(-1)?.oldEnd ?? -1)) {
      const [oldStart, newStart] = [edit.oldStart - before, edit.newStart - before]
      hunks.push({ oldStart, oldEnd: oldStart, newStart, newEnd: newStart, edits: [], length: 1 })
    }
    const hunk = hunks.at(-1)!
    hunk.edits.push(edit)
    hunk.length += edit.oldEnd + after - hunk.oldEnd + edit.newEnd - edit.newStart
    hunk.oldEnd = edit.oldEnd + after
    hunk.newEnd = edit.newEnd + after
  }
  return hunks
}

/** A line of the diff. One that changed may have a `partner` on the other side, of which it is a version. */
interface Row {
  mark: ' ' | '-' | '+'
  index: number
  partner?: number
}

function* rowsOf({ newStart, newEnd, edits }: Hunk): Generator<Row, void> {
  let index = newStart
  const partnerOf = (place: number, end: number): number | undefined => (place < end ? place : undefined)
  for (const edit of edits) {
    for (; index < edit.newStart; index++) yield { mark: ' ', index }
    for (let old = edit.oldStart; old < edit.oldEnd; old++)
      yield { mark: '-', index: old, partner: partnerOf(edit.newStart + old - edit.oldStart, edit.newEnd) }
    for (; index < edit.newEnd; index++)
      yield { mark: '+', index, partner: partnerOf(edit.oldStart + index - edit.newStart, edit.oldEnd) }
  }
  for (; index < newEnd; index++) yield { mark: ' ', index }
}

const rangeOf = (start: number, end: number): string => `${end > start ? start + 1 : start},${end - start}`

export class UnifiedDiff {
  /** Whether a line that changed was too long to show whole, and whether even its differences were. */
  hasExcerpts = false
  hasCut = false
  private readonly read: Record<'older' | 'newer', (index: number) => Promise<Buffer>>

  /** `placeOf` names the page or heading of a line of the newer text. */
  constructor(
    private readonly texts: { older: Lines; newer: Lines },
    private readonly placeOf: (index: number) => string,
    private readonly maxBytes: number,
  ) {
    this.read = { older: lineReader(texts.older), newer: lineReader(texts.newer) }
  }

  async *lines(hunks: Hunk[], skip: number): AsyncGenerator<string, void> {
    for (const hunk of hunks) {
      if (skip >= hunk.length) {
        skip -= hunk.length
        continue
      }
      const ranges = `@@ -${rangeOf(hunk.oldStart, hunk.oldEnd)} +${rangeOf(hunk.newStart, hunk.newEnd)} @@`
      if (skip-- <= 0) yield `${ranges} ${this.placeOf(hunk.edits[0]!.newStart)}`.trimEnd()
      for (const row of rowsOf(hunk)) if (skip-- <= 0) yield await this.show(row)
    }
  }

  private async show({ mark, index, partner }: Row): Promise<string> {
    const [side, otherSide] = mark === '-' ? (['older', 'newer'] as const) : (['newer', 'older'] as const)
    const { hashes, starts, isOpen, hasOffsets } = this.texts[side]
    const line = await this.read[side](index)
    const ending = isOpen && index === hashes.length - 1 ? '\n\\ No newline at end of file' : ''
    const room = Math.max(20, Math.floor(this.maxBytes / 3))
    const width = Math.min(mark === ' ' ? WIDTH.context : WIDTH.changed, room)
    if (line.length <= width) return `${mark}${line.toString()}${ending}`
    let spans: Span[] = [[0, line.length]]
    if (mark === ' ') return ` ${excerptOf(line, spans, width).text}${ending}`

    if (partner !== undefined) {
      const other = await this.read[otherSide](partner)
      spans = (mark === '-' ? differencesOf(line, other) : differencesOf(other, line))[side]
    }
    const { text, cutAt } = excerptOf(line, spans, room)
    this.hasExcerpts = true
    if (cutAt === undefined) return `${mark}${text}${ending}`
    this.hasCut = true
    return `${mark}${text} [cut${hasOffsets ? `; offset ${starts[index]! + cutAt} reads on` : ''}]${ending}`
  }
}
