// The rows of a table whose cells are not all ruled: which lines are its header, and which go on with the row above.
import { rowsAsDrawn } from './drawing-order.js'
import { joined, phrasesIn } from './lines.js'
import {
  count,
  type Extent,
  extentOf,
  heightOf,
  type Line,
  median,
  middleOf,
  overlap,
  type Phrase,
  type Rule,
  runsOf,
  share,
  widthOf,
} from './shapes.js'
import { spanOf, withCellsParted } from './table-columns.js'
import { beginsCapital, beginsSmall, isBullet, isFigure, isFull, isUnfinished, wordCount } from './wording.js'

/** Each cell has its phrases from the top down. */
export type Row = Phrase[][]

const MAX_HEADER_LINES = 9

/** A line's phrases by their first columns. */
function cellsOf({ phrases }: Line, columns: Extent[]): (Phrase | undefined)[] {
  const cells = Array<Phrase | undefined>(columns.length).fill(undefined)
  for (const phrase of phrases) {
    const [first] = spanOf(phrase, columns)
    cells[first] = cells[first] ? joined([cells[first], phrase]) : phrase
  }
  return cells
}

function rulesBetween(above: Line | Phrase, below: Line | Phrase, across: Rule[]): Rule[] {
  const [top, bottom] = [heightOf(above), heightOf(below)]
  return across.filter(({ at }) => at > top && at < bottom)
}

const extentOfRule = ({ from, to }: Rule): Extent => ({ left: from, right: to })

/** Whether rules run between two lines over most of a table's width. */
export function areRuledApart(above: Line, below: Line, table: Extent, across: Rule[]): boolean {
  const lengths = rulesBetween(above, below, across).map((rule) =>
    Math.max(overlap(extentOfRule(rule), table), 0),
  )
  return lengths.reduce((sum, length) => sum + length, 0) > 0.8 * widthOf(table)
}

/** Whether `below` reads as the next line of the cell in which `above` stands. */
function wraps(above: Phrase, below: Phrase, column: Extent, isTight: boolean): boolean {
  if (isFigure(above.text) && isFigure(below.text)) return /[-–/]$/.test(above.text) && above.text.length > 2
  if (isTight) return true
  if (below.baseline - above.baseline > 1.6 * below.size || above.text.endsWith(':')) return false
  if (above.words[0]?.heavy !== below.words[0]?.heavy && wordCount(above) < 6) return false
  if (isUnfinished(above.text)) return true
  const isLong = wordCount(above) > 1 && isFull(above, below, 0.85 * widthOf(column))
  if (beginsSmall(below.text)) return isLong || beginsCapital(above.text)
  if (below.text.startsWith('(')) return !isFigure(above.text)
  return wordCount(above) > 3 && isFull(above, below, widthOf(column)) && !isBullet(below.text[0]!)
}

/** Below this distance two lines are of one row. It is 0 unless rows are set further apart than their own lines. */
function tightDistance(lines: Line[], cells: (Phrase | undefined)[][]): number {
  const distance = (at: number): number => lines[at]!.baseline - lines[at - 1]!.baseline
  const beginsRow = (at: number): boolean => {
    const filled = cells[at]!.filter((cell) => cell !== undefined)
    const isFresh = filled.some(({ text }) => isFigure(text)) || !filled.some(({ text }) => beginsSmall(text))
    return cells[at]![0] !== undefined && filled.length > 1 && isFresh
  }
  const later = [...lines.keys()].slice(1)
  const pitches = later
    .filter(beginsRow)
    .map(distance)
    .sort((a, b) => a - b)
  const byRows = 0.88 * (pitches[pitches.length >> 2] ?? 0)

  // Sentences that go on in the next line show how far apart the lines of a cell are.
  const leadings = cells[0]!.flatMap((_, column) => {
    const stack = cells.flatMap((row) => row[column] ?? [])
    return stack
      .slice(1)
      .flatMap((below, at) =>
        beginsSmall(below.text) && wordCount(stack[at]!) > 2 ? below.baseline - stack[at]!.baseline : [],
      )
  })
  const byCells = 1.1 * median(leadings)
  const isSpaced =
    later.some((at) => distance(at) > byCells) &&
    !later.some((at) => distance(at) < byCells && beginsRow(at) && beginsRow(at - 1))
  return Math.min(Math.max(byRows, isSpaced ? byCells : 0), 1.6 * median(lines.map(({ size }) => size)))
}

