// Finds the records in JSON Lines, or in one JSON document.
import { parse as parseLoosely, type ParseError, printParseErrorCode } from 'jsonc-parser'
import { firstOf } from '../../tables/reading/grid.js'
import { GIVE_ENCODING, linesOf, NOT_DECODED, type TextOnDisk } from '../../tables/reading/lines.js'
import { excerpt, Tally } from '../../tables/wording.js'
import { countOf } from '../../text/encoding.js'
import { Unreadable } from '../../tree.js'

const FIRST_LINES = 20
const MAX_TABLES = 10
/** How far into a document lists of records are looked for. */
const MAX_DEPTH = 3

export type JsonObject = Record<string, unknown>

export const isObject = (value: unknown): value is JsonObject =>
  typeof value === 'object' && value !== null && !Array.isArray(value)

export interface Records {
  name: string
  unit: 'line' | 'record'
  /** Gives them anew each time, each with its place. */
  all(): Iterable<[place: number, value: unknown]>
  /** Whole once `all` has been gone through. */
  notes(): string[]
}

const TOKEN = /"[^"\\]*(?:\\.[^"\\]*)*"|-?\d[\d.]*(?:[eE][-+]?\d+)?|NaN|-?Infinity/g
const TOO_LONG = /^-?(?:\d{16,}|[1-9][\d.]{18,}|0\.0*[1-9]\d{17,})$/

/** Quotes the numbers that parsing would round, and the NaN and Infinity that Python writes. */
function withOddNumbersQuoted(json: string): string {
  if (!/[\d.]{16}|\d[eE]\+?\d{3}|NaN|Infinity/.test(json)) return json
  const isOdd = (token: string): boolean =>
    token[0] !== '"' && (TOO_LONG.test(token) || !Number.isFinite(Number(token)))
  return json.replace(TOKEN, (token) => (isOdd(token) ? `"${token}"` : token))
}

/** Undefined if it is not JSON. */
function parsed(json: string): unknown {
  try {
    return JSON.parse(withOddNumbersQuoted(json))
  } catch (error) {
    if (!(error instanceof SyntaxError)) throw error
  }
}

/** A trailing comma is forgiven, after a record or after its last value. */
const parsedLine = (line: string): unknown => parsed(line) ?? parsed(line.trim().replace(/,\s*(\}?)$/, '$1'))

function recordsOfLines(text: TextOnDisk): Records {
  let [bad, undecoded] = [new Tally('line'), new Tally('line')]
  return {
    name: 't',
    unit: 'line',
    *all() {
      ;[bad, undecoded] = [new Tally('line'), new Tally('line')]
      let place = 0
      for (const line of linesOf(text)) {
        place++
        if (!line.trim()) continue
        if (line.includes('\ufffd')) undecoded.add(place)
        const value = parsedLine(line)
        if (value === undefined) bad.add(place, line)
        else yield [place, value]
      }
    },
    notes: () => [...bad.note('Left out as not JSON'), ...undecoded.note(NOT_DECODED, GIVE_ENCODING)],
  }
}

/** Comments and trailing commas are forgiven, and so are several values in a row, as jq prints them. */
function documentOf(json: string): unknown {
  const strict = parsed(json)
  if (strict !== undefined) return strict
  const several = parsed(`[${json.replace(/^\}\s*(?=\{)/gm, '},')}]`)
  if (several !== undefined) return several
  const errors: ParseError[] = []
  const loose = withOddNumbersQuoted(json.replace(/^```.*/gm, ''))
  const value: unknown = parseLoosely(loose, errors, { allowTrailingComma: true })
  if (!errors[0]) return value
  const line = countOf('\n', loose.slice(0, errors[0].offset)) + 1
  throw new Unreadable(`It is not valid JSON: ${printParseErrorCode(errors[0].error)} in line ${line}.`)
}

function* listsIn(object: JsonObject, path: string[] = []): Generator<[path: string[], list: unknown[]]> {
  for (const [key, value] of Object.entries(object)) {
    if (Array.isArray(value) && value.some(isObject)) yield [[...path, key], value]
    else if (isObject(value) && path.length < MAX_DEPTH) yield* listsIn(value, [...path, key])
  }
}

/** Objects that begin alike, each under its id. */
function keyedRecords(object: JsonObject): JsonObject[] | undefined {
  const entries = Object.entries(object)
  const [shared] = Object.keys(Object(entries[0]?.[1]) as object)
  const isRecord = (value: unknown): boolean => isObject(value) && shared! in value && !('key' in value)
  if (entries.length < 2 || !entries.every(([, value]) => isRecord(value))) return undefined
  return entries.map(([key, value]) => ({ key, ...(value as JsonObject) }))
}

/** The records of a table that is stored column by column, as lists or by row numbers, or as `columns` and `data`. */
function recordsOfColumns(object: JsonObject): JsonObject[] | undefined {
  const { columns: names, data } = object
  const recordOf = (keys: unknown[], values: unknown[]): JsonObject =>
    Object.fromEntries(keys.map((key, at) => [String(key), values[at] ?? null]))
  if (Array.isArray(names) && Array.isArray(data)) {
    const isRow = (row: unknown): row is unknown[] => Array.isArray(row) && row.length === names.length
    const areNames = names.every((name) => typeof name === 'string') && new Set(names).size === names.length
    if (areNames && data.every(isRow)) return data.map((row) => recordOf(names, row))
  }
  const columns = Object.values(object).map((column) => (typeof column === 'object' && column ? column : []))
  const rows = Object.keys(columns[0] ?? [])
  const isColumn = (column: object): boolean =>
    Object.keys(column).join() === rows.join() && !Object.values(column).some(isObject)
  if (
    columns.length < 2 ||
    rows.length < 2 ||
    !rows.every((row, at) => row === String(at)) ||
    !columns.every(isColumn)
  )
    return undefined
  const keys = Object.keys(object)
  return rows.map((row) =>
    recordOf(
      keys,
      columns.map((column) => (column as JsonObject)[row]),
    ),
  )
}

function recordsOfDocument(json: string): Records[] {
  const document = documentOf(json)
  const table = (name: string, list: unknown[], ...notes: string[]): Records => ({
    name,
    unit: 'record',
    all: () => list.map((value, index) => [index + 1, value]),
    notes: () => [...notes, ...(json.includes('\ufffd') ? [`${NOT_DECODED}. ${GIVE_ENCODING}`] : [])],
  })
  if (!isObject(document)) return [table('t', Array.isArray(document) ? document : [document])]
  const ofColumns = recordsOfColumns(document)
  if (ofColumns) return [table('t', ofColumns, 'The document is taken as a table stored by columns.')]
  const keyed = keyedRecords(document)
  if (keyed) return [table('t', keyed, "Each of the document's keys is a row.")]
  const lists = [...listsIn(document)].sort(([, a], [, b]) => b.length - a.length)
  if (lists.length === 0) return [table('t', [document])]
  const more =
    lists.length > MAX_TABLES ? [`Only the longest ${MAX_TABLES} of ${lists.length} lists are tables.`] : []
  return lists
    .slice(0, MAX_TABLES)
    .map(([path, list]) =>
      table(
        path.at(-1)!,
        list,
        `Its rows are the list at ${excerpt(path.join('.'))}, without what is around that.`,
        ...more,
      ),
    )
}

/** A document that wraps lists of records has a table for each, the longest first. */
export function recordsIn(text: TextOnDisk & { name: string }): Records[] {
  const first = firstOf(linesOf(text), FIRST_LINES).filter((line) => !/^\s*(?:$|\/\/|```)/.test(line))
  if (first.length === 0) return [recordsOfLines(text)]
  const isNamed = /\.(?:jsonl|ndjson)$/i.test(text.name)
  // A document may also give each of its records a line, but then its first line is left open.
  const isOpen = /[[{]\s*$|^\s*\[\s*\{/.test(first[0]!)
  const isLines =
    !isOpen &&
    (isNamed || first.length > 1) &&
    first.filter((line) => parsedLine(line) !== undefined && /^\S/.test(line)).length >= first.length / 2
  return isLines ? [recordsOfLines(text)] : recordsOfDocument([...linesOf(text)].join('\n'))
}
