// A chart as the values that it draws, and a SmartArt diagram as an outline.
import { oneLine } from '../markdown.js'
import { isDatePattern, numberFormat, plain } from './numbers.js'
import { shapeLine, type TextSource } from './shape-text.js'
import { attribute, child, descendants, type Element, isTrue, switchAt, valueAt } from './xml.js'

const MAX_INDENT = 8

/** The values that a chart keeps of a range of cells, by their place in it. */
type Points = Map<number, string>

/** A date is given as one, and a share in percent. No number is rounded. */
function writerFor(pattern: string | undefined, from1904: boolean): (stored: string) => string {
  if (isDatePattern(pattern)) return numberFormat(pattern!, from1904).shown
  if (!pattern?.endsWith('0%')) return (stored) => stored
  return (stored) => (Number.isNaN(Number(stored)) ? stored : `${plain(Number(stored) * 100)}%`)
}

/** An axis shows its labels in their cells' format, unless it has one of its own. */
function patternOf(range: Element | undefined, axis?: Element): string | undefined {
  if (descendants(range, 'strRef', 'strLit', 'multiLvlStrRef').length > 0) return undefined
  const own = descendants(range, 'formatCode')[0]?.text ?? child(range, 'lvl')?.attributes.formatCode
  const { formatCode = axis?.name === 'dateAx' ? 'd/m/y' : undefined, sourceLinked } =
    child(axis, 'numFmt')?.attributes ?? {}
  return isDatePattern(formatCode) && !(own && isTrue(sourceLinked)) ? formatCode : own
}

function pointsOf(range: Element | undefined, from1904: boolean, axis?: Element): Points {
  const levels = descendants(range, 'lvl')
  const write = writerFor(patternOf(range, axis), from1904)
  const [points = new Map<number, string>(), ...outer] = (levels.length > 0 ? levels : [range]).map(
    (level): Points =>
      new Map(
        descendants(level, 'pt').map((point) => [
          Number(point.attributes.idx),
          write(oneLine((child(point, 'v') ?? point).text)),
        ]),
      ),
  )
  // An outer label, such as a year over its quarters, is stored only with the first that it covers.
  for (const labels of outer) {
    let label: string | undefined
    for (const [place, inner] of points) {
      label = labels.get(place) ?? label
      if (label) points.set(place, `${label} ${inner}`)
    }
  }
  return points
}

function titleOf(holder: Element | undefined, source: TextSource): string {
  const text = child(holder, 'tx')
  const cells = descendants(text, 'v').map(({ text }) => text)
  return (
    shapeLine(text, source) || oneLine(cells.join(' ')) || (text?.children.length ? referenceOf(text) : '')
  )
}

/** Some libraries keep no values in a chart, only the cells that it draws. */
function referenceOf(range: Element | undefined): string {
  const formula = descendants(range, 'f')[0]?.text
  return formula ? `=${oneLine(formula)}` : ''
}

/** Its title, its axes' titles, and a line for each series. `space` is the root of an older or a newer chart's part. */
export function chartLines(space: Element, source: TextSource): string[] {
  const chart = child(space, 'chart') ?? space
  const from1904 = switchAt(space, 'date1904') ?? false
  const axes = descendants(chart, 'catAx', 'dateAx', 'valAx', 'serAx', 'axis')
  const labelAxis = axes.find(({ name }) => name === 'dateAx' || name === 'catAx')
  const data = new Map(descendants(child(space, 'chartData'), 'data').map((one) => [one.attributes.id, one]))

  // A series that is filtered out of the chart lies in an extension.
  const series = descendants(chart, 'ser', 'series', 'extLst')
    .filter(({ name }) => name !== 'extLst')
    .map((one) => {
      const holder = data.get(valueAt(one, 'dataId')) ?? one
      const range = (...names: string[]): Element | undefined =>
        holder.children.find(({ name }) => names.includes(name))
      const labels = pointsOf(range('cat', 'xVal', 'strDim'), from1904, labelAxis)
      const sizes = pointsOf(range('bubbleSize'), from1904)
      const drawn = range('val', 'yVal', 'numDim')
      const values = [...pointsOf(drawn, from1904)].map(([place, value]) => {
        const sized = sizes.has(place) ? `${value} (size ${sizes.get(place)})` : value
        return labels.has(place) ? `${labels.get(place)} = ${sized}` : sized
      })
      return `${titleOf(one, source) || 'Series'}: ${values.join('; ') || referenceOf(drawn)}`
    })
  source.omissions.count('drawing(s) on a chart', descendants(space, 'userShapes').length)
  source.omissions.count('trend line(s)', descendants(chart, 'trendline').length)
  const labelled = (label: string, text: string): string[] => (text ? [`${label}: ${text}`] : [])
  return [
    `Chart: ${titleOf(child(chart, 'title'), source)}`.trimEnd(),
    ...axes.flatMap((axis) => labelled('Axis', titleOf(child(axis, 'title'), source))),
    ...series,
    ...descendants(chart, 'dLbl').flatMap((label) => labelled('Label', titleOf(label, source))),
  ]
}

/** Each item is indented below its parent, as in the diagram's text pane. */
export function diagramLines(model: Element, source: TextSource): string[] {
  const points = new Map(
    descendants(model, 'pt').map((point, at) => [attribute(point, 'modelId') ?? at, point]),
  )
  const links = descendants(model, 'cxn')
    .map(({ attributes }) => attributes)
    .filter(({ type = 'parOf' }) => type === 'parOf')
    .sort((one, other) => Number(one.srcOrd) - Number(other.srcOrd))
  const below = new Map<unknown, string[]>()
  for (const { srcId, destId = '' } of links) {
    if (!below.has(srcId)) below.set(srcId, [])
    below.get(srcId)!.push(destId)
  }
  const lines: string[] = []
  const add = (id: string | number, depth: number): void => {
    const point = points.get(id)
    if (!points.delete(id)) return
    const text = shapeLine(point, source)
    if (text) lines.push('  '.repeat(Math.min(depth, MAX_INDENT)) + text)
    for (const next of below.get(id) ?? []) add(next, text ? depth + 1 : depth)
  }
  for (const [id, { attributes }] of points) if (attributes.type === 'doc') add(id, 0)
  for (const id of points.keys()) add(id, 0)
  return lines
}
