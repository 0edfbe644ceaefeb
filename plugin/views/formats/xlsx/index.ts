// The tree of a workbook. Each sheet is converted by itself, and a large one no further than a caller will look.
import { quoted } from '../../../argument-checks.js'
import { bufferBytes, fileBytes, joinedBytes } from '../../bytes.js'
import { type Caller, documentHelper } from '../../helper/index.js'
import { UTF_8 } from '../../text/encoding.js'
import {
  type Bytes,
  type Format,
  type Node,
  type Rows,
  type Text,
  type TextRequest,
  Unreadable,
  type ViewedFile,
} from '../../tree.js'
import { packedOf, zipWith } from '../office/format.js'
import { zipMembers } from '../zip.js'
import type * as Converter from './convert.js'
import type { SheetJob } from './sheet.js'
import type { Workbook } from './workbook.js'

const CONVERTER = new URL('./convert.js', import.meta.url)
/** A workbook that unpacks to no more than this is always converted whole. */
const MAX_SMALL_BYTES = 4 * 1024 ** 2
/** The starts of a sheet that are kept. Each is several times the last, so that paging on converts little twice. */
const LINE_STEPS = [1024, 16_384, 131_072]
const BYTE_STEPS = [128 * 1024, 2 * 1024 ** 2, 16 * 1024 ** 2]
/** Of the notes of all sheets together. */
const MAX_NOTES_BYTES = 700

type UpTo = TextRequest['upTo']

interface SheetText extends Converter.SheetText {
  bytes: Bytes
  fault?: Unreadable
}

/** Undefined for all of the sheet. */
function stepPast(upTo: UpTo): UpTo {
  if (!upTo) return undefined
  if ('line' in upTo) return LINE_STEPS.map((line) => ({ line })).find(({ line }) => line >= upTo.line)
  return BYTE_STEPS.map((byte) => ({ byte })).find(({ byte }) => byte >= upTo.byte)
}

function lostSheet(fault: Unreadable): SheetText {
  const sentence = `This sheet could not be read. ${fault.message}`
  return {
    bytes: bufferBytes(Buffer.from(`(${sentence})\n`)),
    lines: 1,
    notes: [sentence],
    fault,
  }
}

const notesOf = (name: string, { notes }: { notes: string[] }): string[] =>
  notes.length > 0 ? [`Sheet ${quoted(name)}: ${notes.join(' ')}`] : []

function fewNotes(notes: string[]): string[] {
  let bytes = 0
  const shown = notes.filter((note, at) => (bytes += Buffer.byteLength(note)) <= MAX_NOTES_BYTES || at === 0)
  const rest = notes.length - shown.length
  return rest > 0
    ? [...shown, `${rest} more of the sheets have such notes, which a read with sheet gives.`]
    : shown
}

class Sheets {
  #workbook?: Promise<Workbook>

  constructor(
    private readonly file: ViewedFile,
    private readonly isSmall: boolean,
  ) {}

  async nodes(): Promise<Node[]> {
    const { sheets } = await this.#list()
    return sheets.map(({ name }, index) => ({
      kind: 'sheet',
      name,
      text: async ({ upTo } = {}) => {
        const text = await this.#textOf(index, upTo)
        if (text.fault && sheets.length === 1) throw text.fault
        return {
          bytes: text.bytes,
          encoding: UTF_8,
          start: 0,
          headed: true,
          damage: text.fault?.message,
          notes: notesOf(name, text),
          within: () => ({ notes: notesOf(name, text) }),
        }
      },
      rows: () => this.#rowsOf(index),
    }))
  }

  /** Each sheet under its heading, as far as `upTo`. */
  async text(upTo: UpTo): Promise<Text> {
    const runs: Bytes[] = []
    const spans: { start: number; end: number; notes: string[] }[] = []
    const faults: (Unreadable | undefined)[] = []
    let left = !upTo || this.isSmall ? Infinity : 'line' in upTo ? upTo.line : upTo.byte
    const byLines = upTo !== undefined && 'line' in upTo
    const { sheets } = await this.#list()
    for (const [index, { name }] of sheets.entries()) {
      const heading = bufferBytes(Buffer.from(`[sheet ${name}]\n`))
      const text = await this.#textOf(index, byLines ? { line: left } : { byte: left })
      runs.push(heading, text.bytes)
      const start = spans.at(-1)?.end ?? 0
      spans.push({ start, end: start + heading.size + text.bytes.size, notes: notesOf(name, text) })
      faults.push(text.fault)
      left -= byLines ? text.lines + 1 : heading.size + text.bytes.size
      if (left < 0) break
    }
    if (faults[0] && faults.filter(Boolean).length === sheets.length) throw faults[0]
    const within = (from: number, to: number): Pick<Text, 'notes'> => ({
      notes: fewNotes(
        spans.filter(({ start, end }) => start < to && end > from).flatMap(({ notes }) => notes),
      ),
    })
    return { bytes: joinedBytes(runs), encoding: UTF_8, start: 0, ...within(0, Infinity), within }
  }

  #list(): Promise<Workbook> {
    return (this.#workbook ??= this.file
      .keep('xlsx', async (path, signal) => call(signal)('listSheets', await packedOf(this.file), path))
      .then(({ details }) => details))
  }

  async #jobFor(index: number): Promise<SheetJob> {
    const { sheets, settings } = await this.#list()
    return { packed: await packedOf(this.file), settings, sheet: sheets[index]! }
  }

  async #textOf(index: number, upTo: UpTo): Promise<SheetText> {
    const step = this.isSmall ? undefined : stepPast(upTo)
    try {
      const { path, size, details } = await this.file.keep(
        `sheet ${index} ${JSON.stringify(step ?? 'whole')}`,
        async (path, signal) => call(signal)('convertSheet', await this.#jobFor(index), path, step),
      )
      return { ...details, bytes: fileBytes(path, size) }
    } catch (error) {
      if (error instanceof Unreadable) return lostSheet(error)
      throw error
    }
  }

  async #rowsOf(index: number): Promise<Rows> {
    const { path, size, details } = await this.file.keep(`rows ${index}`, async (path, signal) =>
      call(signal)('convertRows', await this.#jobFor(index), path),
    )
    return { ...details, path, start: 0, end: size }
  }
}

const call = (signal: AbortSignal): Caller<typeof Converter> => documentHelper.callerOf(CONVERTER, signal)

export const xlsx: Format = {
  name: 'xlsx',
  recognises: zipWith('xl/workbook.xml'),
  async open(file) {
    const parts = [...(await zipMembers(file)).byPath.values()].filter(({ path }) => path.endsWith('.xml'))
    const sheets = new Sheets(file, parts.reduce((sum, { size }) => sum + size, 0) <= MAX_SMALL_BYTES)
    return {
      kind: 'document',
      name: 'xlsx',
      holds: 'sheet',
      children: () => sheets.nodes(),
      text: (request) => sheets.text(request?.upTo),
    }
  },
}
