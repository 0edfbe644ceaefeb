// A job for the helper process: a Jupyter notebook as its cells and their outputs.
import { readFile } from 'node:fs/promises'
import { messageOf } from '../../../utilities/thrown.js'
import { someOf } from '../../advice.js'
import { oneLine } from '../markdown.js'
import { linesOf } from './html.js'
import { damaged, decodeSource, type Rendering, Writer } from './writer.js'

type Fields = Record<string, unknown>

/** Version 3 of the format keeps an output's forms under these names, beside its other fields. */
const OLD_FORMS = { text: 'text/plain', html: 'text/html', png: 'image/png', jpeg: 'image/jpeg' }
const IN_BASE64 = /^(image\/(?!svg)|application\/pdf|audio\/|video\/)/
/** What Python prints for an object whose content is only in a richer form. */
const BARE_OBJECT = /^<.*>$/

const fieldsOf = (value: unknown): Fields => Object(value) as Fields
const listOf = (value: unknown): unknown[] => (Array.isArray(value) ? value : [])

/** A text is stored whole, or as a list of its lines. */
function textOf(value: unknown): string {
  if (Array.isArray(value) && value.every((line) => typeof line === 'string')) return value.join('')
  return typeof value === 'string'
    ? value
    : value === undefined || value === null
      ? ''
      : JSON.stringify(value)
}

function bytesOf(mediaType: string, value: unknown): Buffer {
  return Buffer.from(textOf(value), IN_BASE64.test(mediaType) ? 'base64' : 'utf8')
}

function writeMarkdown(writer: Writer, cell: Fields, name: string): void {
  let source = writer.withoutDataUrls(textOf(cell.source), name)
  const unnamed: string[] = []
  for (const [file, forms] of Object.entries(fieldsOf(cell.attachments))) {
    for (const [mediaType, value] of Object.entries(fieldsOf(forms))) {
      const path = writer.member(`${name}-${file}`, mediaType, bytesOf(mediaType, value))
      if (!source.includes(`attachment:${file}`)) unnamed.push(path)
      source = source.replaceAll(`attachment:${file}`, () => `member ${path}`)
    }
  }
  let isCode = false
  for (const line of source === '' ? [] : source.replace(/\n$/, '').split('\n')) {
    if (/^\s*(```|~~~)/.test(line)) isCode = !isCode
    const level = isCode ? undefined : /^#{1,6}(?=\s)/.exec(line)?.[0].length
    writer.document([{ text: line, level, title: line.slice(level) }])
  }
  for (const path of unnamed) writer.mark(`![](member ${path})`)
}

/**
 * One result comes in several forms. One is shown as text; pictures, and data that no text stands for, are members.
 * Gives whether a form that may say more, such as a chart's, was left out.
 */
function writeForms(writer: Writer, forms: Fields, name: string): boolean {
  const plain = textOf(forms['text/plain'])
  const isBare = plain === '' || BARE_OBJECT.test(plain)
  const markup = forms['text/markdown'] ?? (isBare ? forms['text/latex'] : undefined)
  const html = textOf(forms['text/html'])
  // A data frame's plain form wraps and drops columns, which its table does not.
  const lines = isBare || html.includes('<table') ? linesOf(html, writer, name) : []
  if (markup) writer.text(writer.withoutDataUrls(textOf(markup), name))
  else if (lines.length > 0) writer.document(lines.map(({ text }) => ({ text })))
  else writer.text(writer.withoutDataUrls(plain, name))
  for (const [mediaType, value] of Object.entries(forms)) {
    const isPicture = mediaType.startsWith('image/')
    if (mediaType === 'application/json' && isBare) writer.text(JSON.stringify(value))
    else if (isPicture || IN_BASE64.test(mediaType) || (isBare && mediaType.endsWith('json'))) {
      const type = mediaType.endsWith('json') ? 'application/json' : mediaType
      writer.mark(`${isPicture ? '!' : ''}[](member ${writer.member(name, type, bytesOf(mediaType, value))})`)
    }
  }
  if (markup || lines.length > 0) return false
  return html !== '' || (!isBare && Object.keys(forms).some((mediaType) => mediaType.endsWith('json')))
}

/** The cells that the notes name. */
interface NotedCells {
  failed: string[]
  partlyShown: Set<string>
}

function writeOutput(writer: Writer, output: Fields, number: number, noted: NotedCells): void {
  const type = output.output_type
  if (type === 'error' || type === 'pyerr') {
    const error = `${textOf(output.ename)}: ${textOf(output.evalue)}`
    writer.heading(`cell ${number} failed: ${error}`, 1)
    writer.mark('[error]')
    writer.text(error)
    for (const entry of listOf(output.traceback)) writer.text(textOf(entry))
    noted.failed.push(`${number} (${oneLine(textOf(output.ename)).slice(0, 40)})`)
    return
  }
  writer.mark((output.name ?? output.stream) === 'stderr' ? '[stderr]' : '[output]')
  if (type === 'stream') writer.text(writer.withoutDataUrls(textOf(output.text), `cell-${number}`))
  else {
    const old = Object.entries(OLD_FORMS).filter(([key]) => key in output)
    const forms = output.data ?? Object.fromEntries(old.map(([key, mediaType]) => [mediaType, output[key]]))
    if (writeForms(writer, fieldsOf(forms), `cell-${number}`)) noted.partlyShown.add(String(number))
  }
}

function cellsOf(source: string): unknown[] {
  let notebook: Fields
  try {
    notebook = fieldsOf(JSON.parse(source))
  } catch (error) {
    throw damaged('a notebook', `its JSON is not valid: ${messageOf(error)}`)
  }
  if (Array.isArray(notebook.cells)) return notebook.cells
  if (!Array.isArray(notebook.worksheets)) throw damaged('a notebook', 'it has no list of cells')
  return notebook.worksheets.flatMap((sheet) => listOf(fieldsOf(sheet).cells))
}

export async function render(path: string, renderedPath: string, encoding?: string): Promise<Rendering> {
  const { source, notes } = decodeSource(await readFile(path), encoding)
  const writer = new Writer()
  const noted: NotedCells = { failed: [], partlyShown: new Set() }
  for (const [index, cell] of cellsOf(source).map(fieldsOf).entries()) {
    const number = index + 1
    if (typeof cell.cell_type !== 'string') throw damaged('a notebook', `cell ${number} has no type`)
    writer.mark(`[cell ${number}]`)
    if (cell.cell_type === 'markdown') writeMarkdown(writer, cell, `cell-${number}`)
    else writer.text(textOf(cell.source ?? cell.input).replace(/\r\n?/g, '\n'))
    for (const output of listOf(cell.outputs)) writeOutput(writer, fieldsOf(output), number, noted)
  }
  const { failed, partlyShown } = noted
  if (failed.length > 0) notes.push(`Cells that failed: ${someOf(failed, 200)}.`)
  if (partlyShown.size > 0)
    notes.push(
      `Cells with an output whose HTML or JSON is only in the source: ${someOf([...partlyShown], 80)}.`,
    )
  return writer.save(renderedPath, notes)
}
