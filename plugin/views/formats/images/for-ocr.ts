// A helper's jobs: an image, or each part of a long one, as a picture for OCR.
import { readFile } from 'node:fs/promises'
import sharp, { type Sharp } from 'sharp'
import type { Region } from '../../tree.js'
import type { Box } from '../layout/shapes.js'
import { legiblePng } from './legible.js'
import { pagesOf } from '../../pictures/geometry.js'
import { hasTransparency, onContrastingGround } from './ground.js'
import { type OpenImage, openImage } from './open.js'
import type { ImageFormat } from './signatures.js'

/** Tesseract misreads type as small as a screen's, so an image is doubled, as far as this side allows. */
const MAX_SIDE = 4400

/** Its parts are a TIFF's own pages, as a fax or a scan has them, or else those into which `page` divides it. */
export async function survey(
  path: string,
  format: ImageFormat,
): Promise<{ parts: number; hasPages: boolean }> {
  const bytes = await readFile(path)
  const image = await openImage(bytes, format)
  const { pages = 1 } = format === 'tiff' ? await sharp(bytes).metadata() : {}
  return { parts: pages > 1 ? pages : pagesOf(image).length || 1, hasPages: pages > 1 }
}

async function openPage(bytes: Buffer, page: number): Promise<OpenImage> {
  const pipeline = (): Sharp => sharp(bytes, { page, autoOrient: true, failOn: 'error' })
  return { ...(await pipeline().metadata()).autoOrient, obstacles: [], pipeline }
}

/** `within` ends in the middle of each overlap with another part. */
export async function drawPart(
  path: string,
  format: ImageFormat,
  number: number,
  hasPages: boolean,
): Promise<{ png: Buffer; within: Box }> {
  const bytes = await readFile(path)
  const image = await (hasPages ? openPage(bytes, number - 1) : openImage(bytes, format))
  const parts = hasPages ? [] : pagesOf(image)
  const [left, top, width, height]: Region = parts[number - 1] ?? [0, 0, image.width, image.height]
  const { data, info } = await image
    .pipeline('error')
    .extract({ left, top, width, height })
    .resize(MAX_SIDE, MAX_SIDE, { fit: 'inside', withoutEnlargement: true })
    .toColourspace('srgb')
    .raw()
    .toBuffer({ resolveWithObject: true })
  const pixels = { data, width: info.width, height: info.height, channels: info.channels }
  const enlargement = Math.min(2, MAX_SIDE / Math.max(info.width, info.height))
  const png = await legiblePng(
    hasTransparency(pixels) ? (await onContrastingGround(pixels)).pixels : pixels,
    enlargement,
  )

  const scale = (enlargement * info.width) / width
  const [before, after] = [parts[number - 2], parts[number]]
  const start = before
    ? (scale * (before[0] + before[1] + Math.max(width, height) - left - top)) / 2
    : -Infinity
  const end = after ? (scale * (after[0] + after[1] + Math.max(width, height) - left - top)) / 2 : Infinity
  const all = { left: -Infinity, right: Infinity, top: -Infinity, bottom: Infinity }
  return {
    png,
    within:
      image.height > image.width ? { ...all, top: start, bottom: end } : { ...all, left: start, right: end },
  }
}
