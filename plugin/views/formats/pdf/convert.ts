// The text of a PDF, page by page.
import { once } from 'node:events'
import { stat } from 'node:fs/promises'
import { availableParallelism } from 'node:os'
import type { Worker } from 'node:worker_threads'
import { Unreadable } from '../../tree.js'
import { startThread } from '../../helper/thread.js'
import { type PageText, readPages } from './pages.js'
import type { Share } from './thread.js'
import { pdfium, withDocument } from './pdfium.js'
import { type Outline, TextFile } from '../text-file.js'

const MAX_PAGES = 100_000
const MAX_THREADS = 3
/** Starting a thread takes about as long as reading this many pages. */
const PAGES_FOR_A_THREAD = 60
/** Each thread holds a copy of the file. */
const MAX_COPIED_BYTES = 64 * 1024 ** 2

/** They wait for the next PDF as long as this helper lives. */
const otherThreads: Worker[] = []

async function readInThread(index: number, share: Share): Promise<PageText[]> {
  const thread = (otherThreads[index] ??= startThread(new URL('./thread.js', import.meta.url)))
  thread.postMessage(share)
  const [pages] = (await once(thread, 'message')) as [PageText[]]
  return pages
}

async function readAllPages(path: string, document: number): Promise<PageText[]> {
  const count = pdfium.FPDF_GetPageCount(document)
  if (count > MAX_PAGES) throw new Unreadable(`It claims ${count} pages, past the limit of ${MAX_PAGES}.`)
  const worthwhile = Math.floor(count / PAGES_FOR_A_THREAD)
  const isSmall = (await stat(path)).size <= MAX_COPIED_BYTES
  const threads = isSmall ? Math.min(worthwhile, availableParallelism(), MAX_THREADS) : 1
  const taken = new Int32Array(new SharedArrayBuffer(4))
  const shares = Array.from({ length: threads - 1 }, (_, index) => readInThread(index, { path, taken }))
  try {
    return (await Promise.all([...shares, readPages(document, taken)])).flat().sort(([a], [b]) => a - b)
  } catch (error) {
    await Promise.all(otherThreads.splice(0).map((thread) => thread.terminate()))
    throw error
  }
}

export async function convert(path: string, textPath: string): Promise<Outline> {
  const pages = await withDocument(path, (document) => readAllPages(path, document))
  if (pages.every(([, lines]) => lines === undefined)) {
    throw new Unreadable('It is a damaged PDF: it has no page that can be read.')
  }
  const parts = await TextFile.write(textPath, (text) => {
    for (const [number, lines] of pages) {
      const part = text.begin('page', String(number))
      if (lines === '') part.blank = true
      text.add(lines === undefined ? '(This page is damaged.)' : lines || '(This page has no text.)')
    }
  })
  return { parts }
}
