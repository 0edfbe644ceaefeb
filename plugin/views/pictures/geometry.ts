// Which part of an image a result shows.
import { XmsgError } from '../../wire/errors.js'
import type { Region } from '../tree.js'

/** Model APIs refuse a larger picture, and then every later request that has it in its history. */
export const MAX_SIDE = 2000
/** The share of a page that the next one repeats, so that every line of text is whole on one of them. */
const OVERLAP = 0.05

export interface Size {
  width: number
  height: number
}

export const pixelsOf = ({ width, height }: Size): string => `${width} × ${height} px`

/** As much of `region` as lies within the image. */
export function clip(region: Region, image: Size): Region {
  const [x, y, width, height] = region
  const [left, top] = [Math.max(x, 0), Math.max(y, 0)]
  const [right, bottom] = [Math.min(x + width, image.width), Math.min(y + height, image.height)]
  if (right <= left || bottom <= top) {
    throw new XmsgError(
      'bad_request',
      `region ${JSON.stringify(region)} covers nothing of the picture, which is ${pixelsOf(image)}; ` +
        'give [x, y, width, height] from its top left corner',
    )
  }
  return [left, top, right - left, bottom - top]
}

/** The overlapping parts of a long image that would shrink to under half. Other images have none. */
export function pagesOf({ width, height }: Size): Region[] {
  const [long, short] = [Math.max(width, height), Math.min(width, height)]
  if (long <= 2 * MAX_SIDE || long <= 2 * short) return []
  const length = Math.max(short, MAX_SIDE)
  const steps = Math.ceil((long - length) / (length * (1 - OVERLAP)))
  return Array.from({ length: steps + 1 }, (_, step) => {
    const start = Math.round((step * (long - length)) / steps)
    return height > width ? [0, start, width, length] : [start, 0, length, height]
  })
}
