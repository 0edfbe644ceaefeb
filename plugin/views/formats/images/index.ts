// The formats of images. Their decoders are loaded in a helper process, and only there.
import type { Format, Node } from '../../tree.js'
import { Helper } from '../../helper/index.js'
import { UTF_8 } from '../../text/encoding.js'
import { faultAt } from '../../text/excerpt.js'

/**
 * How each format begins. Only these reach the decoder, which would also render SVG. The file-type package can't be
 * the gate: from a head alone it misses an image that is cut off or starts with long metadata.
 */
const SIGNATURES = {
  png: /^\x89PNG/,
  jpeg: /^\xff\xd8\xff/,
  gif: /^GIF8[79]a/,
  webp: /^RIFF.{4}WEBP/s,
  tiff: /^(II[*+]\0|MM\0[*+])/,
  avif: /^\0\0..ftyp(avi[fs]|m[is]f1.{4}(.{4}){0,4}avi[fs])/s,
  heic: /^\0\0..ftyp(he[iv][cx]|m[is]f1)/s,
  bmp: /^BM.{13}\0\0\0/s,
}

export type ImageFormat = keyof typeof SIGNATURES

const SHOW = new URL('./show.js', import.meta.url)
const PIXELS = new URL('./pixels.js', import.meta.url)
const helper = new Helper()

export const IMAGE_FORMATS: Format[] = Object.entries(SIGNATURES).map(([name, signature]) => ({
  name,
  // A signature alone proves nothing: a text may begin with "GIF89a".
  recognises: async (head, file) =>
    signature.test(head.toString('latin1', 0, 36)) &&
    (head.includes(0) || (await faultAt({ bytes: file, encoding: UTF_8, start: 0 }, 0)) !== undefined),
  open: (file): Node => ({
    kind: 'image',
    name,
    pixels: () =>
      file.keep('pixels', async (target, signal) => {
        const call = helper.callerOf<typeof import('./pixels.js')>(PIXELS, signal)
        return call('writePixels', await file.localPath(), name as ImageFormat, target)
      }),
    async picture(request) {
      const call = helper.callerOf<typeof import('./show.js')>(SHOW, file.signal)
      return call('show', await file.localPath(), name as ImageFormat, request)
    },
    async recognised() {
      return (await import('./recognised.js')).recognisedImage(file, this, helper)
    },
  }),
}))
