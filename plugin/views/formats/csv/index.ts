import type { Format } from '../../tree.js'
import { tablesOfText, textNode } from '../plain-text.js'

export const TABLE_NAME = /\.(?:csv|tsv|psv|tab)$/i

/** A CSV has no signature, and may have any name. So this takes every text, and a query tries it as a table. */
export const csv: Format = {
  name: 'text',
  recognises: () => true,
  open: (file) => ({
    ...textNode(file),
    database: tablesOfText(file, new URL('./load.js', import.meta.url)),
    mayBeProse: !TABLE_NAME.test(file.name),
  }),
}
