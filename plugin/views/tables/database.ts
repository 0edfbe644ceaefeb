// The parent's side of a database: its tables and results are made in a helper process, and kept with their file.
import { Helper } from '../helper/index.js'
import type { Database, Table, ViewedFile } from '../tree.js'
import type * as statements from './duckdb/statement.js'

/** A helper of their own, so that a slow statement holds up no document. */
export const tableHelper = new Helper()

/** A table that lies in a Parquet file. */
export interface StoredTable extends Table {
  path: string
}

const STATEMENTS = new URL('./duckdb/statement.js', import.meta.url)

/** `step` tells this reading of the file from others, such as in another encoding. The first table is also `t`. */
export function duckDatabase(
  file: ViewedFile,
  step: string,
  tables: StoredTable[],
  notes: string[] = [],
): Database {
  const paths = tables.map(({ name, path }) => ({ name, path }))
  return {
    dialect: 'DuckDB',
    tables,
    notes,
    run: (sql) =>
      file.keep(`${step}: ${sql}`, (resultPath, signal) =>
        tableHelper.callerOf<typeof statements>(STATEMENTS, signal)('run', paths, sql, resultPath),
      ),
  }
}

/** Gives each name a form that is not empty, and that differs from the earlier ones whatever its case. */
export function distinctNames(names: string[], ifEmpty: string): string[] {
  const given = new Set(names.map((name) => name.toLowerCase()))
  const taken = new Set<string>()
  return names.map((original, index) => {
    const name = original.replace(/[\s\p{Cc}]+/gu, ' ').trim() || `${ifEmpty}${index + 1}`
    const isFree = (form: string): boolean =>
      !taken.has(form.toLowerCase()) && (form === original || !given.has(form.toLowerCase()))
    let form = name
    for (let count = 2; !isFree(form); count++) form = `${name}_${count}`
    taken.add(form.toLowerCase())
    return form
  })
}
