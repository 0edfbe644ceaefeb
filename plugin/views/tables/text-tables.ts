// The tables of a file that is text.
import { checkIsText } from '../text/plain.js'
import type { Database, Text, ViewedFile } from '../tree.js'
import { duckDatabase, type StoredTable, tableHelper } from './database.js'
import type * as connection from './duckdb/connection.js'
import type { Described } from './duckdb/stored.js'
import type { TextOnDisk } from './reading/lines.js'
import { nameInSql } from './wording.js'

const CONNECTION = new URL('./duckdb/connection.js', import.meta.url)

export interface Loaded {
  table: Described
  name: string
  /** How many tables the file has. */
  count: number
}

/** A module for the helper process. */
export interface TextLoader {
  /** Stores the table with that index at `path`. */
  load: (text: TextOnDisk & { name: string }, path: string, index: number) => Promise<Loaded>
}

export async function databaseOfText(file: ViewedFile, text: Text, loader: URL): Promise<Database> {
  const encoding = text.encoding.name
  const step = `tables in ${encoding}`
  const tables: StoredTable[] = []
  for (let index = 0, count = 1; index < count; index++) {
    const { path, details } = await file.keep(`${step} ${index}`, async (tablePath, signal) => {
      await checkIsText(text)
      // DuckDB is loaded while the file is fetched. If that fails, so does the job after it.
      tableHelper
        .callerOf<typeof connection>(
          CONNECTION,
          signal,
        )('preload')
        .catch(() => {})
      const onDisk = {
        name: file.name,
        path: await file.localPath(),
        start: text.start,
        end: file.size,
        encoding,
      }
      return tableHelper.callerOf<TextLoader>(loader, signal)('load', onDisk, tablePath, index)
    })
    tables.push({ ...details.table, name: details.name, path })
    count = details.count
  }
  const [first] = tables
  return duckDatabase(
    file,
    step,
    tables,
    first!.name === 't' ? [] : [`t is the table ${nameInSql(first!.name)}.`],
  )
}
