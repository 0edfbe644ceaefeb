// PDFium, the PDF engine of Chrome, compiled to WebAssembly.
import { open, readFile } from 'node:fs/promises'
import { createRequire } from 'node:module'
import { setFlagsFromString } from 'node:v8'
import { init, type WrappedPdfiumModule } from '@embedpdf/pdfium'
import { Unreadable } from '../../tree.js'
import { OUT_OF_MEMORY } from '../../helper/protocol.js'

const FPDF_ERR_PASSWORD = 4
const FPDF_ERR_SECURITY = 5
const SCRATCH_BYTES = 64

interface Memory {
  /** Replaced whenever the memory grows. */
  HEAPU8: Uint8Array
  HEAPF32: Float32Array
  HEAPF64: Float64Array
  HEAPU32: Uint32Array
  wasmExports: WrappedPdfiumModule & { malloc(bytes: number): number; free(address: number): void }
}

/** The handles of an open PDF and of its form. */
export interface Pdf {
  document: number
  form: number
}

// Later V8s may lack these flags.
if (process.versions.node.startsWith('20.')) {
  // PDFium calls many small functions for each character, and reads faster with them inlined.
  setFlagsFromString('--wasm-inlining')
  // Each thread compiles the layout's code anew, which with the usual inlining takes more time than it saves.
  setFlagsFromString('--max-inlined-bytecode-size-cumulative=150')
}

const wasmBinary = await readFile(createRequire(import.meta.url).resolve('@embedpdf/pdfium/pdfium.wasm'))
export const pdfium: WrappedPdfiumModule = await init({ wasmBinary })
const memory = pdfium.pdfium as unknown as Memory
pdfium.PDFiumExt_Init()

/** The same functions, many times quicker to call. They take no strings, and give 0 or 1 for a boolean. */
export const direct = memory.wasmExports

/** An address at which PDFium may put a few numbers, which the next three functions read. */
export const SCRATCH = direct.malloc(SCRATCH_BYTES)
export const floatAt = (index: number): number => memory.HEAPF32[SCRATCH / 4 + index]!
export const doubleAt = (index: number): number => memory.HEAPF64[SCRATCH / 8 + index]!
export const integerAt = (index: number): number => memory.HEAPU32[SCRATCH / 4 + index]!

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

/** Calls one of the functions that fill a buffer with a text and a NUL, and tell how many bytes that takes. */
export function stringFrom(
  fill: (address: number, bytes: number) => number,
  encoding: 'utf16le' | 'utf8' = 'utf16le',
): string {
  const bytes = fill(0, 0)
  const address = direct.malloc(bytes + 2)
  if (address === 0) throw new Unreadable(OUT_OF_MEMORY)
  fill(address, bytes)
  const text = bytesAt(address, bytes).toString(encoding)
  direct.free(address)
  return text.replaceAll('\0', '')
}

/** Lends `use` the address of a text in UTF-16. */
export function withString(text: string, use: (address: number) => unknown): void {
  const bytes = Buffer.from(`${text}\0`, 'utf16le')
  const address = direct.malloc(bytes.length)
  if (address === 0) throw new Unreadable(OUT_OF_MEMORY)
  bytes.copy(bytesAt(address, bytes.length))
  use(address)
  direct.free(address)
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

/** With its form, PDFium knows the fields' values, and draws those that were saved without an appearance. */
export function withForm<T>(path: string, use: (pdf: Pdf) => T | Promise<T>): Promise<T> {
  return withDocument(path, async (document) => {
    const settings = pdfium.PDFiumExt_OpenFormFillInfo()
    const form = pdfium.PDFiumExt_InitFormFillEnvironment(document, settings)
    try {
      return await use({ document, form })
    } finally {
      pdfium.PDFiumExt_ExitFormFillEnvironment(form)
      pdfium.PDFiumExt_CloseFormFillInfo(settings)
    }
  })
}

/** Lends `use` a page, counted from 1. Gives undefined if the page is damaged. */
export async function withPage<T>(
  { document, form }: Pdf,
  number: number,
  use: (page: number) => T | Promise<T>,
): Promise<T | undefined> {
  const page = pdfium.FPDF_LoadPage(document, number - 1)
  if (!page) return undefined
  pdfium.FORM_OnAfterLoadPage(page, form)
  try {
    return await use(page)
  } finally {
    pdfium.FORM_OnBeforeClosePage(page, form)
    pdfium.FPDF_ClosePage(page)
  }
}
