// A table for each sheet that holds one.
import { type Database, type Node, Unreadable, type ViewedFile } from '../tree.js'
import { distinctNames, duckDatabase, type StoredTable, tableHelper } from './database.js'
import { DUCKDB } from './failures.js'
import type * as reading from './reading/sheet.js'
import { nameInSql } from './wording.js'

const READING = new URL('./reading/sheet.js', import.meta.url)

export async function databaseOfSheets(file: ViewedFile, sheets: Node[]): Promise<Database> {
  const names = distinctNames(
    sheets.map(({ name }) => name),
    'sheet',
  )
  const tables: StoredTable[] = []
  const ranks = new Map<StoredTable, number>()
  const failures: string[] = []
  for (const [index, sheet] of sheets.entries()) {
    const name = names[index]!
    try {
      const { path, details } = await file.keep(`table of sheet ${index}`, async (tablePath, signal) =>
        tableHelper.callerOf<typeof reading>(READING, signal)('load', await sheet.rows!(), tablePath),
      )
      if (!details) continue
      tables.push({ ...details.table, name, path })
      ranks.set(tables.at(-1)!, details.rank)
    } catch (error) {
      // Without DuckDB, every sheet fails alike.
      if (!(error instanceof Unreadable) || error.message.includes(DUCKDB)) throw error
      failures.push(`The sheet ${nameInSql(name)} is no table here. ${error.message}`)
    }
  }
  const first =
    tables.find(({ name }) => name.toLowerCase() === 't') ??
    tables.toSorted((a, b) => ranks.get(b)! - ranks.get(a)!)[0]
  if (!first) throw new Unreadable(failures[0] ?? 'It holds no table: its sheets are empty.')
  const others = tables.filter((table) => table !== first)
  const note = `t is the sheet ${nameInSql(first.name)}${others.length > 0 ? `, one of ${tables.length} tables` : ''}.`
  return duckDatabase(file, 'sheets', [first, ...others], [note, ...failures])
}
