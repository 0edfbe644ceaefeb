// The text of a PDF, page by page.
import type { Outline } from '../format.js'
import { bytesAt, pdfium, withDocument, withMemory, withPage } from './pdfium.js'
import { TextFile } from './text-file.js'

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
    return text.replace(HYPHEN_MARK, '').replace(/ ?\r\n?/g, '\n').replace(CONTROLS, '\ufffd').trim()
  } finally {
    pdfium.FPDFText_ClosePage(textPage)
  }
}

export async function convert(path: string, textPath: string): Promise<Outline> {
  const parts = await withDocument(path, (document) =>
    TextFile.write(textPath, async (text) => {
      const pages = pdfium.FPDF_GetPageCount(document)
      for (let number = 1; number <= pages; number++) {
        const part = text.begin('page', String(number))
        const lines = await withPage(document, number, textOf)
        if (lines === '') part.blank = true
        text.add(lines === undefined ? '(This page is damaged.)' : lines || '(This page has no text.)')
      }
    }),
  )
  return { parts }
}
