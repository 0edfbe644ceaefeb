// A further thread that reads pages of long PDFs, with a PDFium of its own. A failure ends it, and so reaches its owner.
import { parentPort } from 'node:worker_threads'
import { readPages } from './pages.js'
import { withDocument } from './pdfium.js'

export interface Share {
  path: string
  taken: Int32Array
}

parentPort!.on('message', ({ path, taken }: Share) => {
  void withDocument(path, (document) => readPages(document, taken)).then((pages) =>
    parentPort!.postMessage(pages),
  )
})
