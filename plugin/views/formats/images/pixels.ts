// An image's pixels at its full size, for a comparison. This runs in a helper process.
import { readFile, writeFile } from 'node:fs/promises'
import { type PixelFacts, Unreadable } from '../../tree.js'
import { pixelsOf } from '../../pictures/geometry.js'
import { openImage } from './open.js'
import type { ImageFormat } from './signatures.js'

/** Two such images must fit in a helper's memory. */
const MAX_PIXELS = 64_000_000
const LOSSY: ImageFormat[] = ['jpeg', 'webp', 'avif', 'heic']

export async function writePixels(path: string, format: ImageFormat, target: string): Promise<PixelFacts> {
  const image = await openImage(await readFile(path), format)
  const { width, height, obstacles } = image
  if (width * height > MAX_PIXELS)
    throw new Unreadable(
      `It has ${pixelsOf(image)}, past the limit of ${MAX_PIXELS} pixels for a comparison.`,
    )
  await writeFile(target, await image.pipeline('error').toColourspace('srgb').ensureAlpha().raw().toBuffer())
  return {
    width,
    height,
    isLossy: LOSSY.includes(format),
    hasFrames: obstacles.some((obstacle) => obstacle.includes('frames')),
  }
}
