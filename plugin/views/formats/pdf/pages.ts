// The text of a PDF's pages.
import { bytesAt, pdfium, withMemory, withPage } from './pdfium.js'

/** The text is undefined for a page that is damaged. */
export type PageText = [number: number, text: string | undefined]

/** PDFium joins a word that is split across lines, and leaves this where the hyphen was. */
const HYPHEN_MARK = /\ufffe/g
/** A glyph that its font maps to no character comes as its bare code. */
const CONTROLS = /[^\P{Cc}\t\n]/gu

async function textOf(page: number): Promise<string> {
  const textPage = pdfium.FPDFText_LoadPage(page)
  try {
    const count = Math.max(pdfium.FPDFText_CountChars(textPage), 0)
    const text = await withMemory(2 * (count + 1), (address) => {
      const withTerminator = pdfium.FPDFText_GetText(textPage, 0, count, address)
      return bytesAt(address, 2 * Math.max(withTerminator - 1, 0)).toString('utf16le')
    })
    return text
      .replace(HYPHEN_MARK, '')
      .replace(/ ?\r\n?/g, '\n')
      .replace(CONTROLS, '\ufffd')
      .trim()
  } finally {
    pdfium.FPDFText_ClosePage(textPage)
  }
}

/** Reads pages until none is left. `taken[0]` counts the pages that any thread has begun. */
export async function readPages(document: number, taken: Int32Array): Promise<PageText[]> {
  const count = pdfium.FPDF_GetPageCount(document)
  const pages: PageText[] = []
  for (let number; (number = Atomics.add(taken, 0, 1) + 1) <= count;) {
    pages.push([number, await withPage(document, number, textOf)])
  }
  return pages
}
