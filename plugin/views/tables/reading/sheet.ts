// Stores a sheet as a table.
import { writeFileSync } from 'node:fs'
import { counted } from '../../../utilities/counted.js'
import type { Cell, Rows } from '../../tree.js'
import type { Described } from '../duckdb/stored.js'
import type { NumberedRow } from './cells.js'
import { readGrid } from './grid.js'
import { linesOf } from './lines.js'
import { loadRows } from './load.js'

/** A spreadsheet works to 15 digits, so 3 × 19.99 is 59.97 there, though it is stored as 59.96999999999999. */
function withoutNoise(cell: Cell): Cell {
  if (typeof cell !== 'number' || Number.isInteger(cell) || String(cell).length < 17) return cell
  const short = Number(cell.toPrecision(12))
  return short === Number(cell.toPrecision(15)) ? short : cell
}

/** A label that is merged down over several rows holds for each of them. A number would be counted again. */
function* rowsOf(sheet: Rows): Generator<NumberedRow> {
  const tall = (sheet.merged ?? []).filter(([first, , last]) => last > first).sort(([a], [b]) => b - a)
  const labels = new Map<number, { cell: Cell; lastRow: number }>()
  let place = 0
  for (const line of linesOf(sheet)) {
    place++
    const cells = line ? (JSON.parse(line) as Cell[]).map(withoutNoise) : []
    while (tall.at(-1)?.[0] === place) {
      const [, column, lastRow] = tall.pop()!
      const cell = cells[column - 1] ?? null
      if (typeof cell !== 'number') labels.set(column - 1, { cell, lastRow })
    }
    for (const [index, { cell, lastRow }] of labels) {
      if (lastRow < place) labels.delete(index)
      else if (line) cells[index] = cell
    }
    yield { place, cells: Array.from(cells, (cell) => cell ?? null) }
  }
}

/** `rank` is the higher the more it looks like a workbook's main table, and not like a cover or notes. */
export async function load(sheet: Rows, path: string): Promise<{ table: Described; rank: number } | null> {
  const grid = readGrid({ unit: 'row', rows: () => rowsOf(sheet) })
  if (!grid) {
    writeFileSync(path, '')
    return null
  }
  const notes = [
    ...(sheet.hidden ? ['The sheet is hidden.'] : []),
    ...(sheet.hiddenRows
      ? [`It includes ${counted(sheet.hiddenRows, 'row')} that the sheet hides or filters out.`]
      : []),
    ...(sheet.notes ?? []),
    ...grid.notes,
  ]
  const table = await loadRows(grid.columns, grid.rows, notes, path)
  const isTable = grid.layout.header !== undefined && table.columns.length > 1 && table.rows! > 0
  const hasValues = table.columns.some(({ type }) => type !== 'VARCHAR')
  const signs = [
    isTable,
    isTable && !sheet.hidden,
    isTable && (hasValues || table.columns.length > 2 || table.rows! > 10),
  ]
  return { table, rank: signs.filter(Boolean).length }
}
