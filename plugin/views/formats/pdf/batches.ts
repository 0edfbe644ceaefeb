// A PDF's text, converted and kept a batch of pages at a time, so that no page waits for all the others.
import { documentHelper } from '../../helper/index.js'
import { type Kept, Unreadable, type ViewedFile } from '../../tree.js'
import { type Part, TextFile } from '../../text/text-file.js'
import type { PageFacts, PageText } from './pages.js'

const CONVERT = new URL('./convert.js', import.meta.url)

/** The first batches end at these pages, and the later ones at each multiple of the last. */
const BATCH_ENDS = [1, 16, 128]
/** Each may have taken the helper's whole time, so a call gives up after this many. */
const MAX_FAILED_PAGES = 3

export const NO_TEXT = '(This page has no text.)'
export const STAMPED = '(This page is a scan or a picture, and its own text is only the above.)'

export interface KeptPage extends Part, PageFacts {
  /** With its heading. */
  lines: number
}

export type Batch = Kept<KeptPage[]>

function linesOf({ text, damage, content }: PageText): string {
  if (damage) return `(${damage})`
  if (!text) return NO_TEXT
  return content === 'scan' ? `${text}\n${STAMPED}` : text
}

export class Batches {
  readonly #batches = new Map<number, Promise<Batch>>()
  #failedPages = 0

  constructor(
    private readonly file: ViewedFile,
    readonly pages: number,
  ) {}

  /** The batch that has this page. */
  of(number: number): Promise<Batch> {
    const step = BATCH_ENDS.at(-1)!
    const end = BATCH_ENDS.find((page) => page >= number) ?? step * Math.ceil(number / step)
    const first = (end > step ? end - step : (BATCH_ENDS.findLast((page) => page < number) ?? 0)) + 1
    if (!this.#batches.has(first)) {
      const last = Math.min(end, this.pages)
      this.#batches.set(
        first,
        this.file.keep(`pdf-pages-${first}`, (path, signal) => this.#write(first, last, path, signal)),
      )
    }
    return this.#batches.get(first)!
  }

  async *[Symbol.asyncIterator](): AsyncGenerator<Batch> {
    for (let number = 1; number <= this.pages;) {
      const batch = await this.of(number)
      yield batch
      number += batch.details.length
    }
  }

  /** A page that crashes the parser or passes a limit takes its job with it, so then the pages are read one by one. */
  async *#read(first: number, last: number, signal: AbortSignal): AsyncGenerator<PageText> {
    const call = documentHelper.callerOf<typeof import('./convert.js')>(CONVERT, signal)
    const path = await this.file.localPath()
    for (let number = first, isCareful = first === last; number <= last;) {
      let pages: PageText[] = []
      try {
        pages = await call('convert', path, number, isCareful ? number : last)
      } catch (error) {
        if (!(error instanceof Unreadable) || this.pages === 1) throw error
        if (isCareful && ++this.#failedPages > MAX_FAILED_PAGES) throw error
        if (isCareful) pages = [{ number, text: '', damage: `This page can't be read. ${error.message}` }]
        isCareful = true
      }
      yield* pages
      number += pages.length
    }
  }

  async #write(first: number, last: number, path: string, signal: AbortSignal): Promise<KeptPage[]> {
    const kept: KeptPage[] = []
    await TextFile.write(path, async (file) => {
      for await (const page of this.#read(first, last, signal)) {
        const { number, text, ...facts } = page
        const [part, lines] = [file.begin('page', String(number)), linesOf(page)]
        file.add(lines)
        kept.push({
          ...part,
          ...facts,
          ...(!text && !facts.damage && { blank: true }),
          lines: 1 + lines.split('\n').length,
        })
      }
    })
    return kept
  }
}
