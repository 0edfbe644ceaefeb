// The shapes of one slide, or of its page of notes, as lines.
import { markdownLink, markdownTable, markedText, oneLine } from '../markdown.js'
import { COLOURED_CELL } from '../office/colours.js'
import { describedPicture, frameLines, pictureLine, type Source } from '../office/graphics.js'
import { linkOf, paragraphsOf, shapeLine } from '../office/shape-text.js'
import { child, descendants, type Element, isTrue } from '../office/xml.js'
import { type Box, inReadingOrder, type Placed } from './order.js'

const TITLES = ['title', 'ctrTitle']
/** The placeholders in a slide's margins. Its number is that of the page. */
const MARGINS = new Map([
  ['hdr', 'Header'],
  ['ftr', 'Footer'],
  ['dt', 'Footer'],
  ['sldNum', ''],
])
/** A right angle, in the units of a shape's `rot`. */
const QUARTER_TURN = 5_400_000
const MAX_ARROW_WORDS = 60

/** The roots of a slide's layout and of that one's master, which give its placeholders their places and lists. */
export type Templates = (Element | undefined)[]

const propertiesOf = (shape: Element | undefined, name: string): Element | undefined =>
  child(
    shape?.children.find((each) => each.name.startsWith('nv')),
    name,
  )

export const placeholderOf = (shape: Element): Element['attributes'] | undefined =>
  child(propertiesOf(shape, 'nvPr'), 'ph')?.attributes

export const shapesIn = (root: Element | undefined): Element[] =>
  child(root, 'cSld', 'spTree')?.children ?? []

function boxOf(shape: Element | undefined): Box | undefined {
  const frame = child(shape, 'xfrm') ?? child(shape, 'spPr', 'xfrm') ?? child(shape, 'grpSpPr', 'xfrm')
  const { x, y, cx, cy } = { ...child(frame, 'off')?.attributes, ...child(frame, 'ext')?.attributes }
  const [left, top, width, height] = [Number(x), Number(y), Number(cx), Number(cy)]
  if (!Number.isFinite(left + top + width + height)) return undefined
  const isTurned = Math.round(Number(frame?.attributes.rot ?? 0) / QUARTER_TURN) % 2 !== 0
  const shift = isTurned ? (width - height) / 2 : 0
  return { left: left + shift, top: top - shift, right: left + width - shift, bottom: top + height + shift }
}

function around(boxes: Box[]): Box | undefined {
  if (boxes.length === 0) return undefined
  return boxes.reduce((one, other) => ({
    left: Math.min(one.left, other.left),
    top: Math.min(one.top, other.top),
    right: Math.max(one.right, other.right),
    bottom: Math.max(one.bottom, other.bottom),
  }))
}

export class Shapes {
  readonly titles: string[] = []
  /** Its header and footers, each with its label. */
  readonly margins: string[] = []
  readonly #connectors: Element[] = []
  readonly #wordsById = new Map<string | undefined, string>()

  /** `slide` is the slide's own box. */
  constructor(
    private readonly source: Source,
    private readonly templates: Templates = [],
    private readonly slide?: Box,
  ) {}

  /** The title, the shapes as they are read, and the arrows between them. */
  linesOf(shapes: Element[]): string[] {
    const placed = this.#placedAll(shapes)
    const isOff = ({ box }: Placed): boolean =>
      Boolean(
        box &&
        this.slide &&
        (box.right < 0 || box.bottom < 0 || box.left > this.slide.right || box.top > this.slide.bottom),
      )
    const lines = inReadingOrder(placed.filter((shape) => !isOff(shape))).flatMap(({ lines }) => lines)
    const outside = placed.filter(isOff).map(({ lines }) => `Off the slide: ${oneLine(lines.join(' '))}`)
    const arrows = this.#connectors.flatMap((connector) => this.#arrowLine(connector))
    return [...this.titles.map((title) => `# ${title}`), ...lines, ...arrows, ...outside]
  }

