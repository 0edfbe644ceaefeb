// A further thread that reads pages of long PDFs, with a PDFium of its own. A failure ends it, and so reaches its owner.
import { parentPort } from 'node:worker_threads'
import { readPages, type Share } from './pages.js'
import { withForm } from './pdfium.js'

parentPort!.on('message', ([path, share]: [string, Share]) => {
  void withForm(path, (pdf) => readPages(pdf, share)).then((pages) => parentPort!.postMessage(pages))
})
