// A further thread that reads pages of a long PDF, with a PDFium of its own.
import { parentPort, workerData } from 'node:worker_threads'
import { readPages } from './pdf-pages.js'
import { withDocument } from './pdfium.js'

const { path, taken } = workerData as { path: string; taken: Int32Array }
parentPort!.postMessage(await withDocument(path, (document) => readPages(document, taken)))
