// What the order in which a page was drawn tells of its layout. Most programs draw a table cell by cell.
import { phrasesIn } from './lines.js'
import { count, type Extent, type Line, type Phrase, runsOf } from './shapes.js'
import { spanOf } from './table-columns.js'
import { isFigure } from './wording.js'

const placeOf = ({ words }: Phrase): number => words[0]?.from ?? NaN

const inDrawnOrder = (phrases: Phrase[]): Phrase[] =>
  phrases.filter((phrase) => Number.isFinite(placeOf(phrase))).sort((a, b) => placeOf(a) - placeOf(b))

const lowestOf = (phrases: Phrase[]): number =>
  phrases.reduce((most, { baseline }) => Math.max(most, baseline), -Infinity)

/** Whether a phrase stands higher than the one that was drawn before it. */
const goesUp = (phrases: Phrase[]): boolean =>
  phrases.some(({ baseline, size }, at) => at > 0 && baseline < phrases[at - 1]!.baseline - 0.4 * size)

export function isDrawnBefore(earlier: Line[], later: Line[]): boolean {
  const last = phrasesIn(earlier).reduce((most, phrase) => Math.max(most, placeOf(phrase) || 0), -1)
  return !phrasesIn(later).some((phrase) => placeOf(phrase) <= last)
}

/** Down the left side, up again to the right, and on below both, row after row. Columns of prose are not drawn so. */
export function isDrawnByCells(left: Line[], right: Line[]): boolean {
  const onRight = new Set(phrasesIn(right))
  const drawn = inDrawnOrder([...phrasesIn(left), ...onRight])
  const rows = runsOf(drawn, (phrase, last) => onRight.has(phrase) || !onRight.has(last))
  return (
    rows.length > 2 &&
    rows.some(goesUp) &&
    rows.every((row, at) => at === 0 || row[0]!.baseline > lowestOf(rows[at - 1]!))
  )
}

/**
 * For each line of a table, whether it goes on with the row above, where that can be told. It can for a row in which
 * the drawing goes back up from one cell to the next, as it does after a wrapped cell.
 */
export function rowsAsDrawn(lines: Line[], columns: Extent[]): (boolean | undefined)[] {
  const drawn = inDrawnOrder(phrasesIn(lines))
  if (!goesUp(drawn)) return []
  const columnOf = new Map(drawn.map((phrase) => [phrase, spanOf(phrase, columns)[0]]))
  const lineOf = new Map(lines.flatMap(({ phrases }, at) => phrases.map((phrase) => [phrase, at] as const)))
  // A row ends where the drawing goes back to the left.
  const rows = runsOf(drawn, (phrase, last) => columnOf.get(phrase)! >= columnOf.get(last)!)
  const goesOn: (boolean | undefined)[] = []
  for (const row of rows.length > 2 ? rows.filter(goesUp) : []) {
    const cells = runsOf(row, (phrase, last) => columnOf.get(phrase) === columnOf.get(last))
    if (cells.some((cell) => count(cell, ({ text }) => isFigure(text)) > 1)) continue
    // Its first and last cells may have run together with rows that have no other cell.
    const spans = cells
      .slice(1)
      .map((cell, at) => [lineOf.get(cell[0]!)!, lineOf.get(cells[at]!.at(-1)!)!] as const)
    for (const [top, bottom] of spans) {
      const isOwn = lines
        .slice(top, bottom + 1)
        .every(({ phrases }) => phrases.every((one) => row.includes(one)))
      for (let at = top + 1; isOwn && at <= bottom; at++) goesOn[at] = true
    }
    const first = row.reduce((least, phrase) => Math.min(least, lineOf.get(phrase)!), Infinity)
    if (goesOn[first + 1] && lineOf.get(row[0]!)! > first) goesOn[first] ??= false
  }
  return goesOn
}
