// PDFium, the PDF engine of Chrome, compiled to WebAssembly.
import { open, readFile } from 'node:fs/promises'
import { createRequire } from 'node:module'
import { setFlagsFromString } from 'node:v8'
import { init, type WrappedPdfiumModule } from '@embedpdf/pdfium'
import { Unreadable } from '../../tree.js'
import { OUT_OF_MEMORY } from '../../helper/protocol.js'

const FPDF_ERR_PASSWORD = 4
const FPDF_ERR_SECURITY = 5
const FPDF_ANNOT_FREETEXT = 3
const FPDF_ANNOT_WIDGET = 20
const FLATTEN_SUCCESS = 1

interface Memory {
  /** Replaced whenever the memory grows. */
  HEAPU8: Uint8Array
  wasmExports: { malloc(bytes: number): number; free(address: number): void }
}

// PDFium calls many small functions for each character, and reads faster with them inlined. Later V8s may lack the flag.
if (process.versions.node.startsWith('20.')) setFlagsFromString('--wasm-inlining')

const wasmBinary = await readFile(createRequire(import.meta.url).resolve('@embedpdf/pdfium/pdfium.wasm'))
export const pdfium: WrappedPdfiumModule = await init({ wasmBinary })
const memory = pdfium.pdfium as unknown as Memory
pdfium.PDFiumExt_Init()

/** A view of PDFium's memory, good until the next call into it. */
export function bytesAt(address: number, length: number): Buffer {
  return Buffer.from(memory.HEAPU8.buffer, address, length)
}

/** Lends `use` the address of that many bytes of PDFium's memory. */
export async function withMemory<T>(bytes: number, use: (address: number) => T | Promise<T>): Promise<T> {
  const address = bytes < 2 ** 31 ? memory.wasmExports.malloc(bytes) : 0
  if (address === 0) throw new Unreadable(OUT_OF_MEMORY)
  try {
    return await use(address)
  } finally {
    memory.wasmExports.free(address)
  }
}

/** Padding may follow the marker. An object may not: then the marker ends only the first of several sections. */
function endsWithMarker(file: Buffer): boolean {
  return file.lastIndexOf('%%EOF') > file.lastIndexOf(' obj')
}

function load(address: number, size: number): number {
  const document = pdfium.FPDF_LoadMemDocument(address, size, '')
  if (!document && [FPDF_ERR_PASSWORD, FPDF_ERR_SECURITY].includes(pdfium.FPDF_GetLastError())) {
    throw new Unreadable('It is a PDF that needs a password. Ask for a copy without one.')
  }
  // PDFium rebuilds what it can of a file that is cut off, and would not tell that pages are missing.
  const hasEnd = endsWithMarker(bytesAt(address, size))
  if (document && (hasEnd || pdfium.FPDF_DocumentHasValidCrossReferenceTable(document))) return document
  if (document) pdfium.FPDF_CloseDocument(document)
  throw new Unreadable(`It is a damaged PDF${hasEnd ? '' : ': it is cut off before its end'}.`)
}

export async function withDocument<T>(path: string, use: (document: number) => T | Promise<T>): Promise<T> {
  const file = await open(path)
  try {
    const { size } = await file.stat()
    return await withMemory(size, async (address) => {
      await file.read(bytesAt(address, size))
      const document = load(address, size)
      try {
        return await use(document)
      } finally {
        pdfium.FPDF_CloseDocument(document)
      }
    })
  } finally {
    await file.close()
  }
}

function hasTypedText(page: number): boolean {
  for (let index = pdfium.FPDFPage_GetAnnotCount(page) - 1; index >= 0; index--) {
    const annotation = pdfium.FPDFPage_GetAnnot(page, index)
    const kind = pdfium.FPDFAnnot_GetSubtype(annotation)
    pdfium.FPDFPage_CloseAnnot(annotation)
    if (kind === FPDF_ANNOT_FREETEXT || kind === FPDF_ANNOT_WIDGET) return true
  }
  return false
}

/** Lends `use` a page, counted from 1. Gives undefined if the page is damaged. */
export async function withPage<T>(
  document: number,
  number: number,
  use: (page: number) => T | Promise<T>,
): Promise<T | undefined> {
  let page = pdfium.FPDF_LoadPage(document, number - 1)
  // What was typed into a form or a text box is no part of the page's text until it is flattened into it.
  if (page && hasTypedText(page) && pdfium.FPDFPage_Flatten(page, 0) === FLATTEN_SUCCESS) {
    pdfium.FPDF_ClosePage(page)
    page = pdfium.FPDF_LoadPage(document, number - 1)
  }
  if (!page) return undefined
  try {
    return await use(page)
  } finally {
    pdfium.FPDF_ClosePage(page)
  }
}
