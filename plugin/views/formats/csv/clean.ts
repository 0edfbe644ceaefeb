// A short cut for a large CSV that a program wrote: DuckDB reads it by itself, many times as fast as we go row by row.
// Each value is checked to be one that we would have taken as it stands. At the first that is not, the short cut fails.
import { parquetAt, rowsOf, withConnection } from '../../tables/duckdb/connection.js'
import { type Described, describeStored, store } from '../../tables/duckdb/stored.js'
import { ROUNDING, TOTAL_WORDS } from '../../tables/reading/body.js'
import type { GridTable } from '../../tables/reading/grid.js'
import { STRICT_CSV } from '../../tables/reading/load.js'
import { identifier, literal } from '../../tables/wording.js'

const DAY = String.raw`[1-9]\d{3}-\d\d-\d\d`
const TIME = String.raw`([01]\d|2[0-3]):\d\d:\d\d(\.\d{1,6})?`
const PATTERNS: Record<string, string> = {
  DOUBLE: String.raw`-?((0|[1-9]\d{0,14})(\.\d{1,20})?|\d(\.\d{1,16})?[eE][-+]?\d\d?)`,
  BOOLEAN: '(?i)true|false',
  DATE: DAY,
  TIME,
  TIMESTAMP: `${DAY}[T ]${TIME}`,
  TIMESTAMPTZ: String.raw`${DAY}[T ]${TIME}(Z|[+-]\d\d:\d\d)`,
}
/** Text that would be tidied or warned of, or that may label a total. */
const UNTIDY = String.raw`(?i)^="|^[\s\pZ\x{feff}]|[\s\pZ\x{feff}]$|[\r\x{fffd}]|^(${TOTAL_WORDS})([ :(]|$)| (${TOTAL_WORDS}):?$`
/** Notes that the first rows can give for all. Any other would have to count or name rows. */
const ON_ALL_ROWS = /^The header is taken|^Columns whose names|stays text: not all|in UTC\.$/
/** DuckDB's own choice would leave the helper too large to be kept for the next statement. */
const BUFFER_BYTES = 4 * 1024 ** 2
/** Each column takes a statement to check, so for a wider table the short cut is none. */
const MAX_COLUMNS = 300

function patternOf(type: string): string {
  const [, width, scale] = /^DECIMAL\((\d+),(\d+)\)$/.exec(type) ?? []
  if (!width) return PATTERNS[type]!
  const fraction = scale === '0' ? '' : String.raw`(\.\d{1,${scale}}0*)?`
  return String.raw`-?(0|[1-9]\d{0,${Number(width) - Number(scale) - 1}})${fraction}`
}

/** Reads the file with the types that its first rows have, and fails at a value that is not plainly of its type. */
function strictSelect(csvPath: string, separator: string, { columns }: GridTable): string {
  const fields = columns.map(({ index }) => `c${index}: 'VARCHAR'`)
  const values = columns.map(({ name, type, index }) => `c${index}::${type} AS ${identifier(name)}`)
  const misfits = columns.flatMap(({ type, index, isBlank }) => {
    if (isBlank) return [`c${index} IS NOT NULL`]
    if (type === 'BIGINT') return [`c${index}::BIGINT::VARCHAR <> c${index}`]
    return type === 'VARCHAR' ? [] : [`NOT regexp_full_match(c${index}, ${literal(patternOf(type))})`]
  })
  const options = `${STRICT_CSV}, skip = 1, delim = ${literal(separator)}, buffer_size = ${BUFFER_BYTES}`
  return `SELECT ${values.join(', ')}
    FROM read_csv(${literal(csvPath)}, ${options}, columns = {${fields.join(', ')}})
    WHERE if(${misfits.join(' OR ') || 'false'}, error('not clean'), true)`
}

/** Statements on the stored table, each of which gives true if some row would not have been taken as it stands. */
function doubtsAbout(table: string, { layout, columns }: GridTable): string[] {
  const nulls = (some: typeof columns): string[] => some.map(({ name }) => `${identifier(name)} IS NULL`)
  const labels = columns.filter(({ index }) => layout.usual[index] && layout.kinds[index] !== 'number')
  const typed = columns.filter(({ type }) => type !== 'VARCHAR')
  const sparse = [labels, typed.length > 0 ? typed : columns].filter((some) => some.length > 0)
  const halves = columns
    .filter(({ index }) => layout.kinds[index] === 'number')
    .filter((column) => typed.includes(column))
    .map(({ name }) => identifier(name))
    .map((number) => `abs(sum(${number}) / max(${number}) - 2) <= ${ROUNDING}`)
  const texts = columns.filter(({ type }) => type === 'VARCHAR').map(({ name }) => name)
  return [
    ...sparse.map((some) => `SELECT bool_or(${nulls(some).join(' AND ')}) FROM ${table}`),
    // A total is half of its column's sum.
    `SELECT ${[...halves, 'count(*) = 0'].join(' OR ')} FROM ${table}`,
    ...texts.map(
      (
        name,
      ) => `SELECT bool_or(regexp_matches(v, ${literal(UNTIDY)}) OR v <> nfc_normalize(v) OR v = ${literal(name)})
        FROM (SELECT DISTINCT ${identifier(name)} AS v FROM ${table})`,
    ),
  ]
}

/** `start` is what the file's first rows gave. Undefined if the file is not clean. */
export async function loadIfClean(
  csvPath: string,
  separator: string,
  start: GridTable,
  path: string,
): Promise<Described | undefined> {
  const { layout, columns, notes } = start
  const isPlain = layout.header?.place === 1 && layout.header.cells.length === columns.length
  if (!isPlain || columns.length > MAX_COLUMNS || notes.some((note) => !ON_ALL_ROWS.test(note)))
    return undefined
  return withConnection(async (connection) => {
    try {
      await store(connection, strictSelect(csvPath, separator, start), path)
      for (const doubt of doubtsAbout(parquetAt(path), start)) {
        const [row] = await rowsOf<[boolean | null]>(connection, doubt)
        if (row![0]) return undefined
      }
    } catch {
      // Whatever stopped it, reading row by row either copes or names the cause.
      return undefined
    }
    return describeStored(connection, path, notes)
  })
}
