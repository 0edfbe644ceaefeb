// Runs a caller's SQL. It must parse as one SELECT, and even then DuckDB can open no file but the tables' own.
import { messageOf } from '../../../utilities/thrown.js'
import { XmsgError } from '../../../wire/errors.js'
import { Unreadable } from '../../tree.js'
import { failed, refused, TOO_MUCH_MEMORY } from '../failures.js'
import { type Batch, type Result, type Row, writeResult } from '../result-file.js'
import { identifier, literal } from '../wording.js'
import { type Connection, parquetAt, rowsOf, withConnection } from './connection.js'

/** Among the others are some that open files, run SQL from a text, or start a log in a file. */
const TABLE_FUNCTIONS = ['range', 'generate_series', 'unnest', 'json_each', 'json_tree']
/** A WITH may also hold a DELETE, and the like. */
const READING_NODES = ['SELECT_NODE', 'SET_OPERATION_NODE', 'RECURSIVE_CTE_NODE', 'CTE_NODE']

interface Parsed {
  statements?: unknown[]
  error_type?: string
  error_message?: string
}

function checkPart(
  _key: string,
  part: { type?: unknown; function?: { function_name?: string } } | null,
): unknown {
  if (typeof part?.type !== 'string') return part
  if (part.type.endsWith('_NODE') && !READING_NODES.includes(part.type)) throw refused('it would write')
  const name = part.function?.function_name?.toLowerCase() ?? ''
  if (part.type === 'TABLE_FUNCTION' && !TABLE_FUNCTIONS.includes(name))
    throw refused(`it calls ${name}(), and FROM takes only tables and ${TABLE_FUNCTIONS.join(', ')}`)
  return part
}

async function checkReadsOnly(connection: Connection, sql: string): Promise<void> {
  const [row] = await rowsOf(connection, `SELECT json_serialize_sql(${literal(sql)})`)
  const { statements, error_type, error_message } = JSON.parse(row![0]!, checkPart) as Parsed
  if (error_type === 'parser') throw new Error(error_message)
  if (!statements)
    throw refused(
      /\bpivot\b/i.test(sql) ? 'a PIVOT must list its values, as in ON x IN (1, 2)' : 'it is not a SELECT',
    )
  if (statements.length !== 1) throw refused(`it has ${statements.length} statements`)
}

async function openTables(connection: Connection, tables: { name: string; path: string }[]): Promise<void> {
  for (const { name, path } of [...tables, { ...tables[0]!, name: 't' }])
    await connection.run(`CREATE VIEW IF NOT EXISTS ${identifier(name)} AS FROM ${parquetAt(path)}`)
  await connection.run(`
    SET allowed_paths = [${tables.map(({ path }) => literal(path)).join(', ')}];
    SET enable_external_access = false;
    SET lock_configuration = true`)
}

function failureOf(error: unknown): unknown {
  if (error instanceof XmsgError || (error as NodeJS.ErrnoException).syscall) return error
  // What follows quotes our own statement around the caller's.
  const message = messageOf(error).replace(/\n+LINE \d+:.*|\s+Candidate functions:.*/s, '')
  if (/^Out of Memory|bad_alloc/.test(message)) return new Unreadable(TOO_MUCH_MEMORY)
  if (message.startsWith('Permission Error')) return refused('it reaches for another file or the network')
  if (/ exists in the \w+ extension/.test(message)) return refused('it needs an extension')
  return failed(message)
}

export function run(
  tables: { name: string; path: string }[],
  sql: string,
  resultPath: string,
): Promise<Result> {
  return withConnection(async (connection) => {
    await openTables(connection, tables)
    try {
      await checkReadsOnly(connection, sql)
      const result = await connection.stream(`SELECT COLUMNS(*)::VARCHAR FROM query(${literal(sql)})`)
      async function* batches(): AsyncGenerator<Batch> {
        for await (const chunk of result)
          yield { count: chunk.rowCount, rows: () => chunk.getRows() as Row[] }
      }
      return await writeResult(resultPath, result.columnNames(), batches())
    } catch (error) {
      throw failureOf(error)
    }
  })
}
