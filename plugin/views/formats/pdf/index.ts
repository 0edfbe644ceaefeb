// PDFium is loaded in a helper process, and only there.
import { documentHelper } from '../../helper/index.js'
import type { Format, Kept } from '../../tree.js'
import { documentNode } from '../document.js'
import type { Outline } from '../text-file.js'

const CONVERT = new URL('./convert.js', import.meta.url)
const PICTURE = new URL('./picture.js', import.meta.url)

export const pdf: Format = {
  name: 'pdf',
  recognises: (head) => /^(\xef\xbb\xbf)?\s*%PDF-\d\.\d *[\r\n%]/.test(head.toString('latin1', 0, 1024)),
  open(file) {
    const converted = (): Promise<Kept<Outline>> =>
      file.keep('pdf', async (textPath, signal) => {
        const call = documentHelper.callerOf<typeof import('./convert.js')>(CONVERT, signal)
        return call('convert', await file.localPath(), textPath)
      })
    return {
      ...documentNode('pdf', converted, 'page'),
      async picture(request) {
        const call = documentHelper.callerOf<typeof import('./picture.js')>(PICTURE, file.signal)
        return call('drawPage', await file.localPath(), { ...request, page: request.page ?? 1 })
      },
    }
  },
}
