// The notation that the texts of all documents share. Nobody renders it, so a document's own words are left as they
// were typed, except where they could pass for a row, a column or a heading of ours.

/** How a piece of text looks, as far as that bears on its meaning. */
export interface Look {
  raised?: boolean
  lowered?: boolean
  struck?: boolean
  hidden?: boolean
  bold?: boolean
  italic?: boolean
  /** The address to which it leads. */
  link?: string
}

export interface Span extends Look {
  text: string
}

export const LINE_END = /\r\n|[\n\v\f\r\x85\u2028\u2029]/g
const NEEDS_ESCAPE = new RegExp(`[|]|${LINE_END.source}`)
const OUR_HEADING =
  /^([\p{Zs}\p{Cf}\t]*)(?=\[(?:notes\]|(?:page|sheet|member|file|cell) .*\][\p{Zs}\p{Cf}\t]*$))/gimu
/** A raised or lowered text that needs no brackets, such as `6`, `-3`, `2+` or `1,2`. */
const ONE_TERM = /^[-−–+]?[\p{L}\p{N}.,*†‡]*[-−+]?$/u
/** These mean the same whether or not they are raised. */
const ALWAYS_RAISED = /^[®™©℠°ºª]+$/
const ORDINAL_ENDING = /^(st|nd|rd|th)$/

export const oneLine = (text: string): string => text.replace(/[\s\x85]+/g, ' ').trim()

/** Makes every line end a line feed, and puts a backslash before a line such as `[page 3]` or `[notes]`. */
export function withoutHeadings(text: string): string {
  return text.replace(LINE_END, '\n').replace(OUR_HEADING, '$1\\')
}

/** The first row is the header. Short rows are filled up, and a line end in a cell becomes `<br>`. */
export function markdownTable(rows: string[][]): string[] {
  const width = rows.reduce((most, row) => Math.max(most, row.length), 0)
  if (width === 0) return []
  const escaped = (cell = ''): string =>
    !NEEDS_ESCAPE.test(cell)
      ? cell
      : cell
          .replace(LINE_END, '<br>')
          .replace(/\\+\|?|\|/g, (run) => (run.endsWith('|') ? run.replace(/./g, '\\$&') : run))
  const line = (row: string[]): string =>
    `| ${Array.from({ length: width }, (_, at) => escaped(row[at])).join(' | ')} |`
  return [line(rows[0]!), line(Array<string>(width).fill('---')), ...rows.slice(1).map(line)]
}

export function markdownLink(words: string, address: string): string {
  const target = oneLine(address)
  return words === target || words === '' ? target : `[${words}](${target})`
}

/** Marks the words of a text, and leaves the blanks at its ends outside the marks. */
function around(text: string, mark: (words: string) => string): string {
  const words = text.trim()
  if (words === '') return text
  const start = text.length - text.trimStart().length
  return text.slice(0, start) + mark(words) + text.slice(start + words.length)
}

/** Joins neighbours that agree in `key`. */
function groupsOf(spans: Span[], key: (span: Span) => unknown): Span[][] {
  const groups: Span[][] = []
  for (const span of spans) {
    const last = groups.at(-1)
    if (last && key(last[0]!) === key(span)) last.push(span)
    else groups.push([span])
  }
  return groups
}

const textOf = (spans: Span[] = []): string => spans.map(({ text }) => text).join('')

function withScripts(spans: Span[]): Span[] {
  const signOf = ({ raised, lowered }: Span): string => (raised ? '^' : lowered ? '_' : '')
  return groupsOf(spans, signOf).flatMap((group, index, groups) => {
    const [sign, text] = [signOf(group[0]!), textOf(group)]
    if (!sign) return group
    const [before, next] = [groups[index - 1]?.at(-1)?.text ?? '', groups[index + 1]?.[0]]
    const after = next && !signOf(next) ? next.text : ''
    const marked = around(text, (words) => {
      if (ALWAYS_RAISED.test(words) || (ORDINAL_ENDING.test(words) && /\d$/.test(before))) return words
      const runsIntoDigit = text.endsWith(words) && /^\d/.test(after)
      const isClear = (ONE_TERM.test(words) && !runsIntoDigit) || /^(\([^()]*\)|\[[^[\]]*\])$/.test(words)
      return isClear ? sign + words : `${sign}(${words})`
    })
    return { ...group[0], text: marked }
  })
}

/** From the outermost in. */
const MARKS: [keyof Look, (words: string, look: Look) => string][] = [
  ['hidden', (words) => `[hidden: ${words}]`],
  ['link', (words, { link }) => markdownLink(words, link!)],
  ['struck', (words) => `~~${words}~~`],
  ['bold', (words) => `**${words}**`],
  ['italic', (words) => `*${words}*`],
]

function withMarks(spans: Span[], depth: number): string {
  const [name, mark] = MARKS[depth] ?? []
  if (!name || !mark) return textOf(spans)
  // Raised text is marked before emphasis, which may change in the middle of it.
  const ready = name === 'bold' ? withScripts(spans) : spans
  return groupsOf(ready, (span) => span[name] || false)
    .map((group) => {
      const text = withMarks(group, depth + 1)
      return group[0]![name] ? around(text, (words) => mark(words, group[0]!)) : text
    })
    .join('')
}

/** Gives `10^6`, `H_2O`, `~~struck~~`, `[words](address)`, `[hidden: words]`, `**bold**` and `*italic*`. */
export function markedText(spans: Span[]): string {
  return withMarks(
    spans.filter(({ text }) => text !== ''),
    0,
  )
}
