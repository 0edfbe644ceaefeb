// What a workbook's sheets share: its list of them, its styles and its strings.
import { oneLine } from '../markdown.js'
import { isFillColour, isTextColour } from '../office/colours.js'
import { type NumberFormat, numberFormat } from '../office/numbers.js'
import { OfficePackage, type Packed } from '../office/package.js'
import { isSymbolFont } from '../office/symbols.js'
import { child, descendants, type Element, isTrue } from '../office/xml.js'
import { type Font, fontOf, SharedStrings, unescaped } from './strings.js'

export interface SheetEntry {
  name: string
  hidden: boolean
  /** A sheet of macros may have none. */
  path?: string
}

/** All that a sheet needs to be converted by itself. */
export interface Settings {
  from1904: boolean
  /** The file asks Excel to work out its formulas afresh, as the libraries do that can't. */
  recalculates: boolean
  /** Excel was told not to keep the formulas' values up to date. */
  isManual: boolean
  strings?: string
  styles?: string
  persons?: string
}

export interface Workbook {
  sheets: SheetEntry[]
  settings: Settings
}

export interface Style extends NumberFormat {
  /** Only where it changes what a text means. */
  font?: Font
  /** Its pattern shows nothing, whatever the value. */
  hides: boolean
  isFilled?: boolean
  hasTextColour?: boolean
}

/** What cells refer to by number. */
export interface Tables {
  strings: SharedStrings
  styles: Style[]
}

export async function readWorkbook(packed: Packed): Promise<Workbook> {
  const office = new OfficePackage(packed)
  const path = await office.mainPart('xl/workbook.xml')
  const relationships = await office.relationshipsOf(path)
  const elements = await office.all(path, 'workbookPr', 'calcPr', 'sheet')
  const calculation = elements.find(({ name }) => name === 'calcPr')?.attributes ?? {}
  const sheets = elements
    .filter(({ name }) => name === 'sheet')
    .map((sheet): SheetEntry => {
      const { name = '', state = 'visible' } = sheet.attributes
      return {
        name: unescaped(name).replace(/[\p{Cc}\p{Zl}\p{Zp}]/gu, ' '),
        hidden: state !== 'visible',
        path: relationships.namedBy(sheet)?.path ?? (state === 'veryHidden' ? undefined : ''),
      }
    })
  const settings = {
    from1904: elements.some(({ attributes }) => isTrue(attributes.date1904)),
    recalculates:
      isTrue(calculation.fullCalcOnLoad) || isTrue(calculation.forceFullCalc) || calculation.calcId === '0',
    isManual: calculation.calcMode === 'manual',
    strings: relationships.pathsOf('sharedStrings')[0],
    styles: relationships.pathsOf('styles')[0],
    persons: relationships.pathsOf('person')[0],
  }
  return { sheets, settings }
}

/** The theme's colours 0, 1 and 10 are those of the paper, the ink and links. An older file numbers its colours. */
function hasTextColour(font: Element): boolean {
  const { rgb, theme = '1', indexed = '8' } = child(font, 'color')?.attributes ?? {}
  return isTextColour(rgb) || !['1', '10'].includes(theme) || !['0', '8', '64'].includes(indexed)
}

function isFilled(fill: Element): boolean {
  const { rgb, theme = '0', indexed = '9', tint } = descendants(fill, 'fgColor', 'color')[0]?.attributes ?? {}
  return isFillColour(rgb) || theme !== '0' || Boolean(Number(tint)) || !['1', '9', '64'].includes(indexed)
}

async function readStyles(office: OfficePackage, path: string, from1904: boolean): Promise<Style[]> {
  const lists = await office.all(path, 'numFmts', 'fonts', 'fills', 'cellXfs')
  const itemsOf = (name: string): Element[] => lists.flatMap((list) => descendants(list, name))
  const patterns = new Map(
    itemsOf('numFmt').map(({ attributes }) => [attributes.numFmtId, attributes.formatCode]),
  )
  const fonts = itemsOf('font').map(fontOf)
  const [coloured, filled] = [itemsOf('font').map(hasTextColour), itemsOf('fill').map(isFilled)]
  const formats = new Map<string, NumberFormat>()
  return itemsOf('xf').map(({ attributes: { numFmtId = '0', fontId = '0', fillId } }) => {
    const pattern = patterns.get(numFmtId)
    if (!formats.has(numFmtId)) formats.set(numFmtId, numberFormat(pattern ?? Number(numFmtId), from1904))
    const font = fonts[Number(fontId)]
    const matters = font && (font.struck || font.raised || font.lowered || isSymbolFont(font.name))
    return {
      ...formats.get(numFmtId)!,
      font: matters ? font : undefined,
      hides: /^;;;?$/.test(oneLine(pattern ?? '')),
      isFilled: filled[Number(fillId)],
      hasTextColour: fontId !== '0' && coloured[Number(fontId)],
    }
  })
}

/** The sheets of one workbook mostly come one after another, and its tables may be larger than any of them. */
let latest: { key: string; tables: Tables } | undefined

export async function withTables<T>(
  office: OfficePackage,
  { source }: Packed,
  settings: Settings,
  use: (tables: Tables) => Promise<T>,
): Promise<T> {
  const key =
    typeof source === 'string' &&
    JSON.stringify([source, office.part(settings.strings), office.part(settings.styles)])
  if (latest?.key === key) return use(latest.tables)
  latest = undefined
  const { styles: path, from1904 } = settings
  const styles =
    path === undefined ? [] : await office.ifSound(path, () => readStyles(office, path, from1904))
  const tables = {
    strings: new SharedStrings(office, settings.strings),
    styles: styles?.length ? styles : [{ ...numberFormat(0, from1904), hides: false }],
  }
  try {
    return await use(tables)
  } finally {
    if (key && styles && tables.strings.isComplete) latest = { key, tables }
    await tables.strings.close()
  }
}
