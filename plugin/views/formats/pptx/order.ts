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

/** Shapes in a grid may be labels with their values beside them, or headings with their items below. */
function gridKind(rows: Boxed[][], firstColumn: Boxed[]): 'labels' | 'table' | 'columns' {
  const cells = rows.map((row) => columnsOf(row).flat())
  const isGrid = rows.length > 1 && cells.every((row) => row.length > 1 && firstColumn.includes(row[0]!))
  if (!isGrid || firstColumn.some(({ lines }) => lines.length > 1)) return 'columns'
  const [corner, beside, below] = [cells[0]![0]!, cells[0]![1]!, cells[1]![0]!]
  const hasColon = (shape: Boxed): boolean => /[:：]$/.test(textOf(shape))
  const hasDigit = (shape: Boxed): boolean => /\d/.test(textOf(shape))
  if (hasColon(corner) && !hasColon(beside)) return 'labels'
  if (corner.look !== beside.look && corner.look === below.look) return 'labels'
  const isIndented = below.box.left - corner.box.left > MAX_OVERLAP
  const hasValues = cells.slice(1).every((row) => !hasDigit(row[0]!) && hasDigit(row[1]!))
  if (hasValues && hasDigit(beside) && !hasDigit(corner)) return 'labels'
  if (cells.flat().some(({ lines }) => lines.length > 1)) return 'columns'
  if (hasValues && rows.length > 2) return 'table'
  return rows.length === 2 || isIndented || corner.look !== below.look ? 'columns' : 'table'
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
    const kind = gridKind(rows, columns[0]!)
    if (kind !== 'table') return (kind === 'labels' ? rows : columns).flatMap(arranged)
    // Read either way it might mislead, so each row keeps its line, and each column its place.
    const cellsOf = (row: Boxed[]): string[] =>
      columns.map((column) =>
        row
          .filter((shape) => column.includes(shape))
          .map(textOf)
          .join(' ')
          .replaceAll('|', '\\|'),
      )
    return rows.map((row) => ({ lines: [cellsOf(row).join(' | ')] }))
  }
  if (rows.length > 1) {
    // Rows that share their columns stay together, between the shapes that span them.
    const bands: Boxed[][] = []
    for (const row of rows) {
      const band = bands.at(-1) ?? []
      const count = columnsOf(band).length
      if (count > 1 && columnsOf([...band, ...row]).length >= count) band.push(...row)
      else bands.push(row)
    }
    return bands.flatMap(arranged)
  }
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
