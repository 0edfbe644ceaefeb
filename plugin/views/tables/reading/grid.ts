// Reads a grid of cells, as people fill one, as a table. It goes through the rows twice: to judge them, and to store them.
import { someOf } from '../../advice.js'
import type { Cell } from '../../tree.js'
import { distinctNames } from '../database.js'
import { nameInSql, Tally } from '../wording.js'
import { Body } from './body.js'
import { type NumberedRow, rowText } from './cells.js'
import { Column, type Filled, type Typed } from './column.js'
import { fitOf, type Layout, layoutOf } from './header.js'
import { checkWidth, type Plan } from './load.js'

/** The header is looked for, and the usual row is learned, among this many rows. */
const FIRST_ROWS = 200

export interface Grid {
  /** What a place in it is called. */
  unit: 'line' | 'row'
  /** Gives them anew each time. */
  rows(): Iterable<NumberedRow>
  /** Whether its kind of file often has points between thousands. */
  pointsMayGroup?: boolean
}

export interface GridTable {
  layout: Layout
  columns: (Plan<Filled> & Typed)[]
  rows: Iterable<Cell[]>
  notes: string[]
}

/** Spaces around a text mean nothing. */
function* filledRows(grid: Grid): Generator<NumberedRow, void> {
  for (const row of grid.rows()) {
    checkWidth(row.cells.length)
    row.cells = row.cells.map((cell) => (typeof cell === 'string' ? cell.trim() || null : cell))
    if (row.cells.some((cell) => cell !== null)) yield row
  }
}

export function firstOf<T>(items: Iterable<T>, count: number): T[] {
  const first: T[] = []
  for (const item of items) if (first.push(item) === count) break
  return first
}

function headerNotes({ header, groups, kinds, firstPlace }: Layout, unit: string): string[] {
  if (!header) return [`No header was found, so ${unit} ${firstPlace} is data and the columns are numbered.`]
  if (groups) return [`The names of the columns join ${unit}s ${groups.place} and ${header.place}.`]
  // A header looks like any other row if all are text, or if its names are years.
  const isGuess = kinds.every((kind) => kind === 'text') || fitOf(header, kinds).fits > 0
  return isGuess ? [`The header is taken to be ${unit} ${header.place}.`] : []
}

export function renamedNote(names: string[]): string[] {
  return names.length > 0
    ? [`Columns whose names are empty or alike are called ${someOf(names.map(nameInSql), 150)}.`]
    : []
}

/** Undefined if all of its cells are empty. */
export function readGrid(grid: Grid): GridTable | undefined {
  const { unit } = grid
  const first = firstOf(filledRows(grid), FIRST_ROWS)
  if (first.length === 0) return undefined
  const layout = layoutOf(first)
  const body = new Body(layout, unit)
  const found: (Column | undefined)[] = layout.names.map((name) => (name ? new Column(unit) : undefined))
  const [wider, shorter, unlabelled] = [new Tally(unit), new Tally(unit), new Tally(unit)]
  let count = 0
  const named = layout.names.findLastIndex(Boolean) + 1
  for (const row of filledRows(grid)) {
    if (!body.judge(row)) continue
    const { cells, place } = row
    cells.forEach((cell, index) => cell !== null && (found[index] ??= new Column(unit)).add(cell, place))
    if (layout.header && cells.length > named && cells.slice(named).some((cell) => cell !== null))
      wider.add(place, rowText(row))
    if (++count > 1 && cells[0] === null) unlabelled.add(place)
    if (unit === 'line' && cells.length < named) shorter.add(place)
  }

  const given = Array.from(found, (_, index) => layout.names[index] ?? '')
  const names = distinctNames(given, 'column')
  const pointsMayGroup = grid.pointsMayGroup === true || found.some((column) => column?.hasDecimalCommas)
  const columns = found.flatMap((column, index) =>
    column ? [{ name: names[index]!, index, ...column.settle(names[index]!, pointsMayGroup) }] : [],
  )
  const renamed = columns.filter(
    ({ name, index }) => layout.header && name !== given[index]!.replace(/\s+/g, ' '),
  )
  const notes = [
    ...headerNotes(layout, unit),
    ...body.finish(),
    ...wider.note('More values than the header has names, so they may stand in the wrong columns'),
    ...shorter.note('Fewer fields than the header, so the last columns are NULL'),
    // A pivot table, and merged cells saved as CSV, give a label only once for all of its rows.
    ...(columns[0]?.index === 0 &&
    columns[0].type === 'VARCHAR' &&
    !columns[0].isBlank &&
    unlabelled.count * 4 >= count
      ? unlabelled.note(`${nameInSql(names[0]!)} is NULL where it may stand for the label above`)
      : []),
    ...renamedNote(renamed.map(({ name }) => name)),
    ...columns.flatMap(({ notes }) => notes),
  ]
  function* rows(): Generator<Cell[]> {
    for (const row of filledRows(grid)) if (body.holds(row)) yield row.cells
  }
  return columns.length > 0 ? { layout, columns, rows: rows(), notes } : undefined
}
