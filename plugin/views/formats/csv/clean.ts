// A short cut for a large CSV that a program wrote: DuckDB reads it by itself, many times as fast as we go row by row.
// Each value is checked to be one that we would have taken as it stands. At the first that is not, the short cut fails.
import { parquetAt, rowsOf, withConnection } from '../../tables/duckdb/connection.js'
import { describe, type Described, lookalikes, store } from '../../tables/duckdb/stored.js'
import { TOTAL_WORDS } from '../../tables/reading/body.js'
import type { GridTable } from '../../tables/reading/grid.js'
import { STRICT_CSV } from '../../tables/reading/load.js'
import { identifier, literal } from '../../tables/wording.js'

const DAY = String.raw`[1-9]\d{3}-\d\d-\d\d`
const TIME = String.raw`([01]\d|2[0-3]):\d\d:\d\d(\.\d{1,6})?`
const PATTERNS: Record<string, string> = {
  BIGINT: String.raw`-?(0|[1-9]\d{0,17})`,
  DOUBLE: String.raw`-?((0|[1-9]\d{0,14})(\.\d{1,20})?|\d(\.\d{1,16})?[eE][-+]?\d\d?)`,
  BOOLEAN: '(?i)true|false',
  DATE: DAY,
  TIME,
  TIMESTAMP: `${DAY}[T ]${TIME}`,
  TIMESTAMPTZ: String.raw`${DAY}[T ]${TIME}(Z|[+-]\d\d:\d\d)`,
}
/** Text that would be tidied or warned of, or that may label a total. */
const UNTIDY = String.raw`(?i)^[\s\pZ\x{feff}]|[\s\pZ\x{feff}]$|[\r\x{fffd}]|^(${TOTAL_WORDS}) ?:?$`

function patternOf(type: string): string | undefined {
  const [, width, scale] = /^DECIMAL\((\d+),(\d+)\)$/.exec(type) ?? []
  if (!width) return PATTERNS[type]
  const fraction = scale === '0' ? '' : String.raw`(\.\d{1,${scale}}0*)?`
  return String.raw`-?(0|[1-9]\d{0,${Number(width) - Number(scale) - 1}})${fraction}`
}

/** `start` is what the file's first rows gave. Undefined if the file is not clean. */
export async function loadIfClean(
  csvPath: string,
  separator: string,
  { layout, columns, notes }: GridTable,
  path: string,
): Promise<Described | undefined> {
  const isPlain = layout.header?.place === 1 && layout.header.cells.length === columns.length
  // These two notes hold for all rows. Any other would have to count or name them.
  if (!isPlain || notes.some((note) => !/^The header is taken|in UTC\.$/.test(note))) return undefined
  const values = columns.map(({ name, type, index }) => {
    const pattern = patternOf(type)
    const checked =
      pattern && `if(NOT regexp_full_match(c${index}, ${literal(pattern)}), error('untidy'), c${index})`
    return `${checked ? `${checked}::${type}` : `c${index}`} AS ${identifier(name)}`
  })
  const types = columns.map(({ index }) => `c${index}: 'VARCHAR'`).join(', ')
  const source = `read_csv(${literal(csvPath)}, ${STRICT_CSV}, skip = 1, delim = ${literal(separator)}, buffer_size = 4194304, columns = {${types}})`
  const texts = columns.filter(({ type }) => type === 'VARCHAR').map(({ name }) => identifier(name))
  const labels = columns.filter(({ type, index }) => layout.usual[index] && !/INT|DEC|DOUBLE/.test(type))
  const lacking = (some: typeof columns): string =>
    some.map(({ name }) => `${identifier(name)} IS NULL`).join(' AND ')
  const mayBeTotal = literal(`(?i)^(${TOTAL_WORDS})[ :(]| (${TOTAL_WORDS}):?$`)
  const typed = columns.filter(({ type }) => type !== 'VARCHAR')
  const doubts = [
    ...texts.map(
      (text) => `regexp_matches(${text}, ${literal(UNTIDY)}) OR ${text} <> nfc_normalize(${text})`,
    ),
    ...texts.map((text) => `regexp_matches(${text}, ${mayBeTotal})`),
    lacking(labels),
    lacking(typed.length > 0 ? typed : columns),
  ].filter(Boolean)
  return withConnection(async (connection) => {
    try {
      await store(connection, `SELECT ${values.join(', ')} FROM ${source}`, path)
    } catch {
      // Whatever stopped it, reading row by row either copes or names the cause.
      return undefined
    }
    for (const doubt of doubts) {
      const found = await rowsOf(connection, `SELECT 1 FROM ${parquetAt(path)} WHERE ${doubt} LIMIT 1`)
      if (found.length > 0) return undefined
    }
    const table = await describe(connection, path)
    return { ...table, notes: [...notes, ...(await lookalikes(connection, path, table))] }
  })
}
