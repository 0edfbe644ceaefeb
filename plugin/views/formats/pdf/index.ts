// PDFium is loaded in a helper process, and only there.
import type { Format } from '../../tree.js'

export const pdf: Format = {
  name: 'pdf',
  recognises: (head) => /^(\xef\xbb\xbf)?\s*%PDF-\d\.\d *[\r\n%]/.test(head.toString('latin1', 0, 1024)),
  open: async (file) => (await import('./node.js')).openPdf(file),
}