function continuesRow(row: Row, cells: (Phrase | undefined)[], columns: Extent[], isTight: boolean): boolean {
  const below = [...cells.keys()].filter((at) => cells[at] && row[at]!.length > 0)
  const goesOn = (at: number): boolean => wraps(row[at]!.at(-1)!, cells[at]!, columns[at]!, isTight)
  if (isTight) return below.every(goesOn)
  const [hasValues, hadValues] = [cells.slice(1).some(Boolean), row.slice(1).some((cell) => cell.length > 0)]
  if (!cells[0]) {
    const isText = (at: number): boolean => !isFigure(row[at]!.at(-1)!.text) && !isFigure(cells[at]!.text)
    return below.some(goesOn) && below.every((at) => goesOn(at) || isText(at))
  }
  if (below[0] !== 0 || !below.every(goesOn)) return false
  const [label, more] = [row[0]!.at(-1)!, cells[0]]
  if (hasValues && hadValues) {
    const isSmall = (at: number): boolean => beginsSmall(cells[at]!.text)
    return (
      below.length > 1 &&
      below.every(isSmall) &&
      !beginsSmall(row[0]![0]!.text) &&
      !cells.some((cell) => cell && isFigure(cell.text))
    )
  }
  // A label's next line is never set further left, and a capital there is more likely a new label.
  const indent = (more.left - label.left) / label.size
  return (
    indent > -0.3 &&
    (!beginsCapital(more.text) || (!hasValues && indent > 0.3) || (!hadValues && isUnfinished(label.text)))
  )
}

/** Groups the lines of a table's body. Rules decide where they part most of its rows. */
export function bodyRows(
  lines: Line[],
  columns: Extent[],
  across: Rule[],
  asDrawn = rowsAsDrawn(lines, columns),
): Row[] {
  if (lines.length === 0) return []
  const cells = lines.map((line) => cellsOf(line, columns))
  const table = extentOf(columns)
  const tight = tightDistance(lines, cells)
  const isRuled = lines.map((line, at) => at > 0 && areRuledApart(lines[at - 1]!, line, table, across))
  const bands = runsOf([...lines.keys()], (at) => !isRuled[at])
  const isRecord = (at: number): boolean =>
    cells[at]![0] !== undefined && cells[at]!.slice(1).some((cell) => cell && !beginsSmall(cell.text))
  const rulesDecide = bands.length > 2 && share(bands, (band) => count(band, isRecord) <= 1) >= 0.75

  const rows: Row[] = []
  lines.forEach((line, at) => {
    const distance = line.baseline - (lines[at - 1]?.baseline ?? -Infinity)
    const isTight = rulesDecide || distance < Math.max(tight, 0.85 * line.size)
    if (at === 0 || isRuled[at] || !(asDrawn[at] ?? continuesRow(rows.at(-1)!, cells[at]!, columns, isTight)))
      rows.push(columns.map(() => []))
    cells[at]!.forEach((cell, column) => cell && rows.at(-1)![column]!.push(cell))
  })
  return rows
}

