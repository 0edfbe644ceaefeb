import { officeFormat } from '../office/format.js'

export const pptx = officeFormat(
  'pptx',
  ['ppt/presentation.xml'],
  new URL('./convert.js', import.meta.url),
  'page',
)
