// Pixels as tesseract reads them best. This runs in a helper process.
import sharp from 'sharp'
import type { Pixels } from '../../pictures/encode.js'

const WHITE = 255
/** In pixels as tesseract gets them. A stroke that is this long and this thin is no part of a letter. */
const MIN_RULE_LENGTH = 150
const MAX_RULE_WIDTH = 5
/** By how much a rule is darker than what lies on both sides of it. */
const MIN_CONTRAST = 30

/**
 * Tesseract drops the words that a table's rules hem in, and reads the rules as letters. This takes out those in one
 * direction, also where they slope. `along` and `across` are the steps from a pixel to its neighbours.
 */
function eraseRules(grey: Buffer, erased: Buffer, along: number, across: number): void {
  const side = MAX_RULE_WIDTH * across
  const ground = (at: number): number => Math.min(grey[at - side] ?? 0, grey[at + side] ?? 0)
  const thin = new Uint8Array(grey.length)
  for (let at = side; at < grey.length - side; at++) {
    if (grey[at]! < WHITE - MIN_CONTRAST && ground(at) - grey[at]! > MIN_CONTRAST) thin[at] = 1
  }
  const placeOf = (at: number): number => (along === 1 ? at % across : Math.floor(at / along))
  for (let start = thin.indexOf(1); start >= 0; start = thin.indexOf(1, start)) {
    const stroke: number[] = []
    const add = (at: number): unknown => thin[at] && ((thin[at] = 0), stroke.push(at))
    let [first, last] = [Infinity, 0]
    add(start)
    for (const at of stroke) {
      first = Math.min(first, placeOf(at))
      last = Math.max(last, placeOf(at))
      add(at - across)
      add(at + across)
      for (let step = -along; step <= along; step += 2 * along) {
        // Where another rule crosses, it is dark but not thin.
        let next = at + step
        for (
          let left = MAX_RULE_WIDTH;
          left > 0 && !thin[next] && grey[next]! < grey[at]! + MIN_CONTRAST;
          left--
        )
          next += step
        add(next)
      }
    }
    if (last - first >= MIN_RULE_LENGTH) for (const at of stroke) erased[at] = ground(at)
  }
}

/** Grey, dark on light, without rules, and `scale` times as large. */
export async function legiblePng({ data, ...raw }: Pixels, scale = 1): Promise<Buffer> {
  const { data: grey, info } = await sharp(data, { raw })
    .resize(Math.round(scale * raw.width))
    .greyscale()
    .raw()
    .toBuffer({ resolveWithObject: true })
  const { width, height } = info
  let dark = 0
  for (let at = 0; at < grey.length; at++) if (grey[at]! < WHITE / 2) dark++
  if (dark > grey.length / 2) for (let at = 0; at < grey.length; at++) grey[at] = WHITE - grey[at]!
  const erased = Buffer.from(grey)
  eraseRules(grey, erased, 1, width)
  eraseRules(grey, erased, width, 1)
  return sharp(erased, { raw: { width, height, channels: 1 } })
    .toColourspace('b-w')
    .png({ compressionLevel: 1 })
    .toBuffer()
}
