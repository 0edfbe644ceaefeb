// Pixels as a picture that every model takes.
import sharp from 'sharp'
import { Unreadable } from '../tree.js'
import type { Size } from './geometry.js'

// Its cache would keep whole decoded images, and each thread's stack counts against the helper's memory.
sharp.cache(false)
sharp.concurrency(1)

/** 5,000,000 bytes once it is base64, past which model APIs refuse a picture. */
export const MAX_BYTES = 3_750_000

export interface Pixels extends Size {
  /** A byte for each channel, row by row. */
  data: Buffer
  channels: 1 | 2 | 3 | 4
}

export interface Encoded {
  data: Buffer
  mimeType: string
  size: Size
}

/** Lossless where that fits, since text in a screenshot must stay sharp; else lossy, and smaller until it fits. */
export async function encode(
  { data: pixels, ...raw }: Pixels,
  { maxBytes, isPhoto = false }: { maxBytes: number; isPhoto?: boolean },
): Promise<Encoded> {
  const limit = Math.min(maxBytes, MAX_BYTES)
  let format: 'png' | 'jpeg' = isPhoto ? 'jpeg' : 'png'
  for (let side = Math.max(raw.width, raw.height); side >= 1; format = 'jpeg') {
    const { data, info } = await sharp(pixels, { raw })
      .resize(side, side, { fit: 'inside' })
      .toFormat(format, format === 'png' ? {} : { quality: 85 })
      .toBuffer({ resolveWithObject: true })
    if (data.length <= limit) return { data, mimeType: `image/${format}`, size: info }
    if (format === 'jpeg') side = Math.floor(side * Math.min(0.9, Math.sqrt(limit / data.length)))
  }
  throw new Unreadable(`No picture of it fits in ${limit} bytes, the limit.`)
}
