// One pass over a sheet, which its text and its true values both make.
import { type TextRequest, Unreadable } from '../../tree.js'
import { OfficePackage, type Packed, type Relationships } from '../office/package.js'
import { descendants, type Element, isTrue } from '../office/xml.js'
import type { TextFile } from '../../text/text-file.js'
import { CellReader, LOST } from './cells.js'
import { MAX_COLUMNS, type Range, rangeOf, Runs } from './references.js'
import { besideRows, type StoredRow, storedRows } from './stored-rows.js'
import { type Settings, type SheetEntry, type Tables, withTables } from './workbook.js'

/** What follows a sheet's rows is looked at first if the sheet is no larger than this, or if it has links. */
const MAX_LOOK_AHEAD_BYTES = 4 * 1024 ** 2

export interface SheetJob {
  packed: Packed
  settings: Settings
  sheet: SheetEntry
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

export class Sheet {
  readonly cells: CellReader
  /** Of those that have a value, as far as the pass has come. */
  readonly hiddenRows = new Runs()
  lastRow = 0
  readonly #met: Element[] = []

  private constructor(
    private readonly job: SheetJob,
    readonly office: OfficePackage,
    readonly related: Relationships,
    private readonly tables: Tables,
    private readonly ahead: Element[] | undefined,
  ) {
    const distrustsZeros = job.settings.recalculates || asksToRecalculate(ahead ?? [])
    this.cells = new CellReader(tables, distrustsZeros, office.omissions)
  }

  static async open<T>(job: SheetJob, use: (sheet: Sheet) => Promise<T>): Promise<T> {
    const { path } = job.sheet
    const office = new OfficePackage(job.packed)
    const related = await office.relationshipsOf(path || 'none')
    const hasLinks = [...related.byId.values()].some(({ type }) => type === 'hyperlink')
    const part = office.part(path)
    const looksAhead = part && (hasLinks || part.size <= MAX_LOOK_AHEAD_BYTES)
    const ahead = looksAhead ? await besideRows(office, part.path) : undefined
    return withTables(office, job.packed, job.settings, (tables) =>
      use(new Sheet(job, office, related, tables, ahead)),
    )
  }

  /** The elements beside its rows, as far as they are known. */
  get others(): Element[] {
    return this.ahead ?? this.#met
  }

  /** Writes a line for each row, and tells whether that was all of them. An empty line is for an empty row. */
  async write(
    text: TextFile,
    lineOf: (row: StoredRow) => string,
    upTo?: TextRequest['upTo'],
  ): Promise<boolean> {
    const [{ strings }, { path }] = [this.tables, this.job.sheet]
    // Whether the strings are sound is known only at their end.
    if (!upTo) await strings.readTo(Infinity)
    let length = 0
    for await (const rows of path === undefined ? [] : storedRows(this.office, path, this.#met)) {
      if (upTo && rows.length > 0 && ('line' in upTo ? this.lastRow > upTo.line : length > upTo.byte))
        return false
      if (!strings.isComplete) await strings.readTo(lastStringIn(rows))
      const lines: string[] = []
      for (const row of rows) {
        const line = lineOf(row)
        if (line === '') continue
        if (!(row.number > this.lastRow))
          throw new Unreadable("It is damaged: a sheet's rows are out of order.")
        if (row.hidden) this.hiddenRows.add(row.number)
        lines.push('\n'.repeat(row.number - this.lastRow - 1) + line)
        this.lastRow = row.number
        length += line.length
      }
      if (lines.length > 0) text.add(lines.join('\n'))
    }
    return true
  }

  hiddenColumns(): Runs {
    const columns = new Runs()
    for (const { min, max = min, hidden, width } of this.#attributesOf('col')) {
      const [first, last] = [Number(min), Math.min(Number(max), MAX_COLUMNS)]
      if ((isTrue(hidden) || Number(width) === 0) && first >= 1 && first <= last) columns.add(first, last)
    }
    return columns
  }

  merged(): Range[] {
    return this.#attributesOf('mergeCell')
      .map(({ ref }) => rangeOf(ref))
      .filter((range) => range !== undefined)
  }

  /** Sentences on why some of its values can't be taken as they stand. */
  doubts(): string[] {
    const { damage } = this.tables.strings
    return [
      damage && `The workbook's table of texts could not be read, so each of them is ${LOST}. ${damage}`,
      this.cells.zeros > 0 &&
        asksToRecalculate(this.others) &&
        'It asks for its formulas to be worked out afresh, so a 0 may not be the true value.',
      this.job.settings.isManual &&
        "The workbook calculates only on request, so a formula's value may be out of date.",
    ].filter((doubt) => typeof doubt === 'string')
  }

  #attributesOf(name: string): Element['attributes'][] {
    return this.others.flatMap((element) => descendants(element, name)).map(({ attributes }) => attributes)
  }
}
