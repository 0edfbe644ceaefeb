// Some rows of a statement's result, or a description of a file's tables.
import { checkCount, checkText } from '../../../argument-checks.js'
import { counted } from '../../../utilities/counted.js'
import { cutToBytes } from '../../../utilities/utf8.js'
import { XmsgError } from '../../../wire/errors.js'
import { reasonOf, someOf } from '../../advice.js'
import { checkApplies, ifGiven, parsePlace } from '../../options.js'
import type { Subject } from '../../question.js'
import { roomIn, viewAt, type ViewSettings } from '../../results.js'
import { databaseOf, notesOn, tableLine, tableLines } from '../../tables/index.js'
import { resultLines } from '../../tables/result-file.js'
import { countOf } from '../../text/encoding.js'
import type { Room } from '../../text/excerpt.js'
import { type Database, type Node, type Table, Unreadable } from '../../tree.js'
import type { PlaceOptions, View } from '../../types.js'

export interface QueryOptions extends Pick<PlaceOptions, 'member' | 'encoding'> {
  /** One SELECT. Without it, the tables are described. */
  sql?: string
  /** How many rows to skip: the last result's `next`. Without `sql`, it counts tables. */
  offset?: number
}

export interface QueryFacts {
  /** How many rows the result has, shown or not. */
  rows: number
}

const MAX_SQL_CHARACTERS = 100_000
/** The share of a result's room that notes may take. */
const NOTES_SHARE = 1 / 6

function parseSql(value: unknown): string | undefined {
  const sql = checkText('sql', value).trim()
  if (sql.length > MAX_SQL_CHARACTERS || sql.includes('\0'))
    throw new XmsgError('bad_request', `sql must have at most ${MAX_SQL_CHARACTERS} characters, and no NUL`)
  return sql || undefined
}

function wordsOf(text: string): Set<string> {
  return new Set(text.toLowerCase().match(/[\p{L}\d_]+/gu))
}

/** It may take a table for named that is not, but never the other way round. */
function isNamedIn(words: Set<string>, name: string): boolean {
  return [...wordsOf(name)].every((word) => words.has(word))
}

/** The first table of a DuckDB is also `t`. A view may draw on any table. */
function tablesIn(words: Set<string>, { tables, dialect }: Database): Table[] {
  const isT = (index: number): boolean => dialect === 'DuckDB' && index === 0 && words.has('t')
  const named = tables.filter(({ name }, index) => isT(index) || isNamedIn(words, name))
  return named.length === 0 || named.some(({ rows }) => rows === undefined) ? tables : named
}

/** Where not all notes fit, those on columns that the statement does not name go first. */
function notesWithin(database: Database, tables: Table[], words: Set<string>, maxBytes: number): string {
  const fits = (notes: string[]): boolean => Buffer.byteLength(notes.join(' ')) <= maxBytes
  const all = notesOn(database, tables)
  if (fits(all)) return all.join(' ')
  const [named, others] = [true, false].map((wanted) =>
    tables.flatMap(({ columns }) => columns.filter(({ name }) => isNamedIn(words, name) === wanted)),
  )
  const isOn = (note: string, columns: Table['columns']): boolean => {
    const start = wordsOf(note.slice(0, 80))
    return columns.some(({ name }) => isNamedIn(start, name))
  }
  const rank = (note: string): number => Number(isOn(note, others!) && !isOn(note, named!))
  const kept = all.toSorted((a, b) => rank(a) - rank(b))
  let bytes = 0
  const shown = kept.filter((note) => (bytes += Buffer.byteLength(note) + 1) <= maxBytes)
  const rest = `Left unsaid: ${counted(all.length - shown.length, 'note')} on how it was read; a statement that names a column puts that one's first.`
  return [...shown, rest].join(' ')
}

/** As many whole entries as fit. The first is always given, cut if need be. */
async function fill(
  entries: AsyncIterable<string> | Iterable<string>,
  room: Room,
): Promise<{ text: string; count: number; isCut: boolean }> {
  const shown = { text: '', count: 0, isCut: false }
  let [bytes, lines] = [0, 0]
  for await (const entry of entries) {
    bytes += Buffer.byteLength(entry) + 1
    lines += countOf('\n', entry) + 1
    if (bytes > room.bytes || lines > room.lines) {
      if (shown.count > 0) break
      const start = cutToBytes(entry, Math.max(0, room.bytes - 4)).split('\n', Math.max(1, room.lines))
      return { text: `${start.join('\n')}…\n`, count: 1, isCut: true }
    }
    shown.text += `${entry}\n`
    shown.count++
  }
  return shown
}

