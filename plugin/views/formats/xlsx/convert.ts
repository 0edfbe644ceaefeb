// One sheet as CSV, or as its true values. Line N is its row N, and the first field is column A.
import { writeFile } from 'node:fs/promises'
import { someOf } from '../../advice.js'
import { type Cell, type Rows, type TextRequest, Unreadable } from '../../tree.js'
import { markdownLink, withoutHeadings } from '../markdown.js'
import { counted } from '../office/omissions.js'
import { OfficePackage, type Packed } from '../office/package.js'
import { descendants, type Element, isTrue } from '../office/xml.js'
import { TextFile } from '../text-file.js'
import { CellReader, LOST } from './cells.js'
import { Links } from './links.js'
import { cellName, columnName, MAX_COLUMNS, type Range, rangeOf, Runs } from './references.js'
import { sheetNotes } from './sheet-notes.js'
import { besideRows, type StoredRow, storedRows } from './stored-rows.js'
import {
  readWorkbook,
  type Settings,
  type SheetEntry,
  type Tables,
  withTables,
  type Workbook,
} from './workbook.js'

/** What follows a sheet's rows is looked at first if the sheet is no larger than this, or if it has links. */
const MAX_LOOK_AHEAD_BYTES = 4 * 1024 ** 2
const MAX_LIST_BYTES = 80
const NEEDS_CARE = /[",\n\v\f\r\x85\u2028\u2029]/
const LINE_END = /\r\n|[\n\v\f\r\x85\u2028\u2029]/g

export interface SheetJob {
  packed: Packed
  settings: Settings
  sheet: SheetEntry
}

export interface SheetText {
  lines: number
  /** False for only a start of the text. */
  isWhole: boolean
  notes: string[]
}

/** One pass over a sheet. */
class Sheet {
  /** The elements beside its rows, as far as the pass has come. */
  readonly others: Element[] = []
  readonly hiddenRows = new Runs()
  lines = 0

  private constructor(
    readonly office: OfficePackage,
    private readonly path: string | undefined,
    private readonly tables: Tables,
    /** The elements beside its rows, if they have been looked at ahead. */
    readonly ahead: Element[] | undefined,
    readonly cells: CellReader,
  ) {}

  static async open<T>(
    { packed, settings, sheet: { path } }: SheetJob,
    needsLinks: boolean,
    use: (sheet: Sheet) => Promise<T>,
  ): Promise<T> {
    const office = new OfficePackage(packed)
    const size = office.part(path)?.size ?? 0
    const hasLinks =
      needsLinks &&
      [...(await office.relationshipsOf(path ?? '')).byId.values()].some(({ type }) => type === 'hyperlink')
    const ahead =
      path !== undefined && (hasLinks || size <= MAX_LOOK_AHEAD_BYTES)
        ? await besideRows(office, path)
        : undefined
    return withTables(office, packed, settings, (tables) => {
      const cells = new CellReader(
        tables,
        settings.recalculates || asksToRecalculate(ahead ?? []),
        office.omissions,
      )
      return use(new Sheet(office, path, tables, ahead, cells))
    })
  }

  /** Writes a line for each row, and tells whether that was all of them. An empty line is for an empty row. */
  async write(
    text: TextFile,
    lineOf: (row: StoredRow) => string,
    upTo?: TextRequest['upTo'],
  ): Promise<boolean> {
    const { strings } = this.tables
    // A checksum is known only at the end of its part.
    if (!upTo) await strings.readTo(Infinity)
    let bytes = 0
    for await (const rows of this.path === undefined ? [] : storedRows(this.office, this.path, this.others)) {
      if (upTo && ('line' in upTo ? this.lines > upTo.line : bytes > upTo.byte)) return false
      if (!strings.isComplete) await strings.readTo(lastStringIn(rows))
      const lines: string[] = []
      for (const row of rows) {
        const line = lineOf(row)
        if (line === '') continue
        if (!(row.number > this.lines))
          throw new Unreadable("It is damaged: a sheet's rows are out of order.")
        if (row.hidden) this.hiddenRows.add(row.number)
        lines.push('\n'.repeat(row.number - this.lines - 1) + line)
        this.lines = row.number
        bytes += line.length
      }
      if (lines.length > 0) text.add(lines.join('\n'))
    }
    return true
  }

  elements(name: string): Element[] {
    return (this.ahead ?? this.others).flatMap((element) => descendants(element, name))
  }

  /** Why some of its values can't be taken as they stand. */
  doubts({ isManual }: Settings): string[] {
    const { damage } = this.tables.strings
    const zerosAreDoubtful = this.cells.zeros > 0 && asksToRecalculate(this.others)
    return [
      damage ? `The workbook's table of texts could not be read, so each of them is ${LOST}. ${damage}` : [],
      zerosAreDoubtful
        ? 'It asks for its formulas to be worked out afresh, so a 0 may not be the true value.'
        : [],
      isManual ? "The workbook calculates only on request, so a formula's value may be out of date." : [],
    ].flat()
  }
}

const asksToRecalculate = (elements: Element[]): boolean =>
  elements.some(({ name, attributes }) => name === 'sheetCalcPr' && isTrue(attributes.fullCalcOnLoad))

function lastStringIn(rows: StoredRow[]): number {
  let last = -1
  for (const { cells } of rows) {
    for (const { type, value } of cells) if (type === 's' && Number(value) > last) last = Number(value)
  }
  return last
}

const quoted = (field: string): string => `"${field.replaceAll('"', '""')}"`

function csvField(value: string): string {
  if (!NEEDS_CARE.test(value)) return value
  const line = value.replace(LINE_END, '\\n')
  return /[",]/.test(line) ? quoted(line) : line
}

/** A row's line ends at its last value. Quotes keep it from passing for a heading. */
function csvLine(fields: string[]): string {
  const line = fields.join(',')
  return line.includes('[') && withoutHeadings(line) !== line
    ? [quoted(fields[0]!), ...fields.slice(1)].join(',')
    : line
}

function hiddenColumnsOf(sheet: Sheet): string[] {
  const columns = new Runs()
  for (const {
    attributes: { min, max = min, hidden, width },
  } of sheet.elements('col')) {
    const [first, last] = [Number(min), Math.min(Number(max), MAX_COLUMNS)]
    if ((isTrue(hidden) || Number(width) === 0) && first >= 1 && first <= last) columns.add(first, last)
  }
  return columns.names(columnName)
}

const mergedIn = (sheet: Sheet): Range[] =>
  sheet
    .elements('mergeCell')
    .map(({ attributes }) => rangeOf(attributes.ref))
    .filter((range) => range !== undefined)

function kindsOf(notes: { kind: string }[]): string {
  const counts = new Map<string, number>()
  for (const { kind } of notes) counts.set(kind, (counts.get(kind) ?? 0) + 1)
  return [...counts].map(([kind, count]) => counted(count, kind)).join(', ')
}

export async function listSheets(packed: Packed, emptyPath: string): Promise<Workbook> {
  await writeFile(emptyPath, '')
  return readWorkbook(packed)
}

export function convertSheet(
  job: SheetJob,
  textPath: string,
  upTo?: TextRequest['upTo'],
): Promise<SheetText> {
  return Sheet.open(job, true, async (sheet) => {
    const { office, cells } = sheet
    const related = await office.relationshipsOf(job.sheet.path ?? 'none')
    const links = new Links(sheet.ahead ?? [], related, office.omissions)
    const hiddenCells: string[] = []
    function lineOf(row: StoredRow): string {
      const fields: string[] = []
      for (const cell of row.cells) {
        const shown = cells.shown(cell, row.number)
        if (shown === '') continue
        const address = cell.formula && shown.startsWith('=') ? undefined : links.addressOf(cell, row.number)
        fields[cell.column - 1] = csvField(address ? markdownLink(shown, address) : shown)
        if (cells.styleOf(cell).hides) hiddenCells.push(cellName(row.number, cell.column))
      }
      return csvLine(fields)
    }

    let result!: SheetText
    await TextFile.write(textPath, async (text) => {
      const isWhole = await sheet.write(text, lineOf, upTo)
      const notes = await sheetNotes(office, related, sheet.ahead ?? sheet.others, job.settings.persons)
      const hidden = Object.entries({
        rows: sheet.hiddenRows.names(),
        columns: hiddenColumnsOf(sheet),
      }).filter(([, names]) => names.length > 0)
      const ownState = job.sheet.hidden ? ['This sheet is hidden.'] : []
      const below = [
        ...ownState,
        ...hidden.map(([kind, names]) => `Hidden ${kind}: ${names.join(', ')}`),
        ...notes.map(({ line }) => line),
      ].join('\n')
      if (isWhole && below) text.add(`[notes]\n${withoutHeadings(below)}`)

      const merged = mergedIn(sheet).map(
        ([top, left, bottom, right]) => `${cellName(top, left)}:${cellName(bottom, right)}`,
      )
      result = {
        lines: sheet.lines + (isWhole && below ? below.split('\n').length + 1 : 0),
        isWhole,
        notes: [
          sheet.doubts(job.settings),
          cells.uncalculated > 0
            ? 'A cell that shows a formula, such as =A1+B1, has no value: it was never worked out.'
            : [],
          ownState,
          hidden.map(
            ([kind, names]) => `Hidden ${kind}, which the text includes: ${someOf(names, MAX_LIST_BYTES)}.`,
          ),
          hiddenCells.length > 0
            ? `Cells that their format hides, which the text includes: ${someOf(hiddenCells, MAX_LIST_BYTES)}.`
            : [],
          notes.length > 0 ? `[notes], after the last row, has ${kindsOf(notes)}.` : [],
          merged.length > 0
            ? `Merged cells, whose value is in the first: ${someOf(merged, MAX_LIST_BYTES)}.`
            : [],
          office.omissions.notes(),
        ].flat(),
      }
    })
    return result
  })
}

export function convertRows(job: SheetJob, rowsPath: string): Promise<Omit<Rows, 'path' | 'start' | 'end'>> {
  return Sheet.open(job, false, async (sheet) => {
    function lineOf(row: StoredRow): string {
      const values: Cell[] = []
      for (const cell of row.cells) {
        const value = sheet.cells.value(cell, row.number)
        if (value !== null) values[cell.column - 1] = value
      }
      return values.length > 0 ? JSON.stringify(values) : ''
    }
    await TextFile.write(rowsPath, async (text) => void (await sheet.write(text, lineOf)))
    return {
      hidden: job.sheet.hidden,
      hiddenRows: sheet.hiddenRows.count,
      merged: mergedIn(sheet),
      notes: [...sheet.doubts(job.settings), ...sheet.office.omissions.notes()],
    }
  })
}
