// The order in which a person reads a slide's shapes. A file keeps them in the order in which they were drawn.

/** In the slide's own units, of which an inch has 914,400. */
export interface Box {
  left: number
  top: number
  right: number
  bottom: number
}

export interface Placed {
  box?: Box
  lines: string[]
  /** Equal for two shapes whose text looks alike, in size and weight. */
  look?: string
}

type Boxed = Placed & { box: Box }

/** Boxes are larger than their text, so neighbours may overlap by this much, or a quarter of their size. */
const MAX_OVERLAP = 150_000
/** More than this is a drawing, which has no order to find. */
const MAX_SHAPES = 400

/** Parts them wherever a straight gap runs between them. */
function cut(shapes: Boxed[], from: 'left' | 'top', to: 'right' | 'bottom'): Boxed[][] {
  const slack = ({ box }: Boxed): number => Math.min(MAX_OVERLAP, (box[to] - box[from]) / 4)
  const groups: Boxed[][] = []
  let end = -Infinity
  for (const shape of shapes.toSorted(
    (one, other) => one.box[from] + slack(one) - other.box[from] - slack(other),
  )) {
    if (shape.box[from] + slack(shape) >= end) groups.push([])
    groups.at(-1)!.push(shape)
    end = Math.max(end, shape.box[to] - slack(shape))
  }
  return groups
}

const columnsOf = (shapes: Boxed[]): Boxed[][] => cut(shapes, 'left', 'right')
const rowsOf = (shapes: Boxed[]): Boxed[][] => cut(shapes, 'top', 'bottom')
const textOf = ({ lines }: Placed): string => lines.join(' ')

/** A heading differs from all its items in the same way: in its look, in its height, or because they are indented. */
function headsOthers({ box: head, look }: Boxed, items: Boxed[]): boolean {
  const isApart = (one: number, other: number): boolean => Math.abs(one - other) > MAX_OVERLAP
  const { left } = items[0]!.box
  return (
    items.every((item) => item.look !== look) ||
    items.every(({ box }) => isApart(box.bottom - box.top, head.bottom - head.top)) ||
    (left - head.left > MAX_OVERLAP && items.every(({ box }) => box.left === left))
  )
}

/** Shapes in a grid may be labels with their values beside them, or headings with their items below. */
function gridKind(rows: Boxed[][], firstColumn: Boxed[]): 'labels' | 'table' | 'columns' {
  const pairs = rows
    .map((row) => columnsOf(row).flat())
    .filter((row) => row.length > 1 && firstColumn.includes(row[0]!))
  const isGrid = pairs.length > 1 && pairs.length > rows.length / 2
  if (!isGrid || firstColumn.some(({ lines }) => lines.length > 1)) return 'columns'
  const [corner, beside] = pairs[0] as [Boxed, Boxed]
  const below = pairs.slice(1).map((row) => row[0]!)
  const hasColon = (shape: Boxed): boolean => /[:：]$/.test(textOf(shape))
  const hasDigit = (shape: Boxed): boolean => /\d/.test(textOf(shape))
  if (hasColon(corner) && !hasColon(beside)) return 'labels'
  if (corner.look !== beside.look && corner.look === below[0]!.look) return 'labels'

  const hasValues = pairs.slice(1).every((row) => !hasDigit(row[0]!) && hasDigit(row[1]!))
  if (hasValues && hasDigit(beside) && !hasDigit(corner)) return 'labels'
  if (pairs.length === 2 || pairs.flat().some(({ lines }) => lines.length > 1)) return 'columns'
  return !hasValues && headsOthers(corner, below) ? 'columns' : 'table'
}

/** Undefined unless the shapes are read row by row. A lone shape above or below the rows is not one of them. */
function byRows(shapes: Boxed[]): Placed[] | undefined {
  const all = rowsOf(shapes)
  const [first, end] = [
    all.findIndex((row) => row.length > 1),
    all.findLastIndex((row) => row.length > 1) + 1,
  ]
  const rows = all.slice(Math.max(first, 0), end)
  const columns = columnsOf(rows.flat())
  const kind = columns.length > 1 ? gridKind(rows, columns[0]!) : 'columns'
  if (kind === 'columns') return undefined
  // A table might mislead whichever way it were read, so each row keeps its line, and each column its place.
  const cellOf = (row: Boxed[], column: Boxed[]): string =>
    row
      .filter((shape) => column.includes(shape))
      .map(textOf)
      .join(' ')
      .replaceAll('|', '\\|')
  const lineOf = (row: Boxed[]): Placed => ({
    lines: [columns.map((column) => cellOf(row, column)).join(' | ')],
  })
  return [
    ...all.slice(0, first).flat(),
    ...rows.flatMap(kind === 'table' ? (row) => [lineOf(row)] : arranged),
    ...all.slice(end).flat(),
  ]
}

/** Joins each group to the one before it, where `belong` says so. */
function joined(groups: Boxed[][], belong: (before: Boxed[], together: Boxed[]) => boolean): Boxed[][] {
  const result: Boxed[][] = []
  for (const group of groups) {
    const before = result.at(-1)
    if (before && belong(before, [...before, ...group])) before.push(...group)
    else result.push([...group])
  }
  return result
}

const areaOf = ({ box }: Boxed): number => (box.right - box.left) * (box.bottom - box.top)

const holds = ({ box: outer }: Boxed, { box }: Boxed): boolean =>
  outer.left <= box.left && outer.top <= box.top && outer.right >= box.right && outer.bottom >= box.bottom

const fromTop = (shapes: Boxed[]): Boxed[] =>
  shapes.toSorted(({ box: one }, { box: other }) => one.top - other.top || one.left - other.left)

function arranged(shapes: Boxed[]): Placed[] {
  if (shapes.length < 2) return shapes
  const [rows, columns] = [rowsOf(shapes), columnsOf(shapes)]
  if (columns.length > 1) {
    const isGrid = (_: Boxed[], together: Boxed[]): boolean => byRows(together) !== undefined
    return byRows(shapes) ?? joined(columns, isGrid).flatMap((group) => byRows(group) ?? arranged(group))
  }
  // Rows that share their columns stay together, between the shapes that span them.
  const shareColumns = (before: Boxed[], together: Boxed[]): boolean =>
    columnsOf(before).length > 1 && columnsOf(together).length >= columnsOf(before).length
  if (rows.length > 1) return joined(rows, shareColumns).flatMap(arranged)
  // A backdrop would keep all else from being parted.
  const largest = shapes.reduce((one, other) => (areaOf(other) > areaOf(one) ? other : one))
  const rest = shapes.filter((shape) => shape !== largest)
  return rest.some((shape) => holds(largest, shape)) ? [largest, ...arranged(rest)] : fromTop(shapes)
}

/** Shapes without a place come last, as they are stored. */
export function inReadingOrder(shapes: Placed[]): Placed[] {
  const boxed = shapes.filter((shape): shape is Boxed => shape.box !== undefined)
  return [
    ...(boxed.length > MAX_SHAPES ? fromTop(boxed) : arranged(boxed)),
    ...shapes.filter(({ box }) => !box),
  ]
}
