// Model APIs refuse other formats and larger images, and then every later request that has one in its history.
import { fileTypeFromBuffer } from 'file-type'
import sharp, { type Metadata } from 'sharp'
import { messageOf } from '../../wire/errors.js'

const MAX_SIDE = 2000
/** 5,000,000 bytes once it is base64. */
const MAX_BYTES = 3_750_000
/** sharp's own default. */
const MAX_PIXELS = 16_383 ** 2
const ACCEPTED_FORMATS = ['png', 'jpeg', 'webp', 'gif']

export interface Picture {
  data: Buffer
  mimeType: string
  /** Says so when this is a copy. */
  reason?: string
}

/** Why a model can't be given the file's own bytes. */
function obstacles(image: Metadata, size: number, mime = `image/${image.format}`): string[] {
  const checks: [boolean, string][] = [
    [!ACCEPTED_FORMATS.includes(image.format), `is ${mime}`],
    [(image.pages ?? 1) > 1 || mime === 'image/apng', 'has several frames, of which this is the first'],
    [(image.orientation ?? 1) !== 1, 'is stored rotated or mirrored'],
    [image.depth !== 'uchar' || !['srgb', 'b-w'].includes(image.space), 'is not 8-bit RGB or grey'],
    [Math.max(image.width, image.height) > MAX_SIDE, `has a side over ${MAX_SIDE} px`],
    [size > MAX_BYTES, `is over ${MAX_BYTES} bytes`],
  ]
  return checks.filter(([applies]) => applies).map(([, obstacle]) => obstacle)
}

/** Lossless where that fits, since text in a screenshot must stay sharp; else lossy, and smaller until it fits. */
async function fittingCopy(bytes: Buffer, isPhoto: boolean): Promise<Picture & { pixels: string }> {
  const inside = { fit: 'inside', withoutEnlargement: true } as const
  const { data: pixels, info: raw } = await sharp(bytes, { autoOrient: true })
    .resize(MAX_SIDE, MAX_SIDE, inside)
    .toColourspace('srgb')
    .raw()
    .toBuffer({ resolveWithObject: true })
  const { width, height, channels } = raw
  const lossy = channels === 4 ? 'webp' : 'jpeg'
  let format: 'png' | 'webp' | 'jpeg' = isPhoto ? lossy : 'png'
  for (let side = MAX_SIDE; ;) {
    const { data, info } = await sharp(pixels, { raw: { width, height, channels } })
      .resize(side, side, inside)
      .toFormat(format, format === 'png' ? {} : { quality: 85 })
      .toBuffer({ resolveWithObject: true })
    if (data.length <= MAX_BYTES) {
      return { data, mimeType: `image/${format}`, pixels: `${info.width} × ${info.height} px` }
    }
    if (format === lossy) side = Math.floor(side * 0.75)
    format = lossy
  }
}

/** The image as a model can take it, or a sentence on why there is none. */
export async function pictureOf(bytes: Buffer): Promise<Picture | string> {
  try {
    const image = await sharp(bytes, { limitInputPixels: false }).metadata()
    const original = `${image.autoOrient.width} × ${image.autoOrient.height} px`
    if (image.width * image.height > MAX_PIXELS) {
      return `It declares an image of ${original}, past the limit of ${MAX_PIXELS} pixels.`
    }
    if (image.compression === 'hevc' && !sharp.format.heif.input.fileSuffix?.includes('.heic')) {
      return 'It is a HEIC image, for which there is no decoder here.'
    }
    // sharp takes an animated PNG for a still one.
    const found = obstacles(image, bytes.length, (await fileTypeFromBuffer(bytes))?.mime)
    if (found.length === 0) {
      // A sound header says nothing of the rest.
      await sharp(bytes).raw().toBuffer()
      return { data: bytes, mimeType: `image/${image.format}` }
    }
    const { pixels, ...copy } = await fittingCopy(bytes, image.format === 'jpeg')
    const reason = `This is a converted copy of ${pixels}: the original (${original}) ${found.join(' and ')}.`
    return { ...copy, reason }
  } catch (error) {
    const [cause = ''] = messageOf(error).split('\n', 1)
    return `It begins as an image does, but is damaged or of a kind that can't be decoded (${cause.trim()}).`
  }
}
