// Finds the header among the first rows of a grid, which may begin with a title, or have no header at all.
import type { Cell } from '../../tree.js'
import { filledIn, type NumberedRow, textOf, type Value, valueOf } from './cells.js'

/** How many rows may stand above a header. */
const MAX_TITLE_ROWS = 50

export interface Layout {
  /** Undefined if there is none. */
  header?: NumberedRow
  /** By column; empty where the header is. */
  names: string[]
  /** The row of group names above the header, if the names needed it. */
  groups?: NumberedRow
  /** The place of the first row that may be data. */
  firstPlace: number
  /** What most values of each column are. */
  kinds: Value['kind'][]
  /** Whether most rows have a value in each column. */
  usual: boolean[]
}

const kindOf = (cell: Cell | undefined): Value['kind'] => (cell == null ? 'missing' : valueOf(cell).kind)
const isYear = (cell: Cell): boolean => /^(19|20)\d\d$/.test(textOf(cell))
const differentIn = (row: NumberedRow): number => new Set(filledIn(row).map(textOf)).size

/** A header and a title are text, so a tie goes to the values. */
function commonKind(cells: Cell[]): Value['kind'] {
  const kinds = cells.map(kindOf)
  const countOf = (kind: Value['kind']): number => kinds.filter((other) => other === kind).length
  const [most] = (['number', 'date', 'boolean'] as const).toSorted((a, b) => countOf(b) - countOf(a))
  return countOf(most!) > 0 && countOf(most!) >= countOf('text') ? most! : 'text'
}

/** How many of a row's cells are what their column of numbers or dates holds, and how many are something else. */
export function fitOf({ cells }: NumberedRow, kinds: Value['kind'][]): { fits: number; misfits: number } {
  const fit = { fits: 0, misfits: 0 }
  for (const [index, wanted] of kinds.entries()) {
    const kind = wanted === 'text' ? 'missing' : kindOf(cells[index])
    if (kind !== 'missing') fit[kind === wanted ? 'fits' : 'misfits']++
  }
  return fit
}

/** Where a header's own names are empty or repeat, the names of their groups tell them apart. */
function namesUnder(groups: NumberedRow, names: string[]): string[] {
  let group = ''
  return Array.from({ length: Math.max(names.length, groups.cells.length) }, (_, index) => {
    const [own, name] = [textOf(groups.cells[index] ?? null), names[index] ?? '']
    group = own || group
    return name ? `${group} ${name}`.trim() : own
  })
}

/** `rows` are the first that are not empty. */
export function layoutOf(rows: NumberedRow[]): Layout {
  const widths = rows.map((row) => filledIn(row).length)
  const usualWidth = widths.toSorted((a, b) => a - b)[Math.floor(widths.length * 0.75)]!
  const wide = rows.filter((_, index) => widths[index]! > usualWidth / 2)
  // The later rows are the likelier to be data.
  const body = wide.slice(Math.min(MAX_TITLE_ROWS, wide.length >> 1))
  const width = Math.max(...rows.map(({ cells }) => cells.length))
  const columns = Array.from({ length: width }, (_, index) =>
    body.map(({ cells }) => cells[index] ?? null).filter((cell) => cell !== null),
  )
  const kinds = wide.length > 1 ? columns.map(commonKind) : []
  const usual = columns.map((cells) => cells.length > body.length / 2)
  const typed = [...kinds.keys()].filter((index) => kinds[index] !== 'text')

  /** Years name columns of other numbers. */
  function isOfYears({ cells }: NumberedRow): boolean {
    const numbers = typed.filter((index) => kindOf(cells[index]) === 'number')
    return (
      numbers.length > 0 && numbers.every((index) => isYear(cells[index]!) && !columns[index]!.some(isYear))
    )
  }
  function isData(row: NumberedRow): boolean {
    const { fits, misfits } = fitOf(row, kinds)
    return fits > 0 && fits >= misfits && !isOfYears(row)
  }
  const isLabels = (row: NumberedRow): boolean =>
    !isData(row) && (fitOf(row, kinds).misfits > 0 || isOfYears(row))
  const isAfterGap = (row: NumberedRow): boolean => !rows.some(({ place }) => place === row.place - 1)

  // Details of an export, such as `Rows: 120`, can pass for data, but an empty row parts them from the header.
  const top = wide.slice(0, MAX_TITLE_ROWS)
  let header: NumberedRow | undefined
  let dataRows = 0
  for (const row of top) {
    if (isData(row) && filledIn(row).length >= usualWidth && !textOf(row.cells[0]!).endsWith(':')) dataRows++
    if (dataRows > (usualWidth > 2 ? 0 : 2)) break
    if (typed.length > 0 ? !isLabels(row) : header && differentIn(header) >= usualWidth) continue
    const gain = header ? differentIn(row) - differentIn(header) : 1
    const fillsGaps =
      header &&
      row.place === header.place + 1 &&
      typed.some((at) => header!.cells[at] == null && row.cells[at] != null)
    if (isAfterGap(row) ? gain >= 0 : dataRows === 0 && (gain > 0 || fillsGaps)) header = row
  }
  if (!header) return { names: [], firstPlace: wide[0]!.place, kinds, usual }

  const names = header.cells.map((cell) => textOf(cell).normalize('NFC'))
  const above = rows.find((row) => row.place === header.place - 1 && filledIn(row).length > 1)
  const needsGroups = differentIn(header) < Math.max(filledIn(header).length, usualWidth)
  const groups = needsGroups ? above : undefined
  return {
    header,
    names: groups ? namesUnder(groups, names) : names,
    groups,
    firstPlace: header.place + 1,
    kinds,
    usual,
  }
}
