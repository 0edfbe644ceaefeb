// Parts columns of prose from each other, and from what stands beside them.
import { isDrawnBefore, isDrawnByCells } from './drawing-order.js'
import { linesOf, phrasesIn } from './lines.js'
import { count, extentOf, type Line, median, overlap, type Phrase, runsOf, share, widthOf } from './shapes.js'
import { beginsCapital, beginsSmall, isBullet, isFigure, isFull, wordCount } from './wording.js'

/** Of columns within columns. */
const MAX_DEPTH = 12
/** Of the gaps that are looked at. Only a drawing with scattered labels has more. */
const MAX_TRIES = 60

/** What stands on one side of an upright gap. */
interface Side {
  lines: Line[]
  /** Of each line, the phrase that is next to the gap. */
  nearest: Phrase[]
  /** Those of them that are lines of running text or of a list, if it has such. */
  prose?: Phrase[]
}

const isLong = (phrase: Phrase): boolean => wordCount(phrase) >= 3 && !isFigure(phrase.text)

function proseAmong(nearest: Phrase[]): Phrase[] | undefined {
  const long = nearest.filter(isLong)
  if (long.length < 2 || long.length < 0.45 * nearest.length) return undefined
  if (count(nearest, ({ text }) => isBullet(text[0]!)) > 1) return nearest
  const width = median(long.map(widthOf))
  const isRunning =
    share(long, (phrase) => Math.abs(widthOf(phrase) - width) < 0.25 * width) >= 0.5 &&
    share(long, ({ text }) => !beginsCapital(text) && !/^\d/.test(text)) >= 0.3 &&
    nearest.some(({ text }) => /\p{L}{2}[)”"]?[.!?,](\s|$)|[。，、]/u.test(text))
  return isRunning ? nearest : undefined
}

const linesOn = (lines: Line[], x: number, isLeft: boolean): Line[] =>
  linesOf(phrasesIn(lines).filter(({ left }) => left < x === isLeft))

function sideOf(lines: Line[], x: number, isLeft: boolean): Side {
  const own = linesOn(lines, x, isLeft)
  const all = own.map(({ phrases }) => phrases.at(isLeft ? -1 : 0)!)
  const closest = all.filter(isLong).sort((a, b) => (isLeft ? b.right - a.right : a.left - b.left))[0]
  // Where the next column has no line at some height, one of a further column is the nearest.
  const nearest = all.filter(
    (phrase) => !closest || (isLeft ? phrase.right > closest.left : phrase.left < closest.right),
  )
  return { lines: own, nearest, prose: proseAmong(nearest) }
}

/** The baselines at which a paragraph or a cell begins. */
function startsOf({ nearest, prose }: Side): Phrase[] {
  const width = widthOf(extentOf(nearest))
  return nearest.filter((phrase, at) => {
    const above = nearest[at - 1]
    if (!above || phrase.baseline - above.baseline > 1.7 * phrase.size) return true
    if (beginsSmall(phrase.text) && prose) return false
    return !prose || !isFull(above, phrase, 0.9 * width) || /[.!?]$/.test(above.text)
  })
}

const levelWith =
  (others: Phrase[]) =>
  (phrase: Phrase): boolean =>
    others.some(({ baseline }) => Math.abs(baseline - phrase.baseline) < 0.25 * phrase.size)

/** Whether much of a side stands level with the ruled tables of the other. */
function isBesideTables({ lines }: Side, { nearest }: Side): boolean {
  const tables = nearest.filter(({ table }) => table)
  const isBeside = ({ baseline }: Line): boolean =>
    tables.some((each) => baseline > each.baseline - each.size && baseline < each.table!.bottom)
  return share(lines, isBeside) > 0.3
}

/** Whether `other` is a table or a note beside some prose, and not its labels. `together` of their paragraphs begin level. */
function standsApart(other: Side, prose: Side, together: number): boolean {
  if (other.lines.length < 2 || prose.lines.length < 4) return false
  // A label may stand level with the middle of its text, but then no two labels are close together.
  const isClose = (line: Line, at: number): boolean =>
    at > 0 && line.baseline - other.lines[at - 1]!.baseline < 2 * line.size
  const starts = startsOf(other)
  const onProseLines = count(starts, levelWith(prose.nearest))
  // Long labels with values to their right also look like prose.
  const mayBeLabels =
    prose.nearest[0]!.left < other.nearest[0]!.left &&
    onProseLines >= 0.9 * starts.length &&
    share(prose.nearest, isLong) <= 0.85
  return (
    share(other.lines, isClose) > 0.5 &&
    together < 0.5 * Math.min(starts.length, Math.max(onProseLines, 3)) &&
    !mayBeLabels
  )
}

/** Two sides are the cells of a table if their paragraphs begin together, and columns if each goes its own way. */
function areColumns(left: Side, right: Side): boolean {
  if (left.lines.length === 0 || right.lines.length === 0) return false
  if (isBesideTables(left, right) || isBesideTables(right, left)) return true
  const isRunning = ({ lines }: Side): boolean =>
    lines.length > 2 &&
    share(lines, ({ phrases: [first] }) => beginsSmall(first!.text)) >= 0.5 &&
    lines.some(({ phrases }) => phrases.some(({ text }) => /\p{L}[.,]( |$)/u.test(text)))
  if (isRunning(left) && isRunning(right) && isDrawnBefore(left.lines, right.lines)) return true
  if ((!left.prose && !right.prose) || isDrawnByCells(left.lines, right.lines)) return false
  const [a, b] = [startsOf(left), startsOf(right)]
  const together = count(a, levelWith(b))
  if (left.prose && right.prose) {
    const areLists = [a, b].every((starts) => share(starts, ({ text }) => isBullet(text[0]!)) > 0.5)
    return areLists || together < 3 || together < 0.7 * Math.max(a.length, b.length)
  }
  return left.prose ? standsApart(right, left, together) : standsApart(left, right, together)
}

/** Columns end above a heading or a paragraph that was drawn after both, even if it is too short to cross their gap. */
function cutAtEnds(lines: Line[], x: number): Line[][] {
  const size = median(lines.map((line) => line.size))
  return runsOf(lines, (line, last, above) => {
    if (line.phrases.length > 1 || line.baseline - last.baseline <= 1.5 * size) return true
    if (!isDrawnBefore(above, [line])) return true
    const [left, right] = [linesOn(above, x, true), linesOn(above, x, false)]
    const isHeading = line.size > 1.1 * size || line.phrases[0]!.words[0]?.heavy
    const mayEnd =
      Math.min(left.length, right.length) > (isHeading ? 0 : 2) && (isHeading || isDrawnBefore(left, right))
    return !(mayEnd && isDrawnBefore(above, lines.slice(lines.indexOf(line))))
  })
}

/** Leaves out what stands apart above or below the columns, such as a running head or a table. */
function trimmed(lines: Line[], x: number): Line[] {
  const sections = runsOf(
    lines,
    (line, last) => line.baseline - last.baseline < 2.2 * Math.min(line.size, last.size),
  )
  const isOfColumns = (section: Line[]): boolean => {
    const phrases = phrasesIn(section)
    if (phrases.some(({ table }) => table)) return true
    if (section.length > 1)
      return (
        share(phrases, (phrase) => isLong(phrase) || beginsSmall(phrase.text)) > 0.4 ||
        share(section, (line) => line.phrases[0]!.left < x && line.phrases.at(-1)!.left > x) < 0.5
      )
    const next = phrasesIn(sections[sections.indexOf(section) + 1] ?? [])
    return (
      phrases.length === 2 &&
      phrases.every(({ left, size }) => next.some((other) => Math.abs(other.left - left) < size))
    )
  }
  return sections.slice(sections.findIndex(isOfColumns), sections.findLastIndex(isOfColumns) + 1).flat()
}

/** Where a gap between columns may run: just beside an edge that several long phrases share. */
function likelyGaps(lines: Line[]): number[] {
  const phrases = phrasesIn(lines)
  const whole = extentOf(phrases)
  const long = phrases.filter((phrase) => phrase.table ?? (phrase.text.length > 8 && !isFigure(phrase.text)))
  const margin = 0.3 * median(long.map(({ size }) => size))
  const shared = (edges: number[]): number[][] =>
    runsOf(
      edges.sort((a, b) => a - b),
      (edge, last) => edge - last < margin,
    ).filter(({ length }) => length > 1)
  return [
    ...shared(long.map(({ left }) => left)).map((edges) => edges[0]! - margin),
    ...shared(long.map(({ right }) => right)).map((edges) => edges.at(-1)! + margin),
  ]
    .filter((x) => x > whole.left && x < whole.right)
    .slice(0, MAX_TRIES)
}

/** The lines in stretches that are each read from top to bottom, in the order in which a person takes them. */
export function inReadingOrder(lines: Line[], isRightToLeft: boolean, depth = 0): Line[][] {
  if (lines.length < 2 || depth > MAX_DEPTH) return [lines]
  const bands = likelyGaps(lines).flatMap((x) => {
    const isOpen = ({ phrases }: Line): boolean =>
      phrases.every((phrase) => overlap(phrase, { left: x - 1, right: x + 1 }) <= 0)
    return runsOf(lines, (line, last) => isOpen(line) && isOpen(last))
      .filter(
        (run) =>
          run.length > 1 &&
          run.some(({ phrases }) => phrases[0]!.left < x) &&
          run.some(({ phrases }) => phrases.at(-1)!.left > x),
      )
      .flatMap((run) => cutAtEnds(run, x))
      .map((run) => ({ x, band: trimmed(run, x) }))
  })
  for (const { x, band } of bands.sort((a, b) => b.band.length - a.band.length).slice(0, MAX_TRIES)) {
    const [left, right] = [sideOf(band, x, true), sideOf(band, x, false)]
    if (!areColumns(left, right)) continue
    const start = lines.indexOf(band[0]!)
    const columns = isRightToLeft ? [right.lines, left.lines] : [left.lines, right.lines]
    return [lines.slice(0, start), ...columns, lines.slice(start + band.length)].flatMap((part) =>
      inReadingOrder(part, isRightToLeft, depth + 1),
    )
  }
  return [lines]
}
