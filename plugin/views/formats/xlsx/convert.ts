// A workbook as CSV, sheet by sheet. Line N of a sheet is its row N, and the first field is column A.
import { Unreadable } from '../../tree.js'
import { OfficePackage, partNamedBy, type Relationship } from '../office/package.js'
import { type Outline, TextFile } from '../text-file.js'
import { type NumberWriter, numberWriter } from './numbers.js'
import { child, descendants, type Element, isTrue } from '../office/xml.js'

const WORKBOOK = 'xl/workbook.xml'
/** Excel's own limits. */
const MAX_ROWS = 1_048_576
const MAX_COLUMNS = 16_384

/** What a workbook's cells refer to by number. */
interface Tables {
  strings: string[]
  styles: NumberWriter[]
}

/** Excel writes a character that XML can't hold as `_x000D_`. */
const unescaped = (text: string): string =>
  text.replace(/_x([\da-f]{4})_/gi, (_, code: string) => String.fromCharCode(parseInt(code, 16)))

/** A string's runs, without the phonetic guide that Japanese text carries. */
function stringOf(item: Element | undefined): string {
  const runs = descendants(item, 't', 'rPh').filter(({ name }) => name === 't')
  return unescaped(runs.map(({ text }) => text).join(''))
}

async function readTables(office: OfficePackage, parts: Relationship[], from1904: boolean): Promise<Tables> {
  const pathOf = (wanted: string): string | undefined => parts.find(({ type }) => type === wanted)?.path
  const [stringsPath, stylesPath] = [pathOf('sharedStrings'), pathOf('styles')]
  const strings: string[] = []
  if (stringsPath) await office.each(stringsPath, ['si'], (item) => strings.push(stringOf(item)))

  const lists = stylesPath ? await office.all(stylesPath, 'numFmts', 'cellXfs') : []
  const attributesOf = (name: string): Element['attributes'][] =>
    lists.flatMap((list) => descendants(list, name)).map(({ attributes }) => attributes)
  const patterns = new Map(attributesOf('numFmt').map(({ numFmtId, formatCode }) => [numFmtId, formatCode]))
  const styles = attributesOf('xf').map(({ numFmtId }) =>
    numberWriter(patterns.get(numFmtId) ?? Number(numFmtId ?? 0), from1904),
  )
  return { strings, styles: styles.length > 0 ? styles : [numberWriter(0, from1904)] }
}

function valueOf(cell: Element, { strings, styles }: Tables): string {
  const { t: type = 'n', s: style = 0 } = cell.attributes
  if (type === 'inlineStr') return stringOf(child(cell, 'is'))
  const stored = child(cell, 'v')?.text
  if (!stored) {
    // A program that writes workbooks may leave its formulas for Excel to work out.
    const formula = child(cell, 'f')
    return formula && !(type === 'str' && stored === '') ? `=${formula.text}` : ''
  }
  switch (type) {
    case 'n':
      return (styles[Number(style)] ?? styles[0]!)(stored)
    case 'b':
      return isTrue(stored) ? 'TRUE' : 'FALSE'
    case 'd':
      return stored.replace(/T00:00:00(\.0+)?Z?$/, '')
    case 's': {
      const text = strings[Number(stored)]
      if (text === undefined)
        throw new Unreadable('It is damaged: a cell names a text that the workbook lacks.')
      return text
    }
    default:
      return unescaped(stored)
  }
}

function csvField(value: string): string {
  const line = value.replace(/\r\n?|\n/g, '\\n')
  return /[",]/.test(line) ? `"${line.replaceAll('"', '""')}"` : line
}

/** From 0: 27 for `AB7`. */
function columnOf(reference: string): number {
  const letters = reference.toUpperCase().replace(/[^A-Z]/g, '')
  return [...letters].reduce((column, letter) => column * 26 + letter.charCodeAt(0) - 64, 0) - 1
}

/** A row's line ends at its last value. */
function lineOf(row: Element, tables: Tables): string {
  const fields: string[] = []
  let column = -1
  for (const cell of descendants(row, 'c')) {
    column = cell.attributes.r ? columnOf(cell.attributes.r) : column + 1
    if (column < 0 || column >= MAX_COLUMNS) {
      throw new Unreadable(
        `It is damaged: a sheet claims a column outside the ${MAX_COLUMNS} that Excel allows.`,
      )
    }
    const value = valueOf(cell, tables)
    if (value !== '') fields[column] = csvField(value)
  }
  return fields.join(',')
}

/** Goes by the cells that are there. The size that a sheet declares is often wrong, and is ignored. */
function writeSheet(office: OfficePackage, path: string, tables: Tables, text: TextFile): Promise<void> {
  let number = 0
  let written = 0
  return office.each(path, ['row'], (row) => {
    number = Number(row.attributes.r ?? number + 1)
    if (number > MAX_ROWS) {
      throw new Unreadable(`It is damaged: a sheet claims more than the ${MAX_ROWS} rows that Excel allows.`)
    }
    const line = lineOf(row, tables)
    if (line === '') return
    if (!(number > written)) throw new Unreadable("It is damaged: a sheet's rows are out of order.")
    text.add('\n'.repeat(number - written - 1) + line)
    written = number
  })
}

export function convert(path: string, textPath: string): Promise<Outline> {
  return OfficePackage.open(path, async (office) => {
    const relationships = await office.relationshipsOf(WORKBOOK)
    const elements = await office.all(WORKBOOK, 'workbookPr', 'sheet')
    const from1904 = elements.some(({ attributes }) => isTrue(attributes.date1904))
    const tables = await readTables(office, relationships, from1904)
    const parts = await TextFile.write(textPath, async (text) => {
      for (const sheet of elements.filter(({ name }) => name === 'sheet')) {
        text.begin('sheet', unescaped(sheet.attributes.name ?? '').replace(/\p{Cc}/gu, ' '))
        // A sheet of macros may name no part.
        const sheetPath = partNamedBy(sheet, relationships)
        if (sheetPath || sheet.attributes.state !== 'veryHidden')
          await writeSheet(office, sheetPath, tables, text)
      }
    })
    return { parts }
  })
}
