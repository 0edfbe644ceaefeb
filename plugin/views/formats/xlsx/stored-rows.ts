// A sheet's rows as they are stored. It goes by the cells that are there: the size that a sheet declares is often wrong.
import { Unreadable } from '../../tree.js'
import type { OfficePackage } from '../office/package.js'
import { child, descendants, type Element, ElementReader, isTrue, withoutEntities } from '../office/xml.js'
import { columnOf, MAX_COLUMNS, MAX_ROWS } from './references.js'
import { type CellText, plainText, textOf } from './strings.js'

type Attributes = Element['attributes']

export interface StoredCell {
  /** From 1. */
  column: number
  type: string
  style: number
  value: string | undefined
  /** Of a cell whose type is `inlineStr`. */
  text: CellText | undefined
  formula: Pick<Element, 'text' | 'attributes'> | undefined
}

export interface StoredRow {
  number: number
  hidden: boolean
  cells: StoredCell[]
}

/** The rows and cells that nearly all programs write. Anything else is left to the parser of XML. */
const plain = (...pieces: string[]): RegExp =>
  new RegExp(`\\s*${pieces.join('')}`.replace(/<\/?(?=\w)/g, '$&(?:x:)?'), 'y')
const ATTRIBUTES = '((?: [\\w:]+="[^"<&]*")*) ?'
const ROW_START = plain(`<row${ATTRIBUTES}(/?)>`)
const ROW_END = plain('</row>')
const CELL = plain(
  '<c(?: r="([A-Z]+)\\d+")?(?: s="(\\d+)")?(?: t="(\\w+)")?(?: s="(\\d+)")? ?(?:/>|>',
  `(?:<f${ATTRIBUTES}(?:/>|>([^<]*)</f>))?`,
  '(?:<v>([^<]*)</v>|<v ?/>|<is><t(?: xml:space="preserve")?>([^<]*)</t></is>)?</c>)',
)
/** Only these of a row's attributes matter. */
const ROW_NUMBER = / r="([^"]*)"/
const ROW_IS_HIDDEN = / hidden="(1|true)"| ht="0(\.0*)?"/

function attributesOf(xml: string): Attributes {
  const attributes: Attributes = {}
  if (xml) for (const [, name, value] of xml.matchAll(/(\S+)="([^"]*)"/g)) attributes[name!] = value
  return attributes
}

function columnAfter(cells: StoredCell[], reference: string | undefined): number {
  const column = reference ? columnOf(reference) : (cells.at(-1)?.column ?? 0) + 1
  if (column >= 1 && column <= MAX_COLUMNS) return column
  throw new Unreadable(`It is damaged: a sheet claims a column outside the ${MAX_COLUMNS} that Excel allows.`)
}

function cellsOf(row: Element): StoredCell[] {
  const cells: StoredCell[] = []
  for (const cell of descendants(row, 'c')) {
    const { r, t = 'n', s = 0, vm } = cell.attributes
    const inline = child(cell, 'is')
    cells.push({
      column: columnAfter(cells, r),
      // A picture in a cell is stored as an error, with a pointer to what it really is.
      type: vm && t === 'e' && child(cell, 'v')?.text === '#VALUE!' ? 'object' : t,
      style: Number(s),
      value: child(cell, 'v')?.text,
      text: inline && textOf(inline),
      formula: child(cell, 'f'),
    })
  }
  return cells
}

/** Adds the plain cells from `from` on, and gives the place after them. */
function takeCells(xml: string, from: number, cells: StoredCell[]): number {
  CELL.lastIndex = from
  for (let found; (found = CELL.exec(xml)); from = CELL.lastIndex) {
    const [settings, value, text] = [found[5], found[7], found[8]]
    cells.push({
      column: columnAfter(cells, found[1]),
      type: found[3] ?? 'n',
      style: Number(found[2] ?? found[4] ?? 0),
      value: value && withoutEntities(value),
      text: text && plainText(text),
      formula:
        settings === undefined
          ? undefined
          : { text: withoutEntities(found[6] ?? ''), attributes: attributesOf(settings) },
    })
  }
  return from
}

/** A sheet's rows and what stands beside them, such as its columns, links and merged cells. */
const isWanted = (name: string, parent = ''): boolean => name !== 'sheetData' && parent !== ''

/** Gives the rows in batches. The sheet's other elements are added to `others` as they are met. */
export async function* storedRows(
  office: OfficePackage,
  path: string,
  others: Element[],
): AsyncGenerator<StoredRow[]> {
  const rows: StoredRow[] = []
  let number = 0
  function add(reference: string | undefined, hidden: boolean, cells: StoredCell[]): void {
    number = Number(reference ?? number + 1)
    if (number > MAX_ROWS)
      throw new Unreadable(`It is damaged: a sheet claims more than the ${MAX_ROWS} rows that Excel allows.`)
    rows.push({ number, hidden, cells })
  }
  function visit(element: Element): void {
    const { r, hidden, ht } = element.attributes
    if (element.name === 'row') add(r, isTrue(hidden) || Number(ht) === 0, cellsOf(element))
    else others.push(element)
  }
  function take(xml: string, from: number): number {
    for (;;) {
      ROW_START.lastIndex = from
      const [, attributes, isEmpty] = ROW_START.exec(xml) ?? []
      if (attributes === undefined) return from
      const cells: StoredCell[] = []
      if (!isEmpty) {
        ROW_END.lastIndex = takeCells(xml, ROW_START.lastIndex, cells)
        if (!ROW_END.test(xml)) return from
      }
      from = (isEmpty ? ROW_START : ROW_END).lastIndex
      add(ROW_NUMBER.exec(attributes)?.[1], ROW_IS_HIDDEN.test(attributes), cells)
    }
  }
  const steps = office.stream(path, new ElementReader(isWanted, visit, { after: 'row', take }))
  try {
    while (!(await steps.next()).done) yield rows.splice(0)
  } finally {
    await steps.return(undefined)
  }
}

/** Only the sheet's other elements, for a small part of the cost of its rows. */
export async function besideRows(office: OfficePackage, path: string): Promise<Element[]> {
  const others: Element[] = []
  function take(xml: string, from: number): number {
    if (xml.includes('<!', from)) return from
    const end = xml.lastIndexOf('</row>')
    return end < from ? from : end + '</row>'.length
  }
  const visit = (element: Element): unknown => element.name === 'row' || others.push(element)
  await office.read(path, new ElementReader(isWanted, visit, { after: 'row', take }))
  return others
}
