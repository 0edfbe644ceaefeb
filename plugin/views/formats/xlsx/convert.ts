// The jobs for the helper process: a workbook's list of sheets, and one sheet as CSV or as its true values.
// Line N of either is row N, and its first field is column A.
import { writeFile } from 'node:fs/promises'
import { someOf } from '../../advice.js'
import type { Cell, Rows, TextRequest } from '../../tree.js'
import { LINE_END, markdownLink, withoutHeadings } from '../markdown.js'
import { COLOURED_CELL } from '../office/colours.js'
import { Tally } from '../office/omissions.js'
import type { Packed } from '../office/package.js'
import { TextFile } from '../../text/text-file.js'
import { Links } from './links.js'
import { cellName, columnName } from './references.js'
import { type Note, sheetNotes } from './sheet-notes.js'
import { Sheet, type SheetJob } from './sheet.js'
import type { StoredRow } from './stored-rows.js'
import { readWorkbook, type Workbook } from './workbook.js'

const MAX_LIST_BYTES = 80
const NEEDS_CARE = new RegExp(`[",]|${LINE_END.source}`)
const HIDDEN_SHEET = 'This sheet is hidden.'
const ONLY_START =
  'Only its start was looked at: damage, colours or merged cells may come to light at its end.'
const UNCALCULATED = 'A cell that shows a formula, such as =A1+B1, has no value: it was never worked out.'

export interface SheetText {
  lines: number
  notes: string[]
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
  const isHeading = fields[0]?.includes('[') && withoutHeadings(line) !== line
  return isHeading ? [quoted(fields[0]!), ...fields.slice(1)].join(',') : line
}

/** The lines under `[notes]`. */
function linesBelow(sheet: Sheet, isHidden: boolean, notes: Note[]): string[] {
  const listed = (label: string, names: string[]): string[] =>
    names.length > 0 ? [`${label}: ${names.join(', ')}`] : []
  return [
    ...(isHidden ? [HIDDEN_SHEET] : []),
    ...listed('Hidden rows', sheet.hiddenRows.names()),
    ...listed('Hidden columns', sheet.hiddenColumns().names(columnName)),
    ...notes.flatMap(({ line }) => withoutHeadings(line).split('\n')),
  ]
}

/** What a reader of only some rows must know of the rest. `hiddenCells` are those that their format hides. */
function sentencesOn(sheet: Sheet, isWhole: boolean, notes: Note[], hiddenCells: string[]): string[] {
  const listed = (label: string, names: string[]): string[] =>
    names.length > 0 ? [`${label}: ${someOf(names, MAX_LIST_BYTES)}.`] : []
  const kinds = new Tally()
  for (const { kind } of notes) kinds.count(kind)
  const merged = sheet
    .merged()
    .map(([top, left, bottom, right]) => `${cellName(top, left)}:${cellName(bottom, right)}`)
  return [
    ...sheet.doubts(),
    ...(isWhole ? [] : [ONLY_START]),
    ...(sheet.cells.uncalculated > 0 ? [UNCALCULATED] : []),
    ...listed(
      `Hidden rows${isWhole ? '' : ` up to row ${sheet.lastRow}`}, which the text includes`,
      sheet.hiddenRows.names(),
    ),
    ...listed('Hidden columns, which the text includes', sheet.hiddenColumns().names(columnName)),
    ...listed('Cells that their format hides, which the text includes', hiddenCells),
    ...(notes.length > 0 ? [`[notes], after the last row, has ${kinds.list()}.`] : []),
    ...listed('Merged cells, whose value is in the first', merged),
    ...sheet.office.omissions.notes(),
  ]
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
  return Sheet.open(job, async (sheet) => {
    const { office, related, cells } = sheet
    const links = new Links(sheet.others, related, office.omissions)
    const hiddenCells: string[] = []
    let colouredCells = 0
    function lineOf({ number, cells: stored }: StoredRow): string {
      const fields: string[] = []
      for (const cell of stored) {
        const shown = cells.shown(cell, number)
        const { hides, isFilled, hasTextColour } = cells.styleOf(cell)
        // The first row's colours only make it a header.
        if (sheet.lastRow > 0 && (isFilled || (hasTextColour && shown !== ''))) colouredCells++
        if (shown === '') continue
        const address = links.addressOf(
          cell.column,
          number,
          shown[0] === '=' ? undefined : cell.formula?.text,
        )
        fields[cell.column - 1] = csvField(address ? markdownLink(shown, address) : shown)
        if (hides) hiddenCells.push(cellName(number, cell.column))
      }
      return csvLine(fields)
    }

    const result: SheetText = { lines: 0, notes: job.sheet.hidden ? [HIDDEN_SHEET] : [] }
    await TextFile.write(textPath, async (text) => {
      const isWhole = await sheet.write(text, lineOf, upTo)
      office.omissions.count(COLOURED_CELL, colouredCells)
      const notes = await sheetNotes(office, related, sheet.others, job.settings.persons)
      const below = isWhole ? linesBelow(sheet, job.sheet.hidden, notes) : []
      if (below.length > 0) text.add(`[notes]\n${below.join('\n')}`)
      result.lines = sheet.lastRow + (below.length && below.length + 1)
      result.notes.push(...sentencesOn(sheet, isWhole, notes, hiddenCells))
    })
    return result
  })
}

export function convertRows(job: SheetJob, rowsPath: string): Promise<Omit<Rows, 'path' | 'start' | 'end'>> {
  return Sheet.open(job, async (sheet) => {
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
      merged: sheet.merged(),
      notes: [...sheet.doubts(), ...sheet.office.omissions.notes()],
    }
  })
}
