// The formats of images. Their decoders are loaded in a helper process, and only there.
import type { Format, Node } from '../../tree.js'
import { Helper } from '../../helper/index.js'
import { UTF_8 } from '../../text/encoding.js'
import { faultAt } from '../../text/excerpt.js'
import { type ImageFormat, SIGNATURES } from './signatures.js'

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
