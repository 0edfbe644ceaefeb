// Stores a CSV as a table.
import { firstOf, type Grid, readGrid } from '../../tables/reading/grid.js'
import { GIVE_ENCODING, linesOf, NOT_DECODED } from '../../tables/reading/lines.js'
import { loadRows } from '../../tables/reading/load.js'
import type { TextLoader } from '../../tables/text-tables.js'
import { Tally } from '../../tables/wording.js'
import { Unreadable } from '../../tree.js'
import { loadIfClean } from './clean.js'
import { TABLE_NAME } from './index.js'
import { type CsvRecord, recordsOf, separatorOf } from './records.js'

const FIRST_LINES = 500
/** A smaller file is soon read row by row. */
const LARGE_BYTES = 1024 ** 2
const FIRST_RECORDS = 2000

export const load: TextLoader['load'] = async (text, path) => {
  const found = separatorOf(firstOf(linesOf(text), FIRST_LINES))
  // No line holds a line feed, so each is then one field.
  const separator = found ?? '\n'
  const notes =
    found && found !== ',' ? [`Its fields are separated by ${found === '\t' ? 'tabs' : `"${found}"`}.`] : []
  const gridOf = (rows: Grid['rows']): Grid => ({ unit: 'line', rows, pointsMayGroup: separator === ';' })

  if (found && text.end > LARGE_BYTES && text.encoding === 'utf-8') {
    const start = readGrid(gridOf(() => firstOf(recordsOf(linesOf(text), separator), FIRST_RECORDS)))
    const table = start && (await loadIfClean(text.path, separator, start, path))
    if (table) return { table: { ...table, notes: [...notes, ...table.notes] }, name: 't', count: 1 }
  }

  let faults = { bytes: new Tally('line'), quotes: new Tally('line') }
  function* records(): Generator<CsvRecord> {
    faults = { bytes: new Tally('line'), quotes: new Tally('line') }
    for (const record of recordsOf(linesOf(text), separator)) {
      if (record.hasStrayQuote) faults.quotes.add(record.place)
      if (record.cells.some((cell) => cell.includes('\ufffd'))) faults.bytes.add(record.place)
      yield record
    }
  }
  const grid = readGrid(gridOf(records))
  if (!grid) throw new Unreadable('It holds no table: it is empty.')
  if (!found && grid.columns[0]!.type === 'VARCHAR') {
    const cause = 'no comma, semicolon, tab or bar divides its lines into fields'
    if (!TABLE_NAME.test(text.name)) throw new Unreadable(`It holds no table: ${cause}.`)
    notes.push(`It has one column, since ${cause}.`)
  }
  notes.push(
    ...faults.bytes.note(NOT_DECODED, GIVE_ENCODING),
    ...faults.quotes.note('A stray quote may have joined or split fields'),
    ...grid.notes,
  )
  return { table: await loadRows(grid.columns, grid.rows, notes, path), name: 't', count: 1 }
}
