// Where two images differ. This runs in a helper process.
import { readFile } from 'node:fs/promises'
import sharp from 'sharp'
import { encode } from '../../pictures/encode.js'
import { MAX_SIDE } from '../../pictures/geometry.js'
import type { PixelFacts, Region } from '../../tree.js'

/** Images are compared in squares of this side, within which JPEG keeps the mean colour. */
const CELL = 16
/** Changed squares that are no further apart than this many squares are one region. */
const REACH = 2
/**
 * How far JPEG, down to a quality of 40, moves a pixel's brightness and a square's mean of a channel. The mean moves
 * further where the square has contrast, since colours are clipped at its edges.
 */
const NOISE = { pixel: 88, mean: 4, meanByContrast: 0.1 }
/** Past this share of squares with only faint differences, one image was once compressed, whatever its format is now. */
const NOISY_SHARE = 0.1
const [MARGIN, GAP] = [48, 8]

export type StoredPixels = PixelFacts & { path: string }

const [SAME, FAINT, CLEAR] = [0, 1, 2]

const brightnessAt = (pixels: Buffer, at: number): number =>
  0.3 * pixels[at]! + 0.59 * pixels[at + 1]! + 0.11 * pixels[at + 2]!

/** How two squares differ, each given as its rows of pixels. */
function differenceOf(these: Buffer[], those: Buffer[]): number {
  if (these.every((row, y) => row.equals(those[y]!))) return SAME
  const sums = [0, 0, 0, 0]
  let [darkest, lightest] = [255, 0]
  for (const [y, row] of these.entries()) {
    const other = those[y]!
    for (let at = 0; at < row.length; at += 4) {
      if (row[at + 3] === 0 && other[at + 3] === 0) continue
      const brightness = brightnessAt(other, at)
      const change = Math.max(
        Math.abs(brightness - brightnessAt(row, at)),
        Math.abs(row[at + 3]! - other[at + 3]!),
      )
      if (change > NOISE.pixel) return CLEAR
      darkest = Math.min(darkest, brightness)
      lightest = Math.max(lightest, brightness)
      for (let channel = 0; channel < 4; channel++)
        sums[channel]! += row[at + channel]! - other[at + channel]!
    }
  }
  if (darkest > lightest) return SAME
  const shift = Math.max(...sums.map(Math.abs)) / CELL ** 2
  return shift > NOISE.mean + NOISE.meanByContrast * (lightest - darkest) ? CLEAR : FAINT
}

async function cellsOf(
  now: StoredPixels,
  then: StoredPixels,
  columns: number,
  rows: number,
): Promise<Uint8Array> {
  const [newPixels, oldPixels] = [await readFile(now.path), await readFile(then.path)]
  function square(pixels: Buffer, { width, height }: StoredPixels, left: number, top: number): Buffer[] {
    const across = Math.max(0, Math.min(CELL, width - left))
    return Array.from({ length: across && Math.min(CELL, height - top) }, (_, y) => {
      const start = 4 * ((top + y) * width + left)
      return pixels.subarray(start, start + 4 * across)
    })
  }
  return new Uint8Array(columns * rows).map((_, cell) => {
    const [left, top] = [(cell % columns) * CELL, Math.floor(cell / columns) * CELL]
    const [these, those] = [square(newPixels, now, left, top), square(oldPixels, then, left, top)]
    return these.length === those.length && these[0]?.length === those[0]?.length
      ? differenceOf(these, those)
      : CLEAR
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
  const cells = await cellsOf(now, then, columns, rows)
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
