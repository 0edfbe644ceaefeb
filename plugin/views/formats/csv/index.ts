import { type Format, HEAD_BYTES } from '../../tree.js'
import { tablesOfText, textNode, textOfHead } from '../plain-text.js'

export const TABLE_NAME = /\.(?:csv|tsv|psv|tab)$/i
const COLUMN_NAME = /^"?[\p{L}_][^:=]{0,40}$/u

/** Whether it begins with the names of columns, and each of the next lines has as many fields. */
function beginsAsTable(start: string): boolean {
  const lines = start
    .replace(/"[^"]*"/g, 'quoted')
    .split('\n')
    .slice(0, -1)
  return [...',;\t|'].some((separator) => {
    const [names = [], ...rows] = lines.map((line) => line.split(separator))
    const isHeader = names.length > 1 && names.every((name) => COLUMN_NAME.test(name))
    const isRow = (row: string[]): boolean => row.length === names.length && row[0] !== names[0]
    return isHeader && rows.length >= 5 && rows.every(isRow)
  })
}

/** A CSV has no signature, and may have any name. So this takes every text, and a query tries it as a table. */
export const csv: Format = {
  name: 'text',
  recognises: () => true,
  open: (file) => ({
    ...textNode(file),
    database: tablesOfText(file, new URL('./load.js', import.meta.url)),
    async survey() {
      const isTable = TABLE_NAME.test(file.name) || beginsAsTable(textOfHead(await file.slice(0, HEAD_BYTES)))
      return { sections: [], isLog: !isTable }
    },
  }),
}