/** A figure that would hardly head a column, as a year might. */
const isValue = (cell?: Phrase): boolean =>
  !!cell && isFigure(cell.text) && !/^\(?(19|20)\d\d\b/.test(cell.text)

/** How many of the first lines are a header, as far as rules or figures tell. */
function headerLength(lines: Line[], columns: Extent[], across: Rule[]): number {
  const top = lines.slice(0, MAX_HEADER_LINES + 1)
  const cells = top.map((line) => cellsOf(line, columns))
  const firstRecord = cells.findIndex(
    ([label, ...values]) => label && 2 * count(values, isValue) > count(values, Boolean),
  )
  const labelsAbove = (end: number): number =>
    count(
      cells.slice(0, end),
      ([label, ...rest]) => label && !/^[\p{Ll}(]/u.test(label.text) && rest.some(Boolean),
    )
  // A rule may also run between two levels of headings.
  const beginsBody = (at: number): boolean =>
    !!cells[at]![0] ||
    ((firstRecord <= at || cells[at]!.some(isValue)) && cells.slice(0, at).some(([label]) => label))
  const ruled = top.findIndex(
    (line, at) => at > 0 && areRuledApart(top[at - 1]!, line, extentOf(columns), across) && beginsBody(at),
  )
  const isHeaderRule = firstRecord < 0 ? labelsAbove(ruled) <= 2 : ruled <= firstRecord + 1
  if (ruled > 0 && ruled < lines.length - 1 && isHeaderRule) return ruled
  if (firstRecord <= 0 || labelsAbove(firstRecord) > 1) return 0

  // Rows without a label may come before the first that has one.
  const values = cells.findIndex((row) => row.some(isValue))
  const isRow =
    values > 0 &&
    cells[0]![0] &&
    (cells[0]!.every(Boolean) || top[values]!.phrases.every(isValue)) &&
    !top[values - 1]!.phrases.some(({ text }) => isUnfinished(text))
  return cells.slice(0, isRow ? values : firstRecord).findLastIndex((row) => row.slice(1).some(Boolean)) + 1
}

type ColumnSpan = [first: number, last: number]

/** The columns of a rule that lies under this heading and no other. */
function underlinedSpan(
  heading: Phrase,
  others: Phrase[],
  rules: Rule[],
  columns: Extent[],
): ColumnSpan | undefined {
  const rule = rules
    .map(extentOfRule)
    .find(
      (extent) =>
        overlap(extent, heading) > 0.5 * widthOf(heading) &&
        others.every((other) => overlap(extent, other) <= 0),
    )
  const under = [...columns.keys()].filter(
    (at) => rule && overlap(rule, columns[at]!) > 0.5 * widthOf(columns[at]!),
  )
  return under.length > 0 && under.length < columns.length ? [under[0]!, under.at(-1)!] : undefined
}

/** The most columns in whose middle a heading stands, of those that are nearer to it than to the `others` on its line. */
function centredSpan(heading: Phrase, others: Phrase[], next: Line, columns: Extent[]): ColumnSpan {
  const [first, last] = spanOf(heading, columns)
  const isStacked = next.phrases.some(
    ({ left, right }) =>
      Math.min(Math.abs(left - heading.left), Math.abs(right - heading.right)) < 0.1 * heading.size,
  )
  const offCentre = (from: number, to: number): number =>
    Math.abs((columns[from]!.left + columns[to]!.right) / 2 - middleOf(heading)) / heading.size

  const isOfOneColumn = first === last && (offCentre(first, last) < 0.3 || isStacked)
  if (first === 0 || isOfOneColumn) return [first, last]
  const rivals = others.filter(({ right }) => right > columns[1]!.left)
  const isFree = (at: number): boolean =>
    at > 0 &&
    at < columns.length &&
    rivals.every((other) => overlap(other, columns[at]!) < Math.min(0, overlap(heading, columns[at]!)))
  const tolerance = first < last ? 1.5 : 0.8
  let best: ColumnSpan = [first, last]
  for (let from = first; from === first || isFree(from); from--) {
    for (let to = last; to === last || isFree(to); to++) {
      const isWider = to - from > best[1] - best[0] && (first < last || to - from < 3)
      if (isWider && offCentre(from, to) < tolerance) best = [from, to]
    }
  }
  return best
}

/** A heading stands in the first column that it covers, and in the row below any wider heading above it. */
function headerRows(lines: Line[], columns: Extent[], across: Rule[]): Row[] {
  const rows: Row[] = []
  const lowest: ({ first: number; last: number; row: number; phrases: Phrase[] } | undefined)[] = []
  lines.forEach((line, at) => {
    for (const phrase of line.phrases) {
      const [next, others] = [lines[at + 1], line.phrases.filter((other) => other !== phrase)]
      const [first, last] = next
        ? (underlinedSpan(phrase, others, rulesBetween(phrase, next, across), columns) ??
          centredSpan(phrase, others, next, columns))
        : spanOf(phrase, columns)
      const above = lowest[first]
      const isRuledOff = (upper: Phrase): boolean =>
        rulesBetween(upper, phrase, across).some((rule) => overlap(extentOfRule(rule), phrase) > 0)
      if (above?.first === first && above.last === last && !isRuledOff(above.phrases.at(-1)!)) {
        above.phrases.push(phrase)
        continue
      }
      const row =
        Math.max(
          ...columns.map((_, column) => (column < first || column > last ? -1 : (lowest[column]?.row ?? -1))),
        ) + 1
      const heading = { first, last, row, phrases: [phrase] }
      ;(rows[row] ??= columns.map(() => []))[first] = heading.phrases
      for (let column = first; column <= last; column++) lowest[column] = heading
    }
  })
  return rows
}

export function tableRows(given: Line[], columns: Extent[], allAcross: Rule[]): Row[] {
  const lines = withCellsParted(given, columns)
  const table = extentOf(phrasesIn(lines))
  const across = rulesBetween(lines[0]!, lines.at(-1)!, allAcross).filter(
    (rule) => overlap(extentOfRule(rule), table) > 0,
  )
  const asDrawn = rowsAsDrawn(lines, columns)
  let length = headerLength(lines, columns, across)
  while (asDrawn[length]) length--
  return [
    ...headerRows(lines.slice(0, length), columns, across),
    ...bodyRows(lines.slice(length), columns, across, asDrawn.slice(length)),
  ]
}
