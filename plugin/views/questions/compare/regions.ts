// Where two images differ. This runs in a helper process.
import { readFile } from 'node:fs/promises'
import sharp from 'sharp'
import { encode } from '../../formats/images/encode.js'
import { MAX_SIDE } from '../../formats/images/geometry.js'
import type { PixelFacts, Region } from '../../tree.js'

/** Images are compared in squares of this side, within which JPEG keeps the mean colour. */
const CELL = 16
/** Changed squares that are no further apart than this many squares are one region. */
const REACH = 2
/** How far a pixel's brightness, and a square's mean of a channel, may stray through compression alone. */
const NOISE = { pixel: 80, mean: 7 }
/** Past this share of squares with only faint differences, one image was once compressed, whatever its format is now. */
const NOISY_SHARE = 0.1
const [MARGIN, GAP] = [48, 8]

export type StoredPixels = PixelFacts & { path: string }

const [SAME, FAINT, CLEAR] = [0, 1, 2]

function cellsOf(
  now: StoredPixels,
  then: StoredPixels,
  a: Buffer,
  b: Buffer,
  columns: number,
  rows: number,
): Uint8Array {
  const [width, height] = [Math.min(now.width, then.width), Math.min(now.height, then.height)]
  const [fullWidth, fullHeight] = [Math.max(now.width, then.width), Math.max(now.height, then.height)]
  return new Uint8Array(columns * rows).map((_, cell) => {
    const [left, top] = [(cell % columns) * CELL, Math.floor(cell / columns) * CELL]
    const [right, bottom] = [Math.min(left + CELL, fullWidth), Math.min(top + CELL, fullHeight)]
    if (right > width || bottom > height) return CLEAR
    let [reds, greens, blues, any] = [0, 0, 0, 0]
    for (let y = top; y < bottom; y++) {
      for (
        let x = left, i = 4 * (y * now.width + x), j = 4 * (y * then.width + x);
        x < right;
        x++, i += 4, j += 4
      ) {
        if (a[i + 3] === 0 && b[j + 3] === 0) continue
        const red = a[i]! - b[j]!
        const green = a[i + 1]! - b[j + 1]!
        const blue = a[i + 2]! - b[j + 2]!
        const alpha = a[i + 3]! - b[j + 3]!
        if (Math.abs(0.3 * red + 0.59 * green + 0.11 * blue) > NOISE.pixel || Math.abs(alpha) > NOISE.pixel)
          return CLEAR
        any |= red | green | blue | alpha
        reds += red
        greens += green
        blues += blue
      }
    }
    const shift = Math.max(Math.abs(reds), Math.abs(greens), Math.abs(blues) / 2) / CELL ** 2
    return shift > NOISE.mean ? CLEAR : any === 0 ? SAME : FAINT
  })
}

/** The bounds of each group of cells at `least` or above, in cells. It empties them as it goes. */
function groupsOf(cells: Uint8Array, columns: number, least: number): Region[] {
  const groups: Region[] = []
  for (let first = 0; first < cells.length; first++) {
    if (cells[first]! < least) continue
    let [left, top, right, bottom] = [Infinity, Infinity, 0, 0]
    cells[first] = SAME
    for (const waiting = [first]; waiting.length > 0;) {
      const cell = waiting.pop()!
      const [x, y] = [cell % columns, Math.floor(cell / columns)]
      ;[left, top, right, bottom] = [
        Math.min(left, x),
        Math.min(top, y),
        Math.max(right, x),
        Math.max(bottom, y),
      ]
      for (let row = Math.max(0, y - REACH); row <= y + REACH; row++) {
        for (let column = Math.max(0, x - REACH); column <= Math.min(columns - 1, x + REACH); column++) {
          if ((cells[row * columns + column] ?? SAME) < least) continue
          cells[row * columns + column] = SAME
          waiting.push(row * columns + column)
        }
      }
    }
    groups.push([left, top, right - left + 1, bottom - top + 1])
  }
  return groups
}

/** The regions are the largest first. `share` is how much of the image differs. */
export async function regionsOf(
  now: StoredPixels,
  then: StoredPixels,
): Promise<{ regions: Region[]; share: number; isLoose: boolean }> {
  const [width, height] = [Math.max(now.width, then.width), Math.max(now.height, then.height)]
  const [columns, rows] = [Math.ceil(width / CELL), Math.ceil(height / CELL)]
  const cells = cellsOf(now, then, await readFile(now.path), await readFile(then.path), columns, rows)
  const shareOf = (level: number): number => cells.filter((cell) => cell === level).length / cells.length
  const [faint, share] = [shareOf(FAINT), shareOf(CLEAR)]
  const isLoose = faint > 0 && (now.isLossy || then.isLossy || faint > NOISY_SHARE)
  const regions = groupsOf(cells, columns, isLoose ? CLEAR : FAINT)
    .map((group) => group.map((count) => count * CELL) as Region)
    .map(([x, y, across, down]): Region => [x, y, Math.min(across, width - x), Math.min(down, height - y)])
    .sort((a, b) => b[2] * b[3] - a[2] * a[3])
  return { regions, share, isLoose }
}

/** The region with a margin, from both images, on a grey ground. */
export async function beforeAndAfter(
  now: StoredPixels,
  then: StoredPixels,
  [x, y, across, down]: Region,
  maxBytes: number,
): Promise<{ data: Buffer; mimeType: string; isStacked: boolean }> {
  const [left, top] = [Math.max(0, x - MARGIN), Math.max(0, y - MARGIN)]
  const width = Math.min(x + across + MARGIN, Math.max(now.width, then.width)) - left
  const height = Math.min(y + down + MARGIN, Math.max(now.height, then.height)) - top
  const scale = Math.min(1, (MAX_SIDE - GAP) / Math.max(width, height, 2 * Math.min(width, height)))
  const scaled = (length: number): number => Math.max(1, Math.floor(length * scale))
  const isStacked = width > height
  const second = isStacked ? { left: 0, top: scaled(height) + GAP } : { left: scaled(width) + GAP, top: 0 }

  const halves = []
  for (const [image, place] of [
    [then, { left: 0, top: 0 }],
    [now, second],
  ] as const) {
    const part = {
      left,
      top,
      width: Math.min(width, image.width - left),
      height: Math.min(height, image.height - top),
    }
    if (part.width < 1 || part.height < 1) continue
    const raw = { width: scaled(part.width), height: scaled(part.height), channels: 4 as const }
    const input = await sharp(await readFile(image.path), {
      raw: { width: image.width, height: image.height, channels: 4 },
    })
      .extract(part)
      .resize(raw.width, raw.height, { fit: 'fill' })
      .toBuffer()
    halves.push({ input, raw, ...place })
  }
  const size = { width: second.left + scaled(width), height: second.top + scaled(height) }
  const data = await sharp({ create: { ...size, channels: 4, background: '#808080' } })
    .composite(halves)
    .raw()
    .toBuffer()
  return { ...(await encode({ ...size, data, channels: 4 }, { maxBytes })), isStacked }
}
