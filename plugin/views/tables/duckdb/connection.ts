// DuckDB, within the bounds of a helper process.
import { availableParallelism } from 'node:os'
import type { DuckDBConnection } from '@duckdb/node-api'
import { messageOf } from '../../../utilities/thrown.js'
import { Unreadable } from '../../tree.js'
import { DUCKDB } from '../failures.js'
import { literal } from '../wording.js'

export type Connection = DuckDBConnection

const SETTINGS = {
  autoinstall_known_extensions: 'false',
  autoload_known_extensions: 'false',
  allow_persistent_secrets: 'false',
  // Nothing spills to disk. DuckDB overshoots its own limit, so that is well below the helper's.
  temp_directory: '',
  memory_limit: '640MiB',
  // Each thread's stack and buffers count against the helper's memory.
  threads: String(Math.min(4, availableParallelism())),
  async_threads: '1',
}

const duckdb = await import('@duckdb/node-api').catch((error: unknown) => {
  const [cause] = messageOf(error).split(/\n| imported from /, 1)
  return new Unreadable(
    `SQL over it needs the optional package ${DUCKDB}, which can't be loaded (${cause}). ` +
      'Install that beside xmsg-attachments; reading and searching work without it.',
  )
})

/** A job that only has a helper import this module. */
export function preload(): void {}

/** Lends `use` an empty database. */
export async function withConnection<T>(use: (connection: Connection) => Promise<T>): Promise<T> {
  if (duckdb instanceof Unreadable) throw duckdb
  const instance = await duckdb.DuckDBInstance.create(':memory:', SETTINGS)
  const connection = await instance.connect()
  try {
    await connection.run("SET TimeZone = 'UTC'")
    return await use(connection)
  } finally {
    connection.closeSync()
    instance.closeSync()
  }
}

/** The rows of a statement whose values are all text, or can be taken as JSON. */
export async function rowsOf<Row = string[]>(connection: Connection, sql: string): Promise<Row[]> {
  return (await connection.runAndReadAll(sql)).getRowsJson() as Row[]
}

/** Without the option, a folder named like `year=2026` would add a column. */
export const parquetAt = (path: string): string => `read_parquet(${literal(path)}, hive_partitioning = false)`
