// What a sheet shows outside its cells: comments, text boxes, charts, check boxes, and its header and footer.
import { oneLine } from '../markdown.js'
import { frameLines, pictureLine, type Source, sourceOf } from '../office/graphics.js'
import type { OfficePackage, Relationships } from '../office/package.js'
import { shapeLine } from '../office/shape-text.js'
import { checkBox } from '../office/symbols.js'
import { child, descendants, type Element, ElementReader, isTrue } from '../office/xml.js'
import { cellName, rangeOf } from './references.js'
import { bareText, textOf, unescaped } from './strings.js'

/** A line under `[notes]`. */
export interface Note {
  /** For a `Tally`, such as `comment(s)`. */
  kind: string
  line: string
  /** The words of a text box or a control. */
  label?: string
}

const MARGIN = /^(odd|even|first)(Header|Footer)$/
/** A header's codes: a font, a size, a colour, or one character. */
const MARGIN_CODE = /&(?:"[^"]*"|\d+|K[\da-f+-]{6}|(.))/gi
const MARGIN_FIELDS = new Map(
  Object.entries({
    '&': '&',
    L: ' ',
    C: ' ',
    R: ' ',
    P: '{PAGE}',
    N: '{PAGES}',
    D: '{DATE}',
    T: '{TIME}',
    A: '{SHEET}',
    F: '{FILE}',
    Z: '{FOLDER}',
    G: '{PICTURE}',
  }),
)

const SAYS_NOTHING = /\bPage\b|\bof\b|\{(?!PICTURE)\w+\}/g

const note = (kind: string, line: string, label = ''): Note => ({
  kind,
  line: oneLine(line),
  label: oneLine(label),
})
const by = (author: string | undefined): string => (author?.trim() ? ` by ${author}` : '')

/** A thread is also stored as an older comment, for older programs, which is left out. */
async function commentNotes(
  office: OfficePackage,
  related: Relationships,
  personsPath?: string,
): Promise<Note[]> {
  const threads = descendants(await office.rootOf(related.pathsOf('threadedComment')[0]), 'threadedComment')
  const persons = threads.length > 0 ? descendants(await office.rootOf(personsPath), 'person') : []
  const names = new Map(persons.map(({ attributes }) => [attributes.id, attributes.displayName]))
  const threaded = new Set(threads.map(({ attributes }) => attributes.ref))
  const older = await office.rootOf(related.pathsOf('comments')[0])
  const authors = descendants(older, 'author').map(({ text }) => text)
  const lines = [
    ...descendants(older, 'comment').flatMap((comment) => {
      const { ref, authorId } = comment.attributes
      if (threaded.has(ref)) return []
      return `Comment on ${ref}${by(authors[Number(authorId)])}: ${bareText(textOf(child(comment, 'text')))}`
    }),
    ...threads.map((comment) => {
      const { ref, personId, parentId, done } = comment.attributes
      const head = `${parentId ? 'Reply' : 'Comment'} on ${ref}${by(names.get(personId))}`
      return `${head}${isTrue(done) ? ' (resolved)' : ''}: ${unescaped(child(comment, 'text')?.text ?? '')}`
    }),
  ]
  return lines.map((line) => note('comment(s)', line))
}

/** Rows and columns count from 0 in a drawing. */
function placeAt(row = '', column = ''): string {
  const isCell = /^\s*\d{1,7}\s*$/.test(row) && /^\s*\d{1,5}\s*$/.test(column)
  return isCell ? ` at ${cellName(Number(row) + 1, Number(column) + 1)}` : ''
}

function shapeNotes(shape: Element, place: string, source: Source): Note[] {
  const isHidden = isTrue(descendants(shape, 'cNvPr')[0]?.attributes.hidden)
  const where = place + (isHidden ? ' (hidden)' : '')
  if (shape.name === 'pic')
    return [note('picture(s)', pictureLine(shape, source).replace(/Picture/, `$&${where}`))]
  if (shape.name === 'contentPart') source.omissions.count('ink drawing(s)')
  if (shape.name === 'graphicFrame') {
    const [first, ...rest] = frameLines(shape, source)
    if (first === undefined) return []
    const lines = first.startsWith('Chart:')
      ? [first.replace('Chart', `$&${where}`), ...rest]
      : [`Diagram${where}:`, first, ...rest]
    return [{ kind: 'chart(s) or diagram(s)', line: lines.join('\n  ') }]
  }
  const text = shapeLine(child(shape, 'txBody'), source)
  if (!text && shape.name === 'sp' && !isHidden) source.omissions.count('shape(s) without text')
  return text ? [note('text box(es)', `Text box${where}: ${text}`, text)] : []
}

