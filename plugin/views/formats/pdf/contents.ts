// A helper's jobs: what a PDF has besides its pages' text.
import { writeFile } from 'node:fs/promises'
import { expandsTooFar, type Heading, Unreadable } from '../../tree.js'
import { oneLine } from '../markdown.js'
import { fileOf, nameOfFile } from './annotations.js'
import { bytesAt, integerAt, pdfium, SCRATCH, stringFrom, withDocument, withMemory } from './pdfium.js'

const MAX_PAGES = 100_000
const MAX_BOOKMARKS = 10_000
const MAX_LEVEL = 12
const FORMTYPE_XFA_FULL = 2

export interface Summary {
  pages: number
  /** The names of the files that are embedded in the whole document, and not on a page. */
  files: string[]
  /** Whether it is a form of Adobe's own kind, whose pages only stand in for it. */
  isXfa: boolean
}

function documentFiles(document: number): number[] {
  const length = pdfium.FPDFDoc_GetAttachmentCount(document)
  return Array.from({ length }, (_, index) => pdfium.FPDFDoc_GetAttachment(document, index)).filter(Boolean)
}

export function summarise(path: string): Promise<Summary> {
  return withDocument(path, (document) => {
    const pages = pdfium.FPDF_GetPageCount(document)
    if (pages > MAX_PAGES) throw new Unreadable(`It claims ${pages} pages, past the limit of ${MAX_PAGES}.`)
    const isXfa = pdfium.FPDF_GetFormType(document) === FORMTYPE_XFA_FULL
    return { pages, files: documentFiles(document).map(nameOfFile), isXfa }
  })
}

export function bookmarks(path: string): Promise<Heading[]> {
  return withDocument(path, (document) => {
    const headings: Heading[] = []
    // Bookmarks may lead in a circle.
    const seen = new Set([0])
    function addChildren(parent: number, level: number): void {
      let mark = pdfium.FPDFBookmark_GetFirstChild(document, parent)
      for (
        ;
        !seen.has(mark) && seen.size <= MAX_BOOKMARKS;
        mark = pdfium.FPDFBookmark_GetNextSibling(document, mark)
      ) {
        seen.add(mark)
        const title = oneLine(stringFrom((...buffer) => pdfium.FPDFBookmark_GetTitle(mark, ...buffer)))
        const page =
          pdfium.FPDFDest_GetDestPageIndex(document, pdfium.FPDFBookmark_GetDest(document, mark)) + 1
        if (title) headings.push({ title, level, ...(page > 0 && { page }) })
        if (level < MAX_LEVEL) addChildren(mark, level + 1)
      }
    }
    addChildren(0, 1)
    return headings
  })
}

/** The document's own, and then those on its pages. */
function allFiles(document: number): number[] {
  const files = documentFiles(document)
  for (let page = 0, pages = pdfium.FPDF_GetPageCount(document); page < pages; page++) {
    for (let index = 0, count = pdfium.EPDFPage_GetAnnotCountRaw(document, page); index < count; index++) {
      const annotation = pdfium.EPDFPage_GetAnnotRaw(document, page, index)
      files.push(fileOf(annotation))
      pdfium.FPDFPage_CloseAnnot(annotation)
    }
  }
  return files.filter(Boolean)
}

/** Copies the file to `address`, if it has room, and gives its size. */
const copyFile = (file: number, address = 0, room = 0): number =>
  pdfium.FPDFAttachment_GetFile(file, address, room, SCRATCH) ? integerAt(0) : 0

export function listFiles(path: string): Promise<{ name: string; size: number }[]> {
  return withDocument(path, (document) =>
    allFiles(document).map((file) => ({ name: nameOfFile(file), size: copyFile(file) })),
  )
}

/** `index` is the file's place in `listFiles`. */
export function extractFile(path: string, index: number, target: string, maxBytes: number): Promise<void> {
  return withDocument(path, (document) => {
    const file = allFiles(document)[index]!
    const size = copyFile(file)
    if (size > maxBytes) throw expandsTooFar()
    return withMemory(size + 1, (address) =>
      writeFile(target, bytesAt(address, copyFile(file, address, size)), { mode: 0o600 }),
    )
  })
}
