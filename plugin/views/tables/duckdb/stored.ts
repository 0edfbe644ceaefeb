// Every table that DuckDB is asked about lies in a Parquet file. This writes and describes one.
import { messageOf } from '../../../utilities/thrown.js'
import type { Table } from '../../tree.js'
import { csvLine, type Row } from '../result-file.js'
import { excerpt, identifier, literal, nameInSql } from '../wording.js'
import { type Connection, parquetAt, rowsOf } from './connection.js'

export type Described = Omit<Table, 'name'>

/** A text column is searched for lookalikes if its first rows hold no more different values than this. */
const MAX_LABELS = 500
const SAMPLE_ROWS = 2000
/** Each statement takes the longer to begin, the more columns the table has. */
const COLUMNS_AT_ONCE = 50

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

/** What is left of a label that was typed in another case or width, or with other punctuation or markup. */
const plainForm = (label: string): string =>
  label
    .normalize('NFKC')
    .toLowerCase()
    .replace(/\p{Cc}\[[\d;]*m|<\/?[a-z]+>|&nbsp;|\*\*/gu, '')
    .replace(/[‘’]/g, "'")
    .replace(/[‐-―]/g, '-')
    .replace(/\p{Cf}/gu, '')
    .replace(/[\s\p{Cc}]+/gu, ' ')
    .replace(/^ |(?<=[\p{L}\d])[ .,;]{1,3}$/gu, '')

function twinsAmong(labels: string[]): string[] | undefined {
  const seen = new Map<string, string>()
  for (const label of labels.sort()) {
    const form = plainForm(label)
    if (seen.has(form)) return [seen.get(form)!, label]
    seen.set(form, label)
  }
}

/** Warns of labels such as `North` and `north`, which a GROUP BY keeps apart. */
async function lookalikes(connection: Connection, path: string, { columns }: Described): Promise<string[]> {
  const texts = columns.filter(({ type }) => type === 'VARCHAR').map(({ name }) => name)
  if (texts.length === 0) return []
  const table = parquetAt(path)
  const counts = texts.map((name) => `approx_count_distinct(${identifier(name)})`).join(', ')
  const [sampled] = await rowsOf(connection, `SELECT ${counts} FROM (FROM ${table} LIMIT ${SAMPLE_ROWS})`)
  const labelled = texts.filter((_, index) => Number(sampled![index]) <= MAX_LABELS)
  const notes: string[] = []
  for (let start = 0; start < labelled.length; start += COLUMNS_AT_ONCE) {
    const names = labelled.slice(start, start + COLUMNS_AT_ONCE)
    const lists = names.map(
      (name) =>
        `list_filter(list(DISTINCT ${identifier(name)}), lambda v: strlen(v) < 100)[:${20 * MAX_LABELS}]`,
    )
    const [row] = await rowsOf<(string[] | null)[]>(connection, `SELECT ${lists.join(', ')} FROM ${table}`)
    for (const [index, name] of names.entries()) {
      const twins = twinsAmong(row![index] ?? [])
        ?.map(excerpt)
        .join(', ')
      if (twins)
        notes.push(
          `${nameInSql(name)} has values that differ only in case, spacing or punctuation, and count as different: ${twins}.`,
        )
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
  const twins = await lookalikes(connection, path, table).catch((error: unknown) => {
    if (!messageOf(error).startsWith('Out of Memory')) throw error
    return ['It has too many different texts to look for ones that differ only in case.']
  })
  return { ...table, notes: [...notes, ...twins] }
}
