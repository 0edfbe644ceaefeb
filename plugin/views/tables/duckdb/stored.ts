// Every table that DuckDB is asked about lies in a Parquet file. This writes and describes one.
import type { Table } from '../../tree.js'
import { csvLine, type Row } from '../result-file.js'
import { excerpt, identifier, literal, nameInSql } from '../wording.js'
import { type Connection, parquetAt, rowsOf } from './connection.js'

export type Described = Omit<Table, 'name'>

/** A text column is searched for lookalikes if its first rows hold no more different values than this. */
const MAX_LABELS = 500
const SAMPLE_ROWS = 2000

export async function store(connection: Connection, select: string, path: string): Promise<void> {
  const options =
    'FORMAT parquet, COMPRESSION uncompressed, USE_TMP_FILE false, DICTIONARY_SIZE_LIMIT 1000, ROW_GROUP_SIZE 40960'
  await connection.run(`COPY (${select}) TO ${literal(path)} (${options})`)
}

export async function describe(connection: Connection, path: string): Promise<Described> {
  const table = parquetAt(path)
  const columns = await rowsOf(connection, `DESCRIBE FROM ${table}`)
  const [count] = await rowsOf(connection, `SELECT count(*) FROM ${table}`)
  const first = await rowsOf<Row>(connection, `SELECT left(COLUMNS(*)::VARCHAR, 1000) FROM ${table} LIMIT 3`)
  return {
    rows: Number(count![0]),
    columns: columns.map(([name, type]) => ({ name: name!, type: type! })),
    firstRows: first.map(csvLine),
    notes: [],
  }
}

/** What is left of a label that was typed in another case or width, or with other punctuation. */
const plainForm = (label: string): string =>
  label
    .normalize('NFKC')
    .toLowerCase()
    .replace(/[‘’]/g, "'")
    .replace(/[‐-―]/g, '-')
    .replace(/\p{Cf}/gu, '')
    .replace(/[\s\p{Cc}]+/gu, ' ')
    .replace(/^ |(?<=[\p{L}\d])[ .,;]{1,3}$/gu, '')

/** Warns of labels such as `North` and `north`, which a GROUP BY keeps apart. */
async function lookalikes(connection: Connection, path: string, { columns }: Described): Promise<string[]> {
  const texts = columns.filter(({ type }) => type === 'VARCHAR').map(({ name }) => name)
  if (texts.length === 0) return []
  const table = parquetAt(path)
  const counts = texts.map((name) => `approx_count_distinct(${identifier(name)})`).join(', ')
  const [sampled] = await rowsOf(connection, `SELECT ${counts} FROM (FROM ${table} LIMIT ${SAMPLE_ROWS})`)
  const notes: string[] = []
  for (const name of texts.filter((_, index) => Number(sampled![index]) <= MAX_LABELS)) {
    const column = identifier(name)
    const short = `SELECT DISTINCT ${column} FROM ${table} WHERE strlen(${column}) < 100`
    const labels = await rowsOf(connection, `${short} ORDER BY 1 LIMIT ${20 * MAX_LABELS}`)
    const seen = new Map<string, string>()
    for (const label of labels.flat()) {
      const twin = seen.get(plainForm(label))
      seen.set(plainForm(label), label)
      if (twin === undefined) continue
      notes.push(
        `${nameInSql(name)} has values that differ only in case, spacing or punctuation, and count as different: ${excerpt(twin)}, ${excerpt(label)}.`,
      )
      break
    }
  }
  return notes
}

/** Describes a table that `store` wrote. `notes` are on how its rows were read. */
export async function describeStored(
  connection: Connection,
  path: string,
  notes: string[],
): Promise<Described> {
  const table = await describe(connection, path)
  return { ...table, notes: [...notes, ...(await lookalikes(connection, path, table))] }
}
