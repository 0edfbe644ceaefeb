// Finds the tables whose rules form a grid.
import { isChart } from './charts.js'
import { type Grid, gridsOf, NEAR, slotOf } from './grids.js'
import { linesOf, phraseOf, phrasesIn } from './lines.js'
import {
  areaOf,
  type Box,
  count,
  holds,
  type Line,
  middleOf,
  overlap,
  type Phrase,
  type Rules,
  share,
  widthOf,
} from './shapes.js'
import { columnsOf } from './table-columns.js'
import { bodyRows, type Row, tableRows } from './table-rows.js'
import { beginsSmall, isFigure, isFull, isListMark } from './wording.js'

const MAX_CELL_LINES = 40
/** In a cell of a table that holds another. With more, its rules lay out the page. */
const MAX_OUTER_LINES = 4
/** In sizes of the type. A narrower column without text only sets others apart. */
const MIN_EMPTY_WIDTH = 2.5
const INNER_TABLE = '(the table below)'

export interface RuledTable {
  box: Box
  rows: Row[]
}

/** The rows of a band in which several records stand without rules between them. */
function recordsIn(lines: Line[], grid: Grid, isFirst: boolean, bands: number): Row[] | undefined {
  if (lines.length < 2) return undefined
  const { columns } = grid
  const valuesOf = ({ phrases }: Line): Phrase[] =>
    phrases.filter(({ left }) => left > columns[0]!.right - NEAR)
  const labelled = lines.filter((line) => ![0, line.phrases.length].includes(valuesOf(line).length))
  const hasFigures = (line: Line): boolean => share(valuesOf(line), ({ text }) => isFigure(text)) >= 0.5
  const isMany =
    count(labelled, hasFigures) > (isFirst ? 2 : 1) ||
    (!isFirst && count(lines, (line) => valuesOf(line).length > 1 && hasFigures(line)) > 2)
  // Nothing but a new row explains why each line of the first column should end early.
  const breaksEarly = ({ phrases: [label] }: Line, at: number): boolean =>
    at === 0 ||
    (!isListMark(label!.words[0]!.text) &&
      !isFull(labelled[at - 1]!.phrases[0]!, label!, 0.8 * widthOf(columns[0]!)))
  const isList = !isFirst && labelled.length > 3 && labelled.every(breaksEarly)
  const followsBlank = (line: Line): boolean => {
    const above = lines[lines.indexOf(line) - 1]
    return (
      !!above &&
      line.baseline - above.baseline > 1.9 * line.size &&
      !line.phrases.some(({ text }) => beginsSmall(text))
    )
  }
  const isSpaced = !isFirst && labelled.length > 1 && labelled.slice(1).every(followsBlank)
  if (isMany || isList || isSpaced) return bodyRows(lines, columns, [])
  // With hardly a rule across, the text alone must tell the rows.
  const rows = bands <= 3 && (!isFirst || bands === 1) ? bodyRows(lines, columns, []) : []
  return count(rows, (row) => count(row, ({ length }) => length) > 1) > 2 ? rows : undefined
}

