import { markedEncoding, UTF_8 } from '../text/encoding.js'
import type { Node, ViewedFile } from '../tree.js'

const MARK_BYTES = 3

/** A file's first bytes as text, for a format that goes by content. */
export function textOfHead(head: Buffer): string {
  const { encoding, start } = markedEncoding(head) ?? { encoding: UTF_8, start: 0 }
  return encoding.decode(head.subarray(start))
}

/** The file itself, taken as text. A format that is a kind of text adds to this node. */
export function textNode(file: ViewedFile): Node {
  return {
    kind: 'text',
    name: 'text',
    async text({ encoding = UTF_8 } = {}) {
      // A byte order mark outranks `encoding`.
      const marked = markedEncoding(await file.slice(0, MARK_BYTES))
      return { bytes: file, encoding, start: 0, mayBeBinary: true, ...marked }
    },
  }
}

/** The `database` of a text whose tables `loader` reads. A plain read loads none of that code. */
export function tablesOfText(file: ViewedFile, loader: URL): Node['database'] {
  return async (request) => {
    const { databaseOfText } = await import('../tables/text-tables.js')
    return databaseOfText(file, await textNode(file).text!(request), loader)
  }
}
