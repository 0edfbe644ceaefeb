// A helper's job: the text of some pages of a PDF.
import { once } from 'node:events'
import { stat } from 'node:fs/promises'
import { availableParallelism } from 'node:os'
import type { Worker } from 'node:worker_threads'
import { startThread } from '../../helper/thread.js'
import { type PageText, readPages, type Share } from './pages.js'
import { withForm } from './pdfium.js'

const MAX_THREADS = 3
/** Starting a thread takes about as long as reading this many pages. */
const PAGES_FOR_A_THREAD = 40
/** Each thread holds a copy of the file. */
const MAX_COPIED_BYTES = 64 * 1024 ** 2
/** No page is begun after this, so that slow pages don't add up to the helper's limit. */
const JOB_MS = 5000

/** They wait for the next PDF as long as this helper lives. */
const otherThreads: Worker[] = []

async function readInThread(index: number, path: string, share: Share): Promise<PageText[]> {
  const thread = (otherThreads[index] ??= startThread(new URL('./thread.js', import.meta.url)))
  thread.postMessage([path, share])
  const [pages] = (await once(thread, 'message')) as [PageText[]]
  return pages
}

/** The pages from `first` on: at least that one, and up to `last` as time allows. */
export async function convert(path: string, first: number, last: number): Promise<PageText[]> {
  const pages = last - first + 1
  const worthwhile = Math.max(Math.floor(pages / PAGES_FOR_A_THREAD), pages > 4 ? otherThreads.length + 1 : 1)
  const isSmall = (await stat(path)).size <= MAX_COPIED_BYTES
  const threads = isSmall ? Math.min(worthwhile, availableParallelism(), MAX_THREADS) : 1
  const share = {
    first,
    last,
    deadline: Date.now() + JOB_MS,
    taken: new Int32Array(new SharedArrayBuffer(4)),
  }
  const others = Array.from({ length: threads - 1 }, (_, index) => readInThread(index, path, share))
  try {
    const own = withForm(path, (pdf) => readPages(pdf, share))
    return (await Promise.all([...others, own])).flat().sort((a, b) => a.number - b.number)
  } catch (error) {
    await Promise.all(otherThreads.splice(0).map((thread) => thread.terminate()))
    throw error
  }
}
