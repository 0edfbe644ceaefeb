// HTML as lines of Markdown, in one pass over its tags. No script runs, and no style sheet is applied.
import { Parser } from 'htmlparser2'
import { Unreadable } from '../../tree.js'
import { type Look, markdownTable, markedText, oneLine, type Span } from '../markdown.js'
import { countedAs } from '../office/counting.js'
import type { DocumentLine } from './writer.js'

const words = (list: string): Set<string> => new Set(list.split(' '))
const UNSEEN = words('script style template')
/** These stand between empty lines, and BLOCKS only on lines of their own. */
const PARAGRAPHS = words('p h1 h2 h3 h4 h5 h6 pre blockquote table hr title')
const BLOCKS = words(
  'address article aside body caption dd details dialog div dl dt fieldset figcaption figure footer form header ' +
    'legend li main menu nav ol option section summary text textarea tr ul',
)
const WRAPPERS: Record<string, [before: string, after: string]> = {
  q: ['"', '"'],
  rt: ['(', ')'],
  button: [' ', ' '],
  msqrt: ['√(', ')'],
  annotation: [' (', ')'],
}
const HIDING_STYLE = /display\s*:\s*none|visibility\s*:\s*hidden/i
const BLOCK_STYLE = /display\s*:\s*(block|flex|grid|list-item)/i
const ROW_GROUPS = words('thead tbody tfoot')
const EMBEDDERS = words('iframe frame embed object video audio source')
/** By the `type` of a list. */
const COUNTINGS = new Map(
  Object.entries({ a: 'lowerLetter', A: 'upperLetter', i: 'lowerRoman', I: 'upperRoman' }),
)
const MAX_SPAN = 1000
const MAX_INDENT = 20
const MAX_DEPTH = 10_000
const MAX_TABLE_DEPTH = 100
const MAX_TABLE_CELLS = 5_000_000
/** What stands around each child of an element of MathML, by its place. */
const MATH: Record<string, [before: string, after: string][]> = {
  mfrac: [
    ['(', ')'],
    ['/(', ')'],
  ],
  msup: [
    ['', ''],
    ['^(', ')'],
  ],
  msub: [
    ['', ''],
    ['_(', ')'],
  ],
  msubsup: [
    ['', ''],
    ['_(', ')'],
    ['^(', ')'],
  ],
  mroot: [
    ['(', ')'],
    ['^(1/', ')'],
  ],
}

type Attributes = Record<string, string | undefined>

interface Table {
  rows: DocumentLine[][][]
  /** For each column, the last row that a cell from above reaches into. */
  spannedTo: number[]
  /** A table that holds a table only lays out the page. */
  isLayout: boolean
}

interface List {
  items: number
  /** Absent for bullets. */
  numbers?: { next: number; step: 1 | -1; type?: string }
}

/** The lines of the page, or of one cell. */
class Flow {
  readonly lines: DocumentLine[] = []
  /** The line so far. */
  spans: Span[] = []
  /** What begins the next line that has text, such as a bullet. */
  lead = ''
  level?: number

  endLine(verbatim = false): void {
    const joined = markedText(this.spans)
    this.spans = []
    if (verbatim) {
      if (joined === '') return
      for (const text of joined.replace(/^\n|\n$/g, '').split('\n')) this.lines.push({ text })
      return
    }
    const title = oneLine(joined)
    if (title === '') return
    const { level, lead } = this
    this.lines.push(level ? { text: `${'#'.repeat(level)} ${title}`, level, title } : { text: lead + title })
    this.lead = ' '.repeat(lead.length)
  }

  gap(): void {
    if (this.lines.at(-1)?.text) this.lines.push({ text: '' })
  }
}

function pastLimit(what: string): Unreadable {
  return new Unreadable(`Its ${what}, the limit for HTML. A read without rendered gives its source.`)
}

function tableLines({ rows, isLayout }: Table): DocumentLine[] {
  const width = rows.reduce((most, row) => Math.max(most, row.length), 0)
  if (isLayout || width < 2) return rows.flat(2)
  const cellText = (lines: DocumentLine[]): string =>
    lines.flatMap(({ text, title = text }) => title || []).join('\n')
  return markdownTable(rows.filter((row) => row.length > 0).map((row) => row.map(cellText))).map((text) => ({
    text,
  }))
}

