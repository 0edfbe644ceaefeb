// An image, a region of it or one of its pages, as a model can take it.
import { readFile } from 'node:fs/promises'
import { XmsgError } from '../../../wire/errors.js'
import type { Picture, PictureRequest, Region } from '../../tree.js'
import { encode, MAX_BYTES, type Pixels } from '../../pictures/encode.js'
import { clip, MAX_SIDE, pagesOf, pixelsOf, type Size } from '../../pictures/geometry.js'
import { hasTransparency, onContrastingGround } from './ground.js'
import { type OpenImage, openImage } from './open.js'
import type { ImageFormat } from './signatures.js'

/** The part that was asked for, or undefined for the whole. */
function chosenPart(image: Size, pages: Region[], { page, region }: PictureRequest): Region | undefined {
  if (page === undefined) return region && clip(region, image)
  const refuse = (detail: string): never => {
    throw new XmsgError('bad_request', detail)
  }
  if (pages.length === 0) refuse(`page does not apply to this image (${pixelsOf(image)}); region does`)
  if (region) refuse('give page or region, not both: region counts the pixels of the whole image')
  return pages[page - 1] ?? refuse(`there is no page ${page}: this image has pages 1 to ${pages.length}`)
}

async function decode(
  image: OpenImage,
  part: Region | undefined,
  failOn: 'warning' | 'error',
): Promise<Pixels> {
  const pipeline = image.pipeline(failOn)
  if (part) pipeline.extract({ left: part[0], top: part[1], width: part[2], height: part[3] })
  const { data, info } = await pipeline
    .resize(MAX_SIDE, MAX_SIDE, { fit: 'inside', withoutEnlargement: true })
    .toColourspace('srgb')
    .raw()
    .toBuffer({ resolveWithObject: true })
  return { data, width: info.width, height: info.height, channels: info.channels }
}

/** Opaque pixels that fit a result, and what had to be put right to get them. */
async function cleanPixels(image: OpenImage, part?: Region): Promise<{ pixels: Pixels; repairs: string[] }> {
  const repairs: string[] = []
  const pixels = await decode(image, part, 'warning').catch(() => {
    repairs.push('has a flaw that the decoder passed over')
    return decode(image, part, 'error')
  })
  if (!hasTransparency(pixels)) return { pixels, repairs }
  const laid = await onContrastingGround(pixels)
  return { pixels: laid.pixels, repairs: [...repairs, `has transparency, shown here as ${laid.ground}`] }
}

/** The call that shows more of an image, of which `shown` was just given at `size`. */
function furtherCall(shown: Size, size: Size, pages: number, { page, region }: PictureRequest): string {
  if (page !== undefined && page < pages) return ` The next part is page ${page + 1}.`
  if (size.width === shown.width && size.height === shown.height) return ''
  if (pages > 0 && page === undefined && !region) {
    return ` To see it legibly, read it with page 1 to ${pages}, or with region [x, y, width, height].`
  }
  return " To zoom in, read it with a smaller region [x, y, width, height], in the original's pixels."
}

export async function show(path: string, format: ImageFormat, request: PictureRequest): Promise<Picture> {
  const bytes = await readFile(path)
  const image = await openImage(bytes, format)
  const pages = pagesOf(image)
  const part = chosenPart(image, pages, request)
  const facts = { width: image.width, height: image.height, ...(pages.length > 0 && { pages: pages.length }) }

  // Even a file that goes as it is must be decoded: a sound header says nothing of the rest.
  const { pixels, repairs } = await cleanPixels(image, part)
  const obstacles = [...image.obstacles, ...repairs]
  const maxBytes = Math.min(request.maxBytes, MAX_BYTES)
  if (!part) {
    if (Math.max(image.width, image.height) > MAX_SIDE) obstacles.push(`has a side over ${MAX_SIDE} px`)
    if (bytes.length > maxBytes) obstacles.push(`is over ${maxBytes} bytes`)
    if (obstacles.length === 0) return { data: bytes, mimeType: `image/${format}`, ...facts }
  }

  const { size, ...copy } = await encode(pixels, {
    maxBytes,
    isPhoto: format === 'jpeg' || format === 'heic',
  })
  const original = `the original (${pixelsOf(image)})`
  const place = request.page === undefined ? '' : `page ${request.page} of ${pages.length}, `
  const what = part
    ? `This is ${place}region ${JSON.stringify(part)} of ${original}, shown at ${pixelsOf(size)}.` +
      (obstacles.length > 0 ? ` The original ${obstacles.join(' and ')}.` : '')
    : `This is a converted copy of ${pixelsOf(size)}: ${original} ${obstacles.join(' and ')}.`
  const shown = part ? { width: part[2], height: part[3] } : image
  return { ...copy, ...facts, reason: what + furtherCall(shown, size, pages.length, request) }
}
