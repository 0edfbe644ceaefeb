// A story is Word's name for one flow of paragraphs and tables: the body, a header, a footnote or a text box.
import { type Look, markdownTable, markedText, oneLine, type Span } from '../markdown.js'
import { COLOURED_CELL, COLOURED_TEXT } from '../office/colours.js'
import type { Source } from '../office/graphics.js'
import { equationOf } from '../office/math.js'
import { checkBox, inUnicode } from '../office/symbols.js'
import { attribute, child, descendants, type Element, switchAt, valueAt } from '../office/xml.js'
import { drawnIn } from './drawings.js'
import { Fields } from './fields.js'
import type { Numbering } from './numbering.js'
import type { References } from './references.js'
import { isColoured, type ParagraphStyle, type Styles } from './styles.js'
import { withHeader } from './table-header.js'

/** Word's own limit is 63. */
const MAX_SPAN = 64
const MAX_HEADING_LEVEL = 6
/** These stand for a character. */
const CHARACTERS = new Map(
  Object.entries({ br: '\n', cr: '\n', tab: '\t', ptab: '\t', noBreakHyphen: '-', pgNum: '{PAGE}' }),
)
/** These point to a note or a comment, or show nothing. */
const MARK =
  /(Pr|Ref|Reference|Start|End|[sS]eparator)$|^(softHyphen|lastRenderedPageBreak|proofErr|delText|delInstrText)$/
/** These only wrap what they hold. */
const WRAPPERS = ['customXml', 'smartTag', 'dir', 'bdo', 'sdtContent']

export interface Block {
  text: string
  /** No empty line stands between two items of a list, or two lines of code. */
  kind?: 'item' | 'code'
  beginsList?: boolean
  heading?: { title: string; level: number }
}

/** What all the stories of a document share. */
export interface Shared {
  styles: Styles
  numbering: Numbering
  references: References
}

/** A part of the file, with the documents that it takes in already read. */
export interface StoryPart extends Source {
  chunks: Map<string | undefined, Block[]>
  isMargin: boolean
}

/** A paragraph as it is gathered. */
interface Line {
  style: ParagraphStyle
  spans: Span[]
  /** Its text boxes, charts and the like. */
  after: string[]
  isColoured?: boolean
}

export const textOfBlocks = (blocks: Block[], between = '\n'): string =>
  blocks.map(({ text }) => text).join(between)

export class Story {
  readonly #fields: Fields
  /** What a paragraph leaves to the next, when its end was deleted or it is only a large first letter. */
  #carried?: Line
  /** Those that are under way, the innermost last. */
  readonly #tables: { style?: string; rows: string[][]; hasHeader?: boolean }[] = []

  constructor(
    private readonly shared: Shared,
    private readonly part: StoryPart,
  ) {
    this.#fields = new Fields(part.omissions, part.isMargin)
  }