/** A cell that spans others has its text in the first of them. */
function gridRows(grid: Grid, bands: Line[][]): Row[] {
  const { columns } = grid
  const filled = count(bands, ({ length }) => length)
  const firstFilled = bands.findIndex(({ length }) => length > 0)
  const placed = bands.map((lines) => {
    const row: Row = columns.map(() => [])
    for (const phrase of phrasesIn(lines)) row[slotOf(grid.xs, middleOf(phrase))]!.push(phrase)
    return row
  })
  const inCell = (band: number, column: number): Phrase[] => placed[band]![column]!
  /** Whether a column has just one text between the rules above and below a band. */
  function isOneText(band: number, column: number): boolean {
    let [first, last] = [band, band]
    while (!grid.hasTop(first, column)) first--
    while (last + 1 < bands.length && !grid.hasTop(last + 1, column)) last++
    const texts = bands
      .slice(first, last + 1)
      .map((_, at) => inCell(first + at, column))
      .filter(({ length }) => length > 0)
    const readsOn = texts.length <= 2 || share(texts, ([own]) => beginsSmall(own!.text)) > 0.3
    return readsOn && texts.every(([own], at) => at === 0 || goesOn(texts[at - 1]!.at(-1)!, own!))
  }
  let above: Phrase[][] = []
  return bands.flatMap((lines, band) => {
    const records = recordsIn(lines, grid, band === firstFilled, filled)
    if (records) {
      above = []
      return records
    }
    const row: Row = columns.map(() => [])
    const owners: Phrase[][] = []

    // A rule may be left out between two cells that each have a text of their own.
    const standsAlone = (column: number, owner: Phrase[]): boolean =>
      owner.length > 0 &&
      inCell(band, column).length > 0 &&
      [...owner, ...inCell(band, column)].every(
        (phrase) => overlap(phrase, { left: grid.xs[column]! - 1, right: grid.xs[column]! + 1 }) < 2,
      )
    columns.forEach((_, column) => {
      const own = inCell(band, column)
      const [left, upper] = [owners[column - 1], above[column]]
      if (left && !grid.hasLeft(band, column) && !standsAlone(column, left)) owners[column] = left
      else if (upper && !grid.hasTop(band, column) && isOneText(band, column)) owners[column] = upper
      else owners[column] = row[column]!
      owners[column].push(...own)
    })
    above = owners
    return [row]
  })
}

const goesOn = (above: Phrase, below: Phrase): boolean =>
  below.baseline - above.baseline < 1.6 * below.size && !(isFigure(above.text) && isFigure(below.text))

/** Whether the rules part only groups of columns. */
function hasUnruledColumns(grid: Grid, lines: Line[]): boolean {
  return grid.columns.some((column) => {
    const own = lines
      .map(({ phrases }) =>
        phrases.filter((phrase) => middleOf(phrase) > column.left && middleOf(phrase) < column.right),
      )
      .filter(({ length }) => length > 0)
    const split = own.filter(
      (phrases) =>
        count(phrases, ({ text }) => !isListMark(text) && !/^[\p{Sc}%]$/u.test(text)) > 1 &&
        phrases.some(({ text }) => isFigure(text)),
    )
    return split.length > 2 && split.length > 0.4 * own.length
  })
}

function withoutEmpty(rows: Row[], isKept: (column: number) => boolean = () => false): Row[] {
  const isUsed = rows[0]!.map((_, column) => rows.some((row) => row[column]!.length > 0) || isKept(column))
  return rows
    .filter((row) => row.some(({ length }) => length > 0))
    .map((row) => row.filter((_, column) => isUsed[column]))
}

/** A title or notes inside the table's frame. */
function isCaption(grid: Grid, band: number, lines: Line[]): boolean {
  return (
    lines.length === 0 ||
    (lines.every(({ phrases }) => phrases.length <= 2) &&
      grid.columns.every((_, column) => column === 0 || !grid.hasLeft(band, column)) &&
      share(lines, ({ phrases }) => phrases.length === 1) >= 0.5)
  )
}

/** Whether many cells hold phrases that stand side by side, so that the rules are not those of its cells. */
function isCrowded(rows: Row[], lines: Line[]): boolean {
  const hasGap = ({ phrases }: Line): boolean =>
    (phrases.length > 1 || phrases[0]!.words.length > 1) &&
    phrases
      .flatMap(({ words }) => words)
      .filter(({ text }) => !isListMark(text) && !/^[\p{Sc}%]$/u.test(text))
      .some(
        (word, at, words) =>
          at > 0 && word.left - words[at - 1]!.right > 2 * word.size && !beginsSmall(word.text),
      )
  const crowded = count(rows.flat().flatMap(linesOf), hasGap)
  return crowded > 2 && crowded > 0.25 * lines.length
}