function fieldText({ type = 'text', value = '', checked }: Attributes): string {
  if (/^(checkbox|radio)$/i.test(type)) return checked === undefined ? '[ ] ' : '[x] '
  return /^(hidden|password)$/i.test(type) ? '' : ` ${value} `
}

function integerOf(given = ''): number | undefined {
  const number = parseInt(given)
  return Number.isNaN(number) ? undefined : number
}

/** Counts an item of a list, and gives its bullet or number. */
function nextMarker(list: List | undefined, { value, type }: Attributes): string {
  if (!list?.numbers) return '- '
  const { numbers } = list
  const number = integerOf(value) ?? numbers.next
  numbers.next = number + numbers.step
  list.items++
  return `${countedAs(COUNTINGS.get(type ?? numbers.type ?? '') ?? 'decimal', number) ?? number}. `
}

class Page {
  flow = new Flow()
  /** The open elements, each with how many children it has had, and what to do as it closes. */
  private readonly open: { name: string; children: number; closers: (() => void)[] }[] = []
  private readonly tables: Table[] = []
  private readonly lists: List[] = []
  readonly reversedLists: List[] = []
  private unseen = 0
  private verbatim = 0
  private drawings = 0
  private quotes = 0
  private look: Look = {}

  /** `counted` are the reversed lists from an earlier pass, since each counts down from its length. */
  constructor(
    private readonly addressOf: (url: string) => string,
    private readonly counted: List[] = [],
  ) {}

  ontext(text: string): void {
    if (this.unseen === 0) this.flow.spans.push({ ...this.look, text })
  }

  onopentag(name: string, attributes: Attributes): void {
    const parent = this.open.at(-1)
    if (this.open.push({ name, children: 0, closers: [] }) > MAX_DEPTH)
      throw pastLimit('elements are nested more than 10,000 deep')
    if (parent && Object.hasOwn(MATH, parent.name)) this.wrap(MATH[parent.name]![parent.children++])
    if (UNSEEN.has(name)) this.count('unseen')
    if (this.unseen > 0) return
    if (name === 'svg') this.count('drawings')
    if (name === 'td' || name === 'th') this.openCell(attributes)
    else if (ROW_GROUPS.has(name)) this.tables.at(-1)?.spannedTo.fill(0)
    else if (PARAGRAPHS.has(name) || BLOCKS.has(name) || BLOCK_STYLE.test(attributes.style ?? ''))
      this.openBlock(name, attributes)
    this.takeLook(name, attributes)
    this.openInline(name, attributes)
  }

  onclosetag(): void {
    for (const close of this.open.pop()?.closers.reverse() ?? []) close()
  }

  endLine(): void {
    this.flow.endLine(this.verbatim > 0)
  }

  private atClose(close: () => void): void {
    this.open.at(-1)!.closers.push(close)
  }

  /** As the element closes, ends its last line and then calls `close`. */
  private afterLine(close: () => void): void {
    this.atClose(close)
    this.atClose(() => this.endLine())
  }

  private count(depth: 'unseen' | 'verbatim' | 'drawings' | 'quotes'): void {
    this[depth]++
    this.atClose(() => this[depth]--)
  }