function checkNotPastEnd(offset: number, count: number, noun: string): void {
  if (offset > count)
    throw new XmsgError('bad_request', `offset ${offset} is past the end: there are ${counted(count, noun)}`)
}

async function describe(database: Database, offset: number, room: Room): Promise<View> {
  checkNotPastEnd(offset, database.tables.length, 'table')
  const rest = database.tables.slice(offset)
  const { text, count, isCut } = await fill(
    rest.map((table, index) => (index > 0 ? '\n' : '') + tableLines(table).join('\n')),
    room,
  )
  const next = count < rest.length ? offset + count : undefined
  return {
    view: 'text',
    ...(next && { next }),
    ...reasonOf(
      `Under each table are its first rows. Give sql, one SELECT in ${database.dialect}'s dialect.`,
      isCut && 'Not all of its columns had room.',
      next !== undefined && `More tables follow: call again with offset ${next}.`,
      notesWithin(database, rest.slice(0, count), new Set(), room.bytes * NOTES_SHARE),
    ),
    block: { type: 'text', text },
  }
}

async function run(database: Database, sql: string, offset: number, room: Room): Promise<View & QueryFacts> {
  const words = wordsOf(sql)
  const tables = tablesIn(words, database)
  const notes = notesWithin(database, tables, words, room.bytes * NOTES_SHARE)
  const { path, details } = await database.run(sql).catch((error: unknown) => {
    if (error instanceof Unreadable)
      throw new Unreadable(`The statement was stopped. ${error.message} One that does less may work.`)
    if (!(error instanceof XmsgError) || error.code !== 'bad_request') throw error
    const listed = [...new Set([...tables, ...database.tables])].map(tableLine)
    const detail = `${error.detail.replace(/\.$/, '')}. ${someOf(listed, room.bytes * NOTES_SHARE)}. ${notes}`
    throw new XmsgError('bad_request', detail.trim())
  })
  const { rows, keptRows } = details
  checkNotPastEnd(offset, rows, 'row')
  const lines = resultLines(path, offset)
  const header = await fill([(await lines.next()).value!], { ...room, bytes: room.bytes / 2 })
  const shown = await fill(lines, {
    bytes: room.bytes - Buffer.byteLength(header.text + notes),
    lines: room.lines - countOf('\n', header.text),
  })
  const end = offset + shown.count
  return {
    view: 'text',
    rows,
    offset,
    ...(end < keptRows && { next: end }),
    ...reasonOf(
      (header.isCut || shown.isCut) &&
        'A line is cut at …: select fewer columns, or parts of a value with substr.',
      end < keptRows && `More rows follow: call again with the same sql and offset ${end}.`,
      keptRows < rows &&
        `Only the first ${keptRows} rows are kept for paging; for later ones, put OFFSET in the sql.`,
      notes,
    ),
    block: { type: 'text', text: header.text + shown.text },
  }
}

function noTables(node: Node): Unreadable {
  const advice = node.members
    ? 'Name a file in it with member; read_attachment lists them.'
    : 'Try overview_attachment.'
  return new Unreadable(`It has no tables: a query takes CSV, JSON, Parquet, a workbook or SQLite. ${advice}`)
}

export async function answer(
  subject: Subject,
  options: QueryOptions,
  settings: ViewSettings,
): Promise<View & Partial<QueryFacts>> {
  const sql = ifGiven(options.sql, parseSql)
  const offset = checkCount('offset', options.offset ?? 0)
  const { member, encoding } = parsePlace({ member: options.member, encoding: options.encoding })
  return viewAt(await subject.file(), { member }, settings, async ({ file, node, facts }) => {
    checkApplies(node, { encoding })
    const database = await databaseOf(file, node, { encoding })
    if (!database) throw noTables(node)
    const room = roomIn(settings, [facts.sheets, member])
    const view = await (sql ? run(database, sql, offset, room) : describe(database, offset, room))
    return { ...view, ...reasonOf(view.reason, ...(node.notes ?? [])) }
  })
}
