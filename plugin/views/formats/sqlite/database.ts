// Describes a SQLite file and runs a caller's SQL on it, in a helper process.
import Sqlite from 'better-sqlite3'
import { counted } from '../../../utilities/counted.js'
import { messageOf } from '../../../utilities/thrown.js'
import { XmsgError } from '../../../wire/errors.js'
import { failed, refused, TOO_MUCH_MEMORY } from '../../tables/failures.js'
import { type Batch, csvLine, type Result, type Row, writeResult } from '../../tables/result-file.js'
import { identifier, nameInSql } from '../../tables/wording.js'
import { type Table, Unreadable } from '../../tree.js'

/** Some pragmas take effect as they are prepared, so a statement's first word is checked before that. */
const READING = /^(?:\s|--[^\n]*\n|\/\*(?:[^*]|\*(?!\/))*\*\/)*(?:select|with|values)\b/i
const NUMBER_TYPE = /INT|REAL|FLOA|DOUB|NUM|DEC/i

async function withDatabase<T>(path: string, use: (db: Sqlite.Database) => T | Promise<T>): Promise<T> {
  let db: Sqlite.Database
  try {
    db = new Sqlite(path, { readonly: true, fileMustExist: true }).defaultSafeIntegers()
  } catch (error) {
    throw new XmsgError('unavailable', `SQLite can't be started here: ${messageOf(error).slice(0, 300)}`)
  }
  try {
    // Sorting must not spill to disk, and the file's own views may call only harmless functions.
    db.exec('PRAGMA temp_store = MEMORY; PRAGMA trusted_schema = OFF')
    return await use(db)
  } finally {
    db.close()
  }
}

function spelled(values: unknown[]): Row {
  return values.map((value) => {
    if (Buffer.isBuffer(value)) return `x'${value.toString('hex')}'`
    return value === null ? null : `${value as string | number | bigint}`
  })
}

function describeTable(db: Sqlite.Database, name: string, isView: boolean): Table {
  const select = db.prepare(`SELECT * FROM ${identifier(name)} LIMIT 3`).raw()
  const columns = select.columns().map(({ name, type }) => ({ name, type: type ?? '' }))
  if (isView) return { name, columns, firstRows: [], notes: [] }
  // SQLite lets any column hold text, and sums '1,200' as 1.
  const numeric = columns.filter(({ type }) => NUMBER_TYPE.test(type)).slice(0, 1000)
  const tallies = numeric.map(({ name }) => `, total(typeof(${identifier(name)}) = 'text')`).join('')
  const [rows, ...texts] = db
    .prepare(`SELECT count(*)${tallies} FROM ${identifier(name)}`)
    .raw()
    .get() as number[]
  return {
    name,
    rows: Number(rows),
    columns,
    firstRows: (select.all() as unknown[][]).map((row) =>
      csvLine(spelled(row).map((text) => text && text.slice(0, 1000))),
    ),
    notes: numeric.flatMap(({ name }, index) =>
      texts[index]
        ? [
            `${nameInSql(name)} holds ${counted(texts[index], 'text')} among its numbers, which a sum or an average gets wrong.`,
          ]
        : [],
    ),
  }
}

export function describe(path: string): Promise<Table[]> {
  return withDatabase(path, (db) => {
    const listing =
      "SELECT name, type FROM sqlite_schema WHERE type IN ('table', 'view') AND name NOT GLOB 'sqlite_*'"
    const listed = db.prepare(listing).all() as { name: string; type: string }[]
    if (listed.length === 0)
      throw new Unreadable('It holds no table. If it was copied while in use, they may be in its -wal file.')
    return listed.map(({ name, type }) => {
      try {
        return describeTable(db, name, type === 'view')
      } catch (error) {
        return { name, columns: [], firstRows: [], notes: [`It can't be read: ${messageOf(error)}.`] }
      }
    })
  })
}

function failureOf(error: unknown): unknown {
  const { code = '', message } = error as NodeJS.ErrnoException
  if (code === 'SQLITE_NOMEM') return new Unreadable(TOO_MUCH_MEMORY)
  if (message.includes('more than one statement')) return refused('it has several statements')
  if (message.includes('not authorized')) return refused('it needs an extension')
  return code.startsWith('SQLITE_') || error instanceof RangeError ? failed(message) : error
}

export function run(path: string, sql: string, resultPath: string): Promise<Result> {
  return withDatabase(path, async (db) => {
    try {
      if (!READING.test(sql)) throw refused('it is not a SELECT')
      const statement = db.prepare(sql)
      if (!statement.reader || !statement.readonly) throw refused('it would write')
      function* batches(): Generator<Batch> {
        for (const row of statement.raw().iterate())
          yield { count: 1, rows: () => [spelled(row as unknown[])] }
      }
      return await writeResult(
        resultPath,
        statement.columns().map(({ name }) => name),
        batches(),
      )
    } catch (error) {
      throw failureOf(error)
    }
  })
}
