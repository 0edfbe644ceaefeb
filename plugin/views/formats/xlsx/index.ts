import { officeFormat } from '../office/format.js'

export const xlsx = officeFormat(
  'xlsx',
  ['xl/workbook.xml'],
  new URL('./convert.js', import.meta.url),
  'sheet',
)
