// A page of a PDF, or a region of one, as a picture.
import { XmsgError } from '../../../wire/errors.js'
import { type Picture, type PictureRequest, type Region, Unreadable } from '../../tree.js'
import { encode, type Pixels } from '../images/encode.js'
import { clip, MAX_SIDE, pixelsOf, type Size } from '../images/geometry.js'
import { bytesAt, pdfium, withDocument, withMemory, withPage } from './pdfium.js'

const BITMAP_OF_THREE_BYTES = 2
const FPDF_ANNOT = 0x01
/** Red first, where PDFium's own order is blue first. */
const FPDF_REVERSE_BYTE_ORDER = 0x10
const WHITE = 0xff

/** The largest size of that shape that a result can hold. */
function enlarged(width: number, height: number): Size & { scale: number } {
  const scale = MAX_SIDE / Math.max(width, height)
  const side = (length: number): number => Math.max(Math.round(length * scale), 1)
  return { width: side(width), height: side(height), scale }
}

function draw(page: number, whole: Size, [x, y, ...sides]: Region): Promise<Pixels> {
  const { width, height, scale } = enlarged(...sides)
  const bytes = width * height * 3
  return withMemory(bytes, (address) => {
    bytesAt(address, bytes).fill(WHITE)
    const bitmap = pdfium.FPDFBitmap_CreateEx(width, height, BITMAP_OF_THREE_BYTES, address, width * 3)
    const place = [-x, -y, whole.width, whole.height].map((length) => Math.round(length * scale)) as Region
    pdfium.FPDF_RenderPageBitmap(bitmap, page, ...place, 0, FPDF_ANNOT | FPDF_REVERSE_BYTE_ORDER)
    pdfium.FPDFBitmap_Destroy(bitmap)
    return { data: Buffer.from(bytesAt(address, bytes)), width, height, channels: 3 }
  })
}

export function drawPage(
  path: string,
  { page: number = 1, region, maxBytes }: PictureRequest,
): Promise<Picture> {
  return withDocument(path, async (document) => {
    const pages = pdfium.FPDF_GetPageCount(document)
    if (number < 1 || number > pages) {
      throw new XmsgError('bad_request', `there is no page ${number}: this PDF has pages 1 to ${pages}`)
    }
    const picture = await withPage(document, number, async (page) => {
      const { width, height } = enlarged(pdfium.FPDF_GetPageWidthF(page), pdfium.FPDF_GetPageHeightF(page))
      const whole = { width, height }
      const shown = clip(region ?? [0, 0, width, height], whole)
      const { size, ...image } = await encode(await draw(page, whole, shown), { maxBytes })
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