  private takeLook(name: string, { hidden, href, style = '' }: Attributes): void {
    const outer = this.look
    this.look = {
      ...outer,
      ...((hidden !== undefined || HIDING_STYLE.test(style)) && { hidden: true }),
      ...((/^(s|del|strike)$/.test(name) || /line-through/i.test(style)) && { struck: true }),
      ...(name === 'sup' && { raised: true }),
      ...(name === 'sub' && { lowered: true }),
      ...(name === 'a' && href && !/^(#|javascript:)/i.test(href) && { link: this.addressOf(href) }),
    }
    this.atClose(() => (this.look = outer))
  }

  private openInline(name: string, attributes: Attributes): void {
    const { data, src = data, srcdoc, alt = '' } = attributes
    if (name === 'br' && this.verbatim > 0) this.ontext('\n')
    else if (name === 'br') this.endLine()
    else if (name === 'input') this.ontext(fieldText(attributes))
    else if (name === 'option' && attributes.selected !== undefined) this.ontext('[x] ')
    else if (name === 'img' && (src || alt)) this.ontext(`![${alt}](${this.addressOf(src ?? '')})`)
    else if (name === 'iframe' && srcdoc)
      this.ontext(
        `[frame](${this.addressOf(`data:text/html;base64,${Buffer.from(srcdoc).toString('base64')}`)})`,
      )
    else if (EMBEDDERS.has(name) && src)
      this.ontext(`[${name === 'iframe' ? 'frame' : name}](${this.addressOf(src)})`)
    else if (Object.hasOwn(WRAPPERS, name)) this.wrap(WRAPPERS[name])
  }

  private wrap([before, after] = ['', '']): void {
    this.ontext(before)
    this.atClose(() => this.ontext(after))
  }

  private openBlock(name: string, attributes: Attributes): void {
    const { flow } = this
    const { lead, level } = flow
    const isApart = PARAGRAPHS.has(name) && this.lists.length === 0 && this.verbatim === 0
    const separate = (): void => {
      this.endLine()
      if (isApart) flow.gap()
    }
    separate()
    this.atClose(separate)
    const table = this.tables.at(-1)
    if (/^h\d$/.test(name) || (name === 'title' && this.drawings === 0)) {
      flow.level = Number(name[1]) || 1
      this.afterLine(() => (flow.level = level))
    } else if (name === 'pre' || name === 'textarea') {
      this.count('verbatim')
      this.atClose(() => this.endLine())
    } else if (name === 'ol' || name === 'ul') {
      this.lists.push(name === 'ol' ? this.numberedList(attributes) : { items: 0 })
      this.atClose(() => this.lists.pop())
    } else if (name === 'li') {
      flow.lead = ' '.repeat(Math.min(lead.length, MAX_INDENT)) + nextMarker(this.lists.at(-1), attributes)
      this.afterLine(() => (flow.lead = ' '.repeat(lead.length)))
    } else if (name === 'blockquote' && this.quotes < MAX_INDENT) {
      this.count('quotes')
      const first = flow.lines.length
      this.afterLine(() => {
        for (const line of flow.lines.slice(first)) if (line.text) line.text = `> ${line.text}`
      })
    } else if (name === 'table') this.openTable()
    else if (name === 'tr') table?.rows.push([])
  }

  private numberedList({ start, reversed, type }: Attributes): List {
    if (reversed === undefined) return { items: 0, numbers: { next: integerOf(start) ?? 1, step: 1, type } }
    const next = integerOf(start) ?? this.counted[this.reversedLists.length]?.items ?? 0
    const list: List = { items: 0, numbers: { next, step: -1, type } }
    this.reversedLists.push(list)
    return list
  }

  private openTable(): void {
    const outer = this.tables.at(-1)
    if (outer) outer.isLayout = true
    if (this.tables.push({ rows: [], spannedTo: [], isLayout: false }) > MAX_TABLE_DEPTH)
      throw pastLimit('tables are nested more than 100 deep')
    this.afterLine(() => {
      this.flow.gap()
      for (const line of tableLines(this.tables.pop()!)) this.flow.lines.push(line)
    })
  }

  private openCell({ colspan, rowspan }: Attributes): void {
    const table = this.tables.at(-1)
    if (!table) return this.ontext(' ')
    const { rows, spannedTo } = table
    if (rows.length === 0) rows.push([])
    const row = rows.at(-1)!
    const span = (given = ''): number => Math.min(Math.max(parseInt(given) || 1, 1), MAX_SPAN)
    while ((spannedTo[row.length] ?? 0) >= rows.length) row.push([])
    if (rows.length * spannedTo.length > MAX_TABLE_CELLS)
      throw pastLimit('table has more than 5 million cells')
    const outer = this.flow
    this.flow = new Flow()
    for (let column = 0; column < span(colspan); column++) {
      spannedTo[row.length] = rowspan === '0' ? Infinity : rows.length + span(rowspan) - 1
      row.push(column === 0 ? this.flow.lines : [])
    }
    this.afterLine(() => (this.flow = outer))
  }
}

function filled(page: Page, html: string): Page {
  new Parser({
    ontext: (text) => page.ontext(text),
    onopentag: (name, attributes) => page.onopentag(name, attributes),
    onclosetag: () => page.onclosetag(),
  }).end(html.replace(/\r\n?/g, '\n'))
  page.endLine()
  return page
}

/** `addressOf` gives what to write for the address of a link or a picture. */
export function htmlLines(html: string, addressOf: (url: string) => string): DocumentLine[] {
  const counted = /<ol\b[^<>]*reversed/i.test(html) ? filled(new Page(() => ''), html).reversedLists : []
  const { lines } = filled(new Page(addressOf, counted), html).flow
  return lines.at(-1)?.text === '' ? lines.slice(0, -1) : lines
}
