// Pixels as tesseract reads them best. This runs in a helper process.
import sharp from 'sharp'
import type { Pixels } from '../images/encode.js'

/** Grey, dark on light, and `scale` times as large. */
export async function legiblePng({ data, ...raw }: Pixels, scale = 1): Promise<Buffer> {
  const { data: grey, info } = await sharp(data, { raw })
    .greyscale()
    .raw()
    .toBuffer({ resolveWithObject: true })
  let dark = 0
  for (let at = 0; at < grey.length; at++) if (grey[at]! < 128) dark++
  return sharp(grey, { raw: { width: info.width, height: info.height, channels: 1 } })
    .negate(dark > grey.length / 2)
    .resize(Math.round(scale * info.width))
    .toColourspace('b-w')
    .png({ compressionLevel: 1 })
    .toBuffer()
}
