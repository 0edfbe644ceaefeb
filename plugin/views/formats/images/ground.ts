// Model APIs lay transparency on a colour of their own choosing, which may be that of the text.
import sharp from 'sharp'
import type { Pixels } from '../../pictures/encode.js'

/** In order of preference. Grey is for an image with both light and dark marks. */
const GROUNDS = { white: 255, black: 0, grey: 128 }
/** Levels of lightness, out of 255, that are closer than this are hard to tell apart. */
const MIN_CONTRAST = 64

/** How much of each lightness there is among the pixels that the ground touches or shows through. */
function outlineLightness({ data, width }: Pixels): Float64Array {
  const amounts = new Float64Array(256)
  const row = width * 4
  const isSeeThrough = (at: number): boolean => (data[at + 3] ?? 255) < 255
  for (let at = 0; at < data.length; at += 4) {
    if (isSeeThrough(at) || isSeeThrough(at + 4) || (at >= row && isSeeThrough(at - row))) {
      const lightness = Math.round(0.3 * data[at]! + 0.59 * data[at + 1]! + 0.11 * data[at + 2]!)
      amounts[lightness]! += data[at + 3]!
    }
  }
  return amounts
}

export function hasTransparency({ data, channels }: Pixels): boolean {
  if (channels !== 4) return false
  for (let at = 3; at < data.length; at += 4) if (data[at] !== 255) return true
  return false
}

/** Lays RGBA pixels on the ground that hides the least of them. */
export async function onContrastingGround(pixels: Pixels): Promise<{ pixels: Pixels; ground: string }> {
  const amounts = outlineLightness(pixels)
  const hiddenBy = (level: number): number =>
    amounts.reduce(
      (sum, amount, lightness) => sum + (Math.abs(lightness - level) < MIN_CONTRAST ? amount : 0),
      0,
    )
  const [ground, level] = Object.entries(GROUNDS).sort(([, a], [, b]) => hiddenBy(a) - hiddenBy(b))[0]!
  const { data, ...raw } = pixels
  const flat = await sharp(data, { raw })
    .flatten({ background: { r: level, g: level, b: level } })
    .raw()
    .toBuffer()
  return { pixels: { ...raw, data: flat, channels: 3 }, ground }
}
