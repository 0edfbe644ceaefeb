// A page of a PDF, or a region of one, as a picture.
import { XmsgError } from '../../../wire/errors.js'
import { type Picture, type PictureRequest, type Region, Unreadable } from '../../tree.js'
import { encode, type Pixels } from '../../pictures/encode.js'
import { clip, MAX_SIDE, pixelsOf, type Size } from '../../pictures/geometry.js'
import { legiblePng } from '../images/legible.js'
import { drawMissingFields } from './annotations.js'
import { hideText } from './drawings.js'
import { bytesAt, type Pdf, pdfium, withForm, withMemory, withPage } from './pdfium.js'

const BITMAP_OF_THREE_BYTES = 2
const FPDF_ANNOT = 0x01
/** Red first, where PDFium's own order is blue first. */
const FPDF_REVERSE_BYTE_ORDER = 0x10
const WHITE = 0xff
/** Tesseract reads best at 300 pixels to the inch, which has 72 points. */
const OCR_SCALE = 300 / 72
const MAX_OCR_SIDE = 4200

/** That shape with a longer side of `longest`, by default the most that a result can hold. */
function enlarged(width: number, height: number, longest = MAX_SIDE): Size & { scale: number } {
  const scale = longest / Math.max(width, height)
  const side = (length: number): number => Math.max(Math.round(length * scale), 1)
  return { width: side(width), height: side(height), scale }
}

function draw(
  pdf: Pdf,
  page: number,
  whole: Size,
  [x, y, ...sides]: Region,
  longest?: number,
): Promise<Pixels> {
  const { width, height, scale } = enlarged(...sides, longest)
  drawMissingFields(pdf, page)
  const bytes = width * height * 3
  return withMemory(bytes, (address) => {
    bytesAt(address, bytes).fill(WHITE)
    const bitmap = pdfium.FPDFBitmap_CreateEx(width, height, BITMAP_OF_THREE_BYTES, address, width * 3)
    const place = [-x, -y, whole.width, whole.height].map((length) => Math.round(length * scale)) as Region
    pdfium.FPDF_RenderPageBitmap(bitmap, page, ...place, 0, FPDF_ANNOT | FPDF_REVERSE_BYTE_ORDER)
    pdfium.FPDF_FFLDraw(pdf.form, bitmap, page, ...place, 0, FPDF_ANNOT | FPDF_REVERSE_BYTE_ORDER)
    pdfium.FPDFBitmap_Destroy(bitmap)
    return { data: Buffer.from(bytesAt(address, bytes)), width, height, channels: 3 }
  })
}

export function drawPage(
  path: string,
  { page: number = 1, region, maxBytes }: PictureRequest,
): Promise<Picture> {
  return withForm(path, async (pdf) => {
    const pages = pdfium.FPDF_GetPageCount(pdf.document)
    if (number < 1 || number > pages) {
      throw new XmsgError('bad_request', `there is no page ${number}: this PDF has pages 1 to ${pages}`)
    }
    const picture = await withPage(pdf, number, async (page) => {
      const { width, height } = enlarged(pdfium.FPDF_GetPageWidthF(page), pdfium.FPDF_GetPageHeightF(page))
      const whole = { width, height }
      const shown = clip(region ?? [0, 0, width, height], whole)
      const { size, ...image } = await encode(await draw(pdf, page, whole, shown), { maxBytes })
      const reason = region
        ? `This is region ${JSON.stringify(shown)} of page ${number} (${pixelsOf(whole)}), drawn at ${pixelsOf(size)}.`
        : `This is page ${number} of ${pages}, drawn at ${pixelsOf(size)}. To zoom in, read it with page ${number} ` +
          `and region [x, y, width, height], within ${pixelsOf(whole)}.`
      return { ...image, ...whole, reason }
    })
    if (!picture) throw new Unreadable(`Page ${number} of this PDF is damaged.`)
    return picture
  })
}

/** A page as a PNG for OCR. With `picturesOnly`, the text that can be read without it is left out. */
export function drawForOcr(path: string, number: number, picturesOnly: boolean): Promise<Buffer> {
  return withForm(path, async (pdf) => {
    const pixels = await withPage(pdf, number, (page) => {
      const [width, height] = [pdfium.FPDF_GetPageWidthF(page), pdfium.FPDF_GetPageHeightF(page)]
      const longest = Math.min(Math.max(OCR_SCALE * Math.max(width, height), MAX_SIDE), MAX_OCR_SIDE)
      if (picturesOnly) hideText(page)
      return draw(pdf, page, { width, height }, [0, 0, width, height], longest)
    })
    if (!pixels) throw new Unreadable(`Page ${number} of this PDF is damaged.`)
    return legiblePng(pixels)
  })
}