async function drawingNotes(office: OfficePackage, path: string): Promise<Note[]> {
  const source = await sourceOf(office, path, false)
  return ((await office.rootOf(path))?.children ?? []).flatMap((anchor) => {
    const place = placeAt(child(anchor, 'from', 'row')?.text, child(anchor, 'from', 'col')?.text)
    return descendants(anchor, 'sp', 'pic', 'graphicFrame', 'contentPart').flatMap((shape) =>
      shapeNotes(shape, place, source),
    )
  })
}

const allText = ({ text, children }: Element): string => [text, ...children.map(allText)].join(' ')

/** A form's controls are kept in the older language of drawings, in which Excel does not close a `<br>`. */
async function controlNotes(office: OfficePackage, path: string): Promise<Note[]> {
  const xml = (await office.bytesOf(path)).toString()
  // Mostly it holds only the frames of comments.
  if (xml.trimEnd().endsWith('</xml>') && !/ObjectType=["'](?!Note)/.test(xml)) return []
  const shapes: Element[] = []
  const reader = new ElementReader(
    (name) => name === 'shape',
    (shape) => shapes.push(shape),
  )
  reader.write(xml.replaceAll('<br>', ' '))
  reader.close()
  return shapes.flatMap((shape) => {
    const data = child(shape, 'ClientData')
    const type = data?.attributes.ObjectType ?? 'Note'
    const [column, , row] = child(data, 'Anchor')?.text.split(',') ?? []
    const label = descendants(shape, 'textbox').map(allText).join(' ').trim()
    if (type === 'Checkbox' || type === 'Radio') {
      const box = checkBox(Number(child(data, 'Checked')?.text) === 1)
      return note('check box(es)', `Check box${placeAt(row, column)}: ${box} ${label}`, label)
    }
    if (type === 'Note' || type === 'Pict') return []
    if (label) return note('text box(es)', `Text box${placeAt(row, column)}: ${label}`, label)
    office.omissions.count('control(s) of a form')
    return []
  })
}

/** One that holds nothing but fields, such as the page's number, says nothing of the sheet. */
function marginNotes(margins: Element): Note[] {
  return margins.children.flatMap(({ name, text }) => {
    const [, pages, side] = MARGIN.exec(name) ?? []
    const isUsed =
      pages === 'odd' || isTrue(margins.attributes[pages === 'even' ? 'differentOddEven' : 'differentFirst'])
    const words = oneLine(
      unescaped(text).replace(MARGIN_CODE, (_, code = '') => MARGIN_FIELDS.get(code as string) ?? ''),
    )
    if (!side || !isUsed || !/[\p{L}\p{N}]/u.test(words.replace(SAYS_NOTHING, ''))) return []
    const which = { odd: '', even: ' of even pages', first: ' of the first page' }[pages!]
    return note(`${side.toLowerCase()}(s)`, `${side}${which}: ${words}`)
  })
}

/** `others` are the elements that stand beside the sheet's rows. */
export async function sheetNotes(
  office: OfficePackage,
  related: Relationships,
  others: Element[],
  personsPath?: string,
): Promise<Note[]> {
  const notes = [await commentNotes(office, related, personsPath)]
  const controls: Note[][] = []
  for (const path of related.pathsOf('vmlDrawing'))
    controls.push((await office.ifSound(path, () => controlNotes(office, path))) ?? [])
  // A control has a twin among the shapes, with the same label.
  const labels = new Set(controls.flat().map(({ label }) => label))
  for (const path of related.pathsOf('drawing'))
    notes.push((await drawingNotes(office, path)).filter(({ label }) => !label || !labels.has(label)))
  const sheet = { name: 'worksheet', attributes: {}, children: others, text: '' }
  const count = (thing: string, name: string): void =>
    office.omissions.count(thing, descendants(sheet, name).length)
  count('conditional format(s)', 'cfRule')
  count('sparkline(s)', 'sparkline')
  count('embedded file(s)', 'oleObject')
  office.omissions.count('ActiveX control(s)', related.pathsOf('control').length)
  const inner = descendants(sheet, 'hyperlink').flatMap((link) => {
    const { ref, location } = link.attributes
    return location && rangeOf(ref) && !related.namedBy(link)
      ? note('link(s)', `Link from ${ref} to ${location}`)
      : []
  })
  const margins = others.filter(({ name }) => name === 'headerFooter').flatMap(marginNotes)
  return [...notes.flat(), ...controls.flat(), ...inner, ...margins]
}