  get #isInTable(): boolean {
    return this.#tables.length > 0
  }

  /** The next elements of the story. */
  blocksOf(elements: Element[]): Block[] {
    return this.#unwrapped(elements).flatMap((element): Block[] => {
      switch (element.name) {
        case 'p':
          return this.#paragraph(element)
        case 'tbl': {
          const before = this.beginTable()
          for (const part of element.children) this.addToTable(part)
          return [...before, ...this.endTable()]
        }
        case 'altChunk':
          return this.part.chunks.get(this.part.relationships.namedBy(element)?.path) ?? []
        case 'oMath':
        case 'oMathPara':
          return [{ text: equationOf(element).trim() }]
        case 'r':
          return this.#paragraph({ ...element, children: [element] })
        default:
          this.shared.references.mark(element)
          return element.name.endsWith('Pr') ? [] : this.blocksOf(element.children)
      }
    })
  }

  /** Gives what was left before it. */
  beginTable(): Block[] {
    const before = this.rest()
    this.#tables.push({ rows: [] })
    return before
  }

  /** Takes a table's properties or a row. A merged cell's text is in the first of its places. */
  addToTable(element: Element): void {
    const table = this.#tables.at(-1)!
    if (element.name === 'tblPr') table.style = valueAt(element, 'tblStyle')
    for (const row of this.#kept([element], 'tr', 'trPr', 'del')) {
      const kept = this.#kept(row.children, 'tc', 'tcPr', 'cellDel')
      if (table.rows.length === 0) table.hasHeader = switchAt(row, 'trPr', 'tblHeader')
      else
        this.part.omissions.count(
          COLOURED_CELL,
          kept.filter((cell) => isColoured(child(cell, 'tcPr'))).length,
        )
      const cells = kept.flatMap((cell) => [
        textOfBlocks(this.whole(cell)),
        ...emptyCells(Number(valueAt(cell, 'tcPr', 'gridSpan')) - 1),
      ])
      table.rows.push([...emptyCells(Number(valueAt(row, 'trPr', 'gridBefore'))), ...cells])
    }
  }

  /** Gives the table that is under way, if any. One within a cell is a line for each row. */
  endTable(): Block[] {
    const { rows = [], hasHeader } = this.#tables.pop() ?? {}
    if (rows.length === 0) return []
    const lines = this.#isInTable
      ? rows.map((cells) => cells.join(' / '))
      : markdownTable(hasHeader ? rows : withHeader(rows))
    return lines.some(Boolean) ? [{ text: lines.join('\n') }] : []
  }

  /** What is left at its end. */
  rest(): Block[] {
    const line = this.#carried
    this.#carried = undefined
    const texts = line ? [markedText(line.spans).trim(), ...line.after] : []
    return [...texts, this.#fields.endInstructions().trim()].filter(Boolean).map((text) => ({ text }))
  }

  /** All of a story, or of a cell. */
  whole(holder: Element | undefined): Block[] {
    return [...this.blocksOf(holder?.children ?? []), ...this.rest()]
  }

  /** Tracked changes count as accepted, and a content control gives what it holds. */
  #unwrapped(elements: Element[]): Element[] {
    return elements.flatMap((element) => {
      const { name, children } = element
      if (name === 'sdt') return this.#unwrapped(contentOf(element))
      if (WRAPPERS.includes(name)) return this.#unwrapped(children)
      const [isAdded, isRemoved] = [
        name === 'ins' || name === 'moveTo',
        name === 'del' || name === 'moveFrom',
      ]
      if (isAdded || isRemoved) this.shared.references.changes++
      return isAdded ? this.#unwrapped(children) : isRemoved ? [] : element
    })
  }

  #paragraph(paragraph: Element): Block[] {
    const own = child(paragraph, 'pPr')
    const style = this.shared.styles.ofParagraph(own, this.#tables.at(-1)?.style)
    const line: Line = { spans: [], after: [], ...this.#carried, style }
    this.#carried = undefined
    this.#addInline(paragraph.children, {}, line)
    this.#add(this.#fields.endParagraph(), {}, line)
    this.shared.references.pass(' ')
    const mark = child(own, 'rPr')
    const isDropCap = /^(drop|margin)$/.test(attribute(child(own, 'framePr'), 'dropCap') ?? '')
    if (child(mark, 'del') ?? child(mark, 'moveFrom') ?? isDropCap) {
      this.#carried = line
      return []
    }
    const isHidden = this.shared.styles.ofRun(mark, style).hidden && line.spans.every((span) => span.hidden)
    const isHead = style.heading || this.#tables.at(-1)?.rows.length === 0
    if (line.isColoured && !isHead) this.part.omissions.count(COLOURED_TEXT)
    const block = this.#blockOf(line, !isHidden)
    return [...(block.text ? [block] : []), ...line.after.map((text) => ({ text }))]
  }

  #blockOf({ style, spans }: Line, takesNumber: boolean): Block {
    const label = takesNumber ? this.shared.numbering.next(style) : undefined
    if (style.kind === 'code' && !label && !this.#isInTable)
      return { text: markedText(spans).trimEnd() || ' ', kind: 'code' }
    const words = markedText(spans).replaceAll('\t', ' ').trim()
    const text = label?.text && (words || !label.isBullet) ? `${label.text} ${words}`.trim() : words
    if (!text || this.#isInTable) return { text }
    if (style.heading && words) {
      const heading = { title: oneLine(text), level: style.heading }
      return { text: `${'#'.repeat(Math.min(style.heading, MAX_HEADING_LEVEL))} ${heading.title}`, heading }
    }
    if (label?.text)
      return { text: '  '.repeat(label.level) + text, kind: 'item', beginsList: label.beginsList }
    return { text: style.kind === 'quote' ? text.replace(/^/gm, '> ') : text }
  }

  #addInline(elements: Element[], outer: Look, line: Line): void {
    for (const element of this.#unwrapped(elements)) {
      const { name, children } = element
      if (name === 'r') {
        this.#addRun(element, outer, line)
      } else if (name === 'hyperlink') {
        const [target, anchor] = [
          this.part.relationships.namedBy(element)?.target,
          attribute(element, 'anchor'),
        ]
        this.#addInline(children, { link: target && anchor ? `${target}#${anchor}` : target }, line)
      } else if (name === 'fldSimple') {
        this.#fields.begin()
        this.#fields.instruct(attribute(element, 'instr') ?? '')
        if (children.length > 0) this.#fields.separate()
        this.#addInline(children, outer, line)
        this.#add(this.#fields.end(), outer, line)
      } else if (name === 'oMath' || name === 'oMathPara') {
        this.shared.references.changes += descendants(element, 'ins', 'del').length
        this.#add(equationOf(element), outer, line)
      } else if (name === 'subDoc') {
        this.part.omissions.count('linked document(s)')
      } else if (!name.endsWith('Pr')) {
        this.shared.references.mark(element)
        this.#addInline(children, outer, line)
      }
    }
  }

  #add(text: string, look: Look, { spans }: Line): void {
    if (text === '' || !this.#fields.shows(text)) return
    spans.push({ ...look, link: look.link ?? this.#fields.link, text })
    this.shared.references.pass(text)
  }

  #addRun(run: Element, outer: Look, line: Line): void {
    const { omissions } = this.part
    const { font, ...own } = this.shared.styles.ofRun(child(run, 'rPr'), line.style)
    const look = { ...own, ...outer }
    line.isColoured ||= !look.link && !this.#fields.link && isColoured(child(run, 'rPr'))
    /** For words of ours, which are neither raised nor stressed. */
    const plain = { ...outer, hidden: look.hidden, struck: look.struck }
    for (const element of this.#unwrapped(run.children)) {
      const { name, text } = element
      const character = CHARACTERS.get(name)
      if (character) this.#add(character, look, line)
      else if (name === 't')
        this.#add(
          inUnicode(text.replace(/[\r\n]+/g, ' ').replaceAll('\xad', ''), font, omissions),
          look,
          line,
        )
      else if (name === 'sym' || name === 'symEx') this.#add(this.#symbol(element), look, line)
      else if (name === 'ours') this.#add(text, plain, line)
      else if (name === 'instrText') this.#fields.instruct(text)
      else if (name === 'fldChar') this.#add(this.#fieldMark(element), plain, line)
      else if (name === 'ruby') this.#addRuby(element, outer, line)
      else if (name === 'drawing' || name === 'pict' || name === 'object')
        this.#addDrawing(element, plain, line)
      else if (name === 'contentPart') omissions.count('ink drawing(s)')
      else if (MARK.test(name)) this.#add(this.shared.references.mark(element), plain, line)
      else omissions.count('element(s) of an unknown kind')
    }
  }

  #symbol(symbol: Element): string {
    const code = parseInt(attribute(symbol, 'char') ?? '', 16)
    const character = code >= 32 && code <= 0x10ffff ? String.fromCodePoint(code) : '\uf020'
    return inUnicode(character, attribute(symbol, 'font'), this.part.omissions)
  }

  #fieldMark(mark: Element): string {
    const type = attribute(mark, 'fldCharType')
    if (type === 'begin') this.#fields.begin(child(mark, 'ffData'))
    if (type === 'separate') this.#fields.separate()
    return type === 'end' ? this.#fields.end() : ''
  }

  /** The reading that stands above a word follows it in brackets. */
  #addRuby(ruby: Element, outer: Look, line: Line): void {
    this.#addInline(child(ruby, 'rubyBase')?.children ?? [], outer, line)
    const reading: Line = { ...line, spans: [] }
    this.#addInline(child(ruby, 'rt')?.children ?? [], {}, reading)
    const text = reading.spans.map((span) => span.text).join('')
    this.#add(text && `(${text})`, { ...line.spans.at(-1) }, line)
  }

  #addDrawing(drawing: Element, look: Look, line: Line): void {
    const textOf = (box: Element): string => textOfBlocks(new Story(this.shared, this.part).whole(box))
    const { inline, blocks } = drawnIn(drawing, this.part, textOf)
    for (const text of inline) this.#add(` ${text} `, look, line)
    for (const text of blocks) line.after.push(markedText([{ text, hidden: look.hidden }]))
  }

  /** Those of a table's rows or of a row's cells that no tracked change deletes. */
  #kept(elements: Element[], name: string, ...deletion: string[]): Element[] {
    const all = this.#unwrapped(elements).filter((each) => each.name === name)
    const kept = all.filter((each) => !child(each, ...deletion))
    this.shared.references.changes += all.length - kept.length
    return kept
  }
}

const emptyCells = (count: number): string[] =>
  Array<string>(Math.min(Math.max(Math.trunc(count) || 0, 0), MAX_SPAN)).fill('')

/** A check box stores a sign, and an empty control its prompt. Both are rewritten in place, at whatever level they stand. */
function contentOf(control: Element): Element[] {
  const [properties, content] = [child(control, 'sdtPr'), child(control, 'sdtContent')]
  const box = child(properties, 'checkbox')
  const texts = box || switchAt(properties, 'showingPlcHdr') ? descendants(content, 't', 'sym') : []
  const [first, last] = [texts[0], texts.at(-1)]
  if (first && box) Object.assign(first, { name: 'ours', text: checkBox(switchAt(box, 'checked') ?? false) })
  else if (first && last) {
    first.text = `[not filled in: ${first.text}`
    last.text += ']'
  }
  return content?.children ?? []
}