  #placedAll(shapes: Element[]): Placed[] {
    return shapes.flatMap((shape) => {
      const inherited = this.#inheritedBy(shape)
      const isHidden = isTrue(propertiesOf(shape, 'cNvPr')?.attributes.hidden)
      const { lines, box } = this.#contentOf(shape, inherited, isHidden)
      if (lines.length === 0) return []
      const { sz, b } = descendants(shape, 'rPr')[0]?.attributes ?? {}
      return {
        lines: isHidden ? [markedText([{ text: oneLine(lines.join(' ')), hidden: true }])] : lines,
        box: [shape, ...inherited].map(boxOf).find(Boolean) ?? box,
        look: `${sz} ${isTrue(b)} ${child(inherited[0], 'txBody', 'lstStyle', 'lvl1pPr', 'defRPr')?.attributes.b}`,
      }
    })
  }

  /** The placeholders that a shape fills: the layout's by its index, and the master's by its type. */
  #inheritedBy(shape: Element): (Element | undefined)[] {
    const own = placeholderOf(shape)
    if (!own) return []
    const [layout = [], master = []] = this.templates.map((root) => shapesIn(root).filter(placeholderOf))
    const kindOf = ({ type = 'body' }: Element['attributes']): string =>
      TITLES.includes(type) ? 'title' : MARGINS.has(type) ? type : 'body'
    const ofKind = (each: Element): boolean => kindOf(placeholderOf(each)!) === kindOf(own)
    const sameIndex = layout.find((each) => (placeholderOf(each)!.idx ?? '0') === (own.idx ?? '0'))
    return [sameIndex ?? layout.find(ofKind), master.find(ofKind)]
  }

  #contentOf(shape: Element, inherited: (Element | undefined)[], isHidden: boolean): Placed {
    switch (shape.name) {
      case 'sp':
        return { lines: this.#textLines(shape, inherited, isHidden) }
      case 'pic':
        return { lines: [pictureLine(shape, this.source)] }
      case 'graphicFrame': {
        const [table] = descendants(shape, 'tbl')
        return { lines: table ? [this.#table(table)].filter(Boolean) : frameLines(shape, this.source) }
      }
      case 'grpSp': {
        const placed = this.#placedAll(shape.children)
        return {
          lines: inReadingOrder(placed).flatMap(({ lines }) => lines),
          box: around(placed.flatMap(({ box }) => box ?? [])),
        }
      }
      case 'cxnSp':
        this.#connectors.push(shape)
        break
      case 'contentPart':
        this.source.omissions.count('ink drawing(s)')
    }
    return { lines: [] }
  }

  #textLines(shape: Element, inherited: (Element | undefined)[], isHidden: boolean): string[] {
    const [placeholder, body, properties] = [
      placeholderOf(shape),
      child(shape, 'txBody'),
      propertiesOf(shape, 'cNvPr'),
    ]
    const role = placeholder?.type ?? ''
    const margin = MARGINS.get(role)
    if (margin !== undefined) {
      // A date that is a field is only the day on which the slide is shown.
      const isTyped = margin !== '' && (role !== 'dt' || descendants(body, 'fld').length === 0)
      const text = isTyped && shapeLine(body, this.source)
      if (text) this.margins.push(`${margin}: ${text}`)
      return []
    }
    const isTitle = TITLES.includes(role)
    const masterStyle =
      placeholder && child(this.templates[1], 'txStyles', isTitle ? 'titleStyle' : 'bodyStyle')
    const lines = paragraphsOf(body, this.source, [
      ...inherited.map((each) => child(each, 'txBody', 'lstStyle')),
      masterStyle,
    ])
    const words = oneLine(lines.join(' '))
    this.#wordsById.set(properties?.attributes.id, words.slice(0, MAX_ARROW_WORDS))
    if (isTitle && !isHidden) {
      if (words) this.titles.push(words)
      return []
    }
    const fill = this.source.relationships.namedBy(child(shape, 'spPr', 'blipFill', 'blip'), 'embed')
    if (fill) lines.push(describedPicture(properties?.attributes.descr, fill, this.source))
    const link = linkOf(properties, this.source)
    const isTextBox = isTrue(propertiesOf(shape, 'cNvSpPr')?.attributes.txBox)
    if (lines.length === 0 && !link && !placeholder && !isTextBox && !isHidden)
      this.source.omissions.count('shape(s) without text')
    return link ? [markdownLink(oneLine(lines.join(' ')), link)] : lines
  }

  /** A cell that is merged into another is not shown, whatever it holds. */
  #table(table: Element): string {
    const textOf = (cell: Element): string =>
      markedText([
        {
          text: shapeLine(cell, this.source),
          hidden: isTrue(cell.attributes.hMerge) || isTrue(cell.attributes.vMerge),
        },
      ])
    const rows = descendants(table, 'tr').map((row) => descendants(row, 'tc'))
    const filled = rows
      .slice(1)
      .flat()
      .filter((cell) => child(cell, 'tcPr', 'solidFill'))
    this.source.omissions.count(COLOURED_CELL, filled.length)
    return markdownTable(rows.map((cells) => cells.map(textOf))).join('\n')
  }

  #arrowLine(connector: Element): string[] {
    const [from, to] = ['stCxn', 'endCxn'].map((end) => {
      const id = descendants(connector, end)[0]?.attributes.id
      return id && this.#wordsById.get(id)
    })
    const [back, forth] = ['headEnd', 'tailEnd'].map(
      (end) => (descendants(connector, end)[0]?.attributes.type ?? 'none') !== 'none',
    )
    if (from && to)
      return [
        back && !forth
          ? `Arrow: ${to} → ${from}`
          : forth
            ? `Arrow: ${from} ${back ? '↔' : '→'} ${to}`
            : `Line: ${from} — ${to}`,
      ]
    if (back || forth) this.source.omissions.count('arrow(s)')
    return []
  }
}