function tableIn(grid: Grid, phrases: Phrase[]): RuledTable | undefined {
  const all = grid.bandsOf(phrases)
  const isOwn = (lines: Line[], band: number): boolean => !isCaption(grid, band, lines)
  const [first, last] = [all.findIndex(isOwn), all.findLastIndex(isOwn)]
  if (first < 0) return undefined
  const bands = all.map((lines, band) => (band < first || band > last ? [] : lines))
  const lines = bands.flat()
  // The rest of a table from the page before has no header, so a whole column of it may be empty.
  const isBoxed = (column: number): boolean =>
    widthOf(grid.columns[column]!) > MIN_EMPTY_WIDTH * lines[0]!.size &&
    bands.every((own, band) => own.length === 0 || grid.isBoxed(band, column))
  const rows = hasUnruledColumns(grid, lines)
    ? withoutEmpty(tableRows(lines, columnsOf(lines), grid.rules.across))
    : withoutEmpty(gridRows(grid, bands), isBoxed)
  const cells = rows.flat()
  const filled = count(cells, ({ length }) => length)
  const fullRows = count(rows, (row) => count(row, ({ length }) => length) > 1)
  const isLoneRow = rows.length === 1 && filled > 1 && cells.length > filled
  const isTable =
    (all.length === 1 ? isLoneRow : fullRows > 1 || (fullRows === 1 && rows.length > 1 && filled > 3)) &&
    !isCrowded(rows, lines) &&
    !isChart(rows) &&
    filled > 0.15 * cells.length &&
    // A chart's grid lines make many cells, of which few hold a label.
    rows.length * rows[0]!.length > 0.2 * (last - first + 1) * grid.columns.length &&
    cells.every(
      ({ length }) =>
        length <= MAX_CELL_LINES && length <= Math.max(MAX_CELL_LINES / 4, 0.4 * phrases.length),
    )
  return isTable
    ? { box: { ...grid.box, top: grid.ys[first]!, bottom: grid.ys[last + 1]! }, rows }
    : undefined
}

function isSmallCell({ left, right, top, bottom }: Box, { xs, ys, box }: Grid): boolean {
  const crosses = (edges: number[], from: number, to: number): boolean =>
    edges.some((edge) => edge > from + NEAR && edge < to - NEAR)
  return (
    !crosses(xs, left, right) &&
    !crosses(ys, top, bottom) &&
    (right - left) * (bottom - top) < 0.5 * areaOf(box)
  )
}

/** What stands for a table in the cell of another. */
function pointerTo({ box: { left, right, top }, rows }: RuledTable): Phrase {
  const { size } = rows.flat(2)[0]!
  return phraseOf([{ text: INNER_TABLE, left, right, baseline: top + size, size, from: NaN, to: NaN }])
}

/** The tables, and the phrases that are in none. */
export function ruledTables(phrases: Phrase[], rules: Rules): { tables: RuledTable[]; rest: Phrase[] } {
  const tables: RuledTable[] = []
  let rest = phrases
  for (const grid of gridsOf(rules, phrases)) {
    const inner = tables.filter(({ rows }) => holds(grid.box, rows.flat(2)[0]!))
    // A frame around a table is part of the page's design, unless that table is only one of its cells.
    if (!inner.every(({ box }) => isSmallCell(box, grid))) continue
    const table = tableIn(grid, [
      ...rest.filter((phrase) => holds(grid.box, phrase)),
      ...inner.map(pointerTo),
    ])
    if (!table || (inner.length > 0 && table.rows.flat().some(({ length }) => length > MAX_OUTER_LINES)))
      continue
    const taken = new Set(table.rows.flat(2).flatMap(({ words }) => words))
    tables.push(table)
    rest = rest.filter(({ words }) => !taken.has(words[0]!))
  }
  return { tables, rest }
}
