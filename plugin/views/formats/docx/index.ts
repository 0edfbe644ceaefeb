import { officeFormat } from '../office/format.js'

// Word for the web names its main part document2.xml.
export const docx = officeFormat(
  'docx',
  ['word/document.xml', 'word/document2.xml'],
  new URL('./convert.js', import.meta.url),
)
