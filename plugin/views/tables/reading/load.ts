// Stores rows whose columns have been settled as a table.
import { closeSync, openSync, rmSync } from 'node:fs'
import { TextFile } from '../../text/text-file.js'
import { Unreadable } from '../../tree.js'
import { withConnection } from '../duckdb/connection.js'
import { type Described, describeStored, store } from '../duckdb/stored.js'
import { identifier, literal } from '../wording.js'

const MAX_COLUMNS = 2000

export function checkWidth(columns: number): void {
  if (columns > MAX_COLUMNS)
    throw new Unreadable(`It has more than ${MAX_COLUMNS} columns, the limit for a table.`)
}

export interface Plan<Value> {
  name: string
  type: string
  /** Its place among a row's cells. */
  index: number
  spell: (value: Value) => string | undefined
  /** The SQL that makes its value from what was read as `type`. */
  convert?: (column: string) => string
}

/** `notes` are on how the rows were read. */
export function loadRows<Value>(
  columns: Plan<Value>[],
  rows: Iterable<(Value | null | undefined)[]>,
  notes: string[],
  path: string,
): Promise<Described> {
  return withConnection(async (connection) => {
    let longest = 0
    await TextFile.write(path, (file) => {
      for (const cells of rows) {
        // A first field that is never empty keeps a row of NULLs from being an empty line.
        let line = '0'
        for (const { index, spell, type } of columns) {
          const value = cells[index]
          const text = value == null ? undefined : spell(value)
          const isText = type === 'VARCHAR' && text !== undefined
          line += isText ? `,"${text.includes('"') ? text.replaceAll('"', '""') : text}"` : `,${text ?? ''}`
        }
        longest = Math.max(longest, line.length)
        file.add(line)
      }
    })
    // The table takes the place of the CSV, of which nothing is left even if this process is killed.
    const csv = openSync(path, 'r')
    try {
      rmSync(path)
      const types = columns.map(({ type }, index) => `c${index}: ${literal(type)}`)
      const values = columns.map(
        ({ name, convert }, index) => `${convert?.(`c${index}`) ?? `c${index}`} AS ${identifier(name)}`,
      )
      const source = `read_csv('/dev/fd/${csv}', ${STRICT_CSV}, delim = ',', new_line = '\\n', allow_quoted_nulls = false,
        max_line_size = ${Math.max(1024 ** 2, 4 * longest)}, columns = {start: 'VARCHAR', ${types.join(', ')}})`
      await store(connection, `SELECT ${values.join(', ')} FROM ${source}`, path)
    } finally {
      closeSync(csv)
    }
    return describeStored(connection, path, notes)
  })
}

/** Options of `read_csv` with which it guesses nothing. */
export const STRICT_CSV = `auto_detect = false, header = false, quote = '"', escape = '"', compression = 'none', hive_partitioning = false`
