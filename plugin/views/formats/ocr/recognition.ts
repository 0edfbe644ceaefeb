// One call's OCR of a file: a page at a time, each kept, for as long as a call may take.
import { readFile, writeFile } from 'node:fs/promises'
import { bufferBytes, joinedBytes } from '../../bytes.js'
import { UTF_8 } from '../../text/encoding.js'
import { type Node, type Text, type TextRequest, Unreadable, type ViewedFile } from '../../tree.js'
import type { Box } from '../layout/shapes.js'
import { NoOcr, ocrLanguages, recognise } from './tesseract.js'

/** No page is begun once a call has spent this long on OCR. */
const CALL_MS = 15_000

const RECOGNISED =
  'Text after "(Recognised by OCR:)" can be wrong: check names and figures against the picture.'
const UNFINISHED =
  'Not all pages are recognised yet: make the same call again to go on. Finished pages are kept.'

/** Makes the PNG of a page. Of its words, only those `within` count. */
export type Draw = (signal: AbortSignal) => Promise<{ png: Buffer; within?: Box }>

class OutOfTime extends Error {}

export class Recognition {
  #deadline?: number

  constructor(private readonly file: ViewedFile) {}

  /** What is recognised in one picture, which may be nothing. */
  async text(number: number, draw: Draw): Promise<string> {
    const languages = ocrLanguages()
    const { path } = await this.file.keep(`ocr-${languages}-${number}`, async (target, signal) => {
      if (this.#deadline !== undefined && Date.now() > this.#deadline) throw new OutOfTime()
      this.#deadline ??= Date.now() + CALL_MS
      const [{ png, within }, { textOfHocr }] = await Promise.all([draw(signal), import('./hocr.js')])
      await writeFile(target, textOfHocr(await recognise(png, languages, signal), within), { mode: 0o600 })
      return {}
    })
    return readFile(path, 'utf8')
  }

  /** A page under its heading: its `own` lines, and then those that are recognised. */
  async page(number: number, draw: Draw, own = ''): Promise<Text> {
    const heading = `[page ${number}]\n`
    const textOf = (lines: string, notes: string[]): Text => ({
      bytes: bufferBytes(Buffer.from(`${heading}${own}${lines}\n`)),
      encoding: UTF_8,
      start: heading.length,
      headed: true,
      notes,
    })
    try {
      const text = await this.text(number, draw)
      return text
        ? textOf(`(Recognised by OCR:)\n${text}`, [RECOGNISED])
        : textOf('(OCR finds no text in its pictures.)', [])
    } catch (error) {
      if (error instanceof OutOfTime)
        return {
          ...textOf('(This page is not recognised yet: call again.)', [UNFINISHED]),
          isUnrecognised: true,
        }
      if (!(error instanceof Unreadable) || (error instanceof NoOcr && !own)) throw error
      return {
        ...textOf('(This page could not be recognised.)', [`OCR failed. ${error.message}`]),
        isUnrecognised: true,
      }
    }
  }

  /** The parts of a node with `count` pages. Its whole text ends at the first page for which there was no time. */
  paged(
    count: number,
    pageText: (number: number) => Promise<Text>,
  ): Pick<Node, 'holds' | 'children' | 'text'> {
    async function text({ upTo }: TextRequest = {}): Promise<Text> {
      const texts: Text[] = []
      let [bytes, lines] = [0, 0]
      while (texts.length < count && !texts.at(-1)?.notes?.includes(UNFINISHED)) {
        if (upTo && ('line' in upTo ? lines > upTo.line : bytes > upTo.byte)) break
        const page = await pageText(texts.length + 1)
        const data = await page.bytes.slice(0, page.bytes.size)
        texts.push(page)
        bytes += data.length
        lines += data.toString().split('\n').length - 1
      }
      return {
        bytes: joinedBytes(texts.map((page) => page.bytes)),
        encoding: UTF_8,
        start: 0,
        splitWords: texts.flatMap(({ splitWords = [] }) => splitWords),
        notes: [...new Set(texts.flatMap(({ notes = [] }) => notes))],
      }
    }
    const page = (_: unknown, index: number): Node => ({
      kind: 'page',
      name: String(index + 1),
      text: () => pageText(index + 1),
    })
    return { holds: 'page', children: () => Promise.resolve(Array.from({ length: count }, page)), text }
  }
}
