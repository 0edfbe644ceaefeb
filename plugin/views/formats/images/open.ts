// An image file, opened by the decoder of its format.
import { fileTypeFromBuffer } from 'file-type'
import sharp, { type Metadata, type Sharp } from 'sharp'
import { systemCode } from '../../../utilities/thrown.js'
import { Unreadable } from '../../tree.js'
import type { Pixels } from '../../pictures/encode.js'
import { pixelsOf, type Size } from '../../pictures/geometry.js'
import type { ImageFormat } from './signatures.js'

/** sharp's own default. */
const MAX_PIXELS = 16_383 ** 2
const FORMATS_THAT_MODELS_TAKE = ['png', 'jpeg', 'webp', 'gif']

/** Its size is that of the upright image. */
export interface OpenImage extends Size {
  /** Why a model can't be given the file's own bytes, apart from their size. Each follows "the original". */
  obstacles: string[]
  /** A new pipeline over the upright image, which fails on faults of that level or worse. */
  pipeline(failOn: 'warning' | 'error'): Sharp
}

function checkSize(size: Size): void {
  if (size.width * size.height > MAX_PIXELS) {
    throw new Unreadable(`It declares an image of ${pixelsOf(size)}, past the limit of ${MAX_PIXELS} pixels.`)
  }
}

function decoded({ data, ...raw }: Pixels, obstacle: string): OpenImage {
  return { width: raw.width, height: raw.height, obstacles: [obstacle], pipeline: () => sharp(data, { raw }) }
}

async function openHeic(buffer: Buffer): Promise<OpenImage> {
  const { default: decode } = await import('heic-decode').catch((error: unknown) => {
    if (systemCode(error) !== 'ERR_MODULE_NOT_FOUND') throw error
    throw new Unreadable('It is a HEIC image, and the optional package heic-decode is not installed.')
  })
  const { width, height, data } = await decode({ buffer })
  return decoded({ width, height, data: Buffer.from(data.buffer), channels: 4 }, 'is image/heic')
}

async function openBmp(bytes: Buffer): Promise<OpenImage> {
  const { decode } = await import('bmp-ts')
  const { width, height, data } = decode(bytes, { toRGBA: true })
  // Most BMPs have no alpha channel, and the decoder then leaves it at 0.
  let hasAlpha = false
  for (let at = 3; at < data.length && !hasAlpha; at += 4) hasAlpha = data[at] !== 0
  if (!hasAlpha) for (let at = 3; at < data.length; at += 4) data[at] = 255
  return decoded({ width, height, data, channels: 4 }, 'is image/bmp')
}

/** Floats and wide integers have no fixed range, and sharp would clip them to black or white. */
async function openStretched(bytes: Buffer, { space, hasProfile }: Metadata): Promise<OpenImage> {
  const { data, info } = await sharp(bytes, { autoOrient: true, ignoreIcc: true })
    .removeAlpha()
    .toColourspace(space)
    .raw({ depth: 'float' })
    .toBuffer({ resolveWithObject: true })
  const values = new Float32Array(data.buffer, data.byteOffset, data.length / 4)
  let [low, high] = [0, 1]
  for (const value of values) {
    if (value < low && value > -Infinity) low = value
    if (value > high && value < Infinity) high = value
  }
  // Colour floats without a profile measure light itself, which a screen shows through its gamma.
  const gamma = space === 'scrgb' && !hasProfile ? 1 / 2.2 : 1
  const levels = new Uint8ClampedArray(values.length)
  values.forEach((value, at) => (levels[at] = 255 * ((value - low) / (high - low)) ** gamma))
  const range = [low, high].map((value) => Number(value.toPrecision(6))).join(' to ')
  const pixels = {
    width: info.width,
    height: info.height,
    channels: info.channels,
    data: Buffer.from(levels.buffer),
  }
  return decoded(pixels, `is not 8-bit: its values ${range} are shown from black to full brightness`)
}

async function obstaclesOf(image: Metadata, bytes: Buffer): Promise<string[]> {
  // sharp takes an animated PNG for a still one.
  const mime = (await fileTypeFromBuffer(bytes))?.mime ?? `image/${image.format}`
  const checks: [boolean, string][] = [
    [!FORMATS_THAT_MODELS_TAKE.includes(image.format), `is ${mime}`],
    [(image.pages ?? 1) > 1 || mime === 'image/apng', 'has several frames, of which this is the first'],
    [(image.orientation ?? 1) !== 1, 'is stored rotated or mirrored'],
    [image.depth !== 'uchar' || !['srgb', 'b-w'].includes(image.space), 'is not 8-bit RGB or grey'],
  ]
  return checks.filter(([applies]) => applies).map(([, obstacle]) => obstacle)
}

export async function openImage(bytes: Buffer, format: ImageFormat): Promise<OpenImage> {
  if (format === 'bmp') return openBmp(bytes)
  const image = await sharp(bytes, { limitInputPixels: false, failOn: 'error' }).metadata()
  checkSize(image.autoOrient)
  if (image.compression === 'hevc') return openHeic(bytes)
  if (!['uchar', 'ushort'].includes(image.depth)) return openStretched(bytes, image)
  return {
    ...image.autoOrient,
    obstacles: await obstaclesOf(image, bytes),
    pipeline: (failOn) => sharp(bytes, { autoOrient: true, failOn }),
  }
}
