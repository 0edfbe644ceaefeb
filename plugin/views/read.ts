// Chooses a file's view by its bytes: image, then text, then summary.
import { buffer } from 'node:stream/consumers'
import { insideCharacter } from '../wire/paging.js'
import type { Bytes } from './format.js'
import type { Picture } from './images/image-view.js'
import * as text from './text.js'
import type { View } from './types.js'

/** What file-type needs to know a signature. */
const HEAD_BYTES = 4100
/**
 * How PNG, JPEG, GIF, WebP, TIFF and HEIF begin. Only these reach the decoder, which would also render SVG.
 * file-type can't be the gate: from a head alone it misses an image that is cut off or starts with long metadata.
 */
const RASTER_SIGNATURE =
  /^(\x89PNG|\xff\xd8\xff|GIF8[79]a|RIFF.{4}WEBP|II[*+]\0|MM\0[*+]|\0\0..ftyp(avi[fs]|he[iv][cx]|m[is]f1))/s

export interface ViewSettings {
  acceptsImages: boolean
  /** An image is decoded in memory, and a message's file can be far larger than a session's. */
  maxImageBytes: number
}

/** A file, with the call that saves it. */
type Source = Bytes & { saveCall: string }

function summary(source: Source, why: string): View {
  return { view: 'summary', reason: `${why} To work on it with other tools, save it: ${source.saveCall}` }
}

function pageView(source: Source, { text, ...place }: text.Page): View {
  const view: View = { view: 'text', ...place, block: { type: 'text', text } }
  if (place.next === undefined) return view
  const reason =
    `More follows: read again with offset ${place.next}. ` +
    `To search or process the whole file instead, save it: ${source.saveCall}`
  return { ...view, reason }
}

async function tryImage(source: Source, settings: ViewSettings): Promise<Picture | string> {
  if (!settings.acceptsImages) return 'It is an image, and this model does not accept images.'
  if (source.size > settings.maxImageBytes) {
    return `It is an image of more than ${settings.maxImageBytes} bytes, too large to show.`
  }
  const { pictureOf } = await import('./images/image-view.js')
  return pictureOf(await buffer(source.chunks()))
}

/** Names the format of a file that is not text, if its head tells. */
async function binaryFormat(head: Buffer): Promise<string | undefined> {
  // Text in another encoding can begin with any signature, but holds no NUL.
  if (!head.includes(0)) return undefined
  const { fileTypeFromBuffer } = await import('file-type')
  const type = await fileTypeFromBuffer(head).catch(() => undefined)
  return type && `It is ${type.mime}, a binary format that can't be shown.`
}

export async function viewOf(
  source: Source,
  offset: number,
  length: number,
  settings: ViewSettings,
): Promise<View> {
  const head = await source.slice(0, HEAD_BYTES)
  const encoding = text.encodingOf(head)
  if (source.size === encoding.bomBytes) return summary(source, 'The file is empty.')
  if (text.isPdf(head)) return summary(source, "It is a PDF, which can't be shown here.")
  const maybeImage = RASTER_SIGNATURE.test(head.toString('latin1', 0, 12))

  // Only the first page examines the whole file, which keeps paging linear.
  const laterPage = offset > 0 && (await text.readPage(source, encoding, offset, length))
  if (laterPage && !(maybeImage && head.includes(0))) return pageView(source, laterPage)

  const picture = maybeImage ? await tryImage(source, settings) : undefined
  if (typeof picture === 'object') {
    const { data, mimeType, ...note } = picture
    return { view: 'image', ...note, block: { type: 'image', data: data.toString('base64'), mimeType } }
  }

  const fault = await text.textFault(source, encoding)
  if (fault === undefined) {
    const page = await text.readPage(source, encoding, offset, length)
    if (!page) throw insideCharacter(offset)
    return pageView(source, page)
  }
  const format = picture ?? (encoding.bomBytes === 0 ? await binaryFormat(head) : undefined)
  return summary(source, format ?? fault)
}
