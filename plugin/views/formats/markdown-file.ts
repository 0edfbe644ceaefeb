// Markdown is read as plain text, and has headings.
import { linesIn } from '../text/each-line.js'
import { textByLines } from '../text/plain.js'
import type { Format, Heading, TextRequest, ViewedFile } from '../tree.js'
import { textNode, textOfHead } from './plain-text.js'

const MAX_HEADINGS = 100_000
/** A title, and further on a heading of the next level. Comments in scripts and logs seldom come like that. */
const START = /^# \S.*\r?\n\r?\n(?:.*\r?\n)*?## \S/

async function headingsOf(file: ViewedFile, request?: TextRequest): Promise<Heading[]> {
  const headings: Heading[] = []
  /** What ends the block of code, or the front matter, that is open. */
  let closing: string | undefined
  let [previous, beforeThat] = ['', '']
  await linesIn(await textByLines(textNode(file), request), file.signal, (text, line) => {
    const fence =
      /^\s*(`{3,}(?!.*`)|~{3,})/.exec(text)?.[1] ?? (line === 1 && text === '---' ? text : undefined)
    const [, marks, title] = /^ {0,3}(#{1,6})\s+(\S.*)/.exec(text) ?? []
    const isUnderline = /^(=+|--+)\s*$/.test(text) && /^[^\s#>|*+-]/.test(previous) && beforeThat === ''
    if (closing) closing = text.trim().startsWith(closing) && !/\w/.test(text) ? undefined : closing
    else if (fence) closing = fence
    else if (headings.length === MAX_HEADINGS) return
    else if (marks) headings.push({ title: title!.replace(/ #+$/, ''), level: marks.length, line })
    else if (isUnderline)
      headings.push({ title: previous, level: text.startsWith('=') ? 1 : 2, line: line - 1 })
    ;[beforeThat, previous] = [previous, closing || fence ? '' : text]
  })
  return headings
}

export const markdown: Format = {
  name: 'text',
  recognises: (head, file) =>
    /\.(md|mdx|markdown)$/i.test(file.name) ||
    (/^[^.]*$|\.txt$/i.test(file.name) && START.test(textOfHead(head))),
  open: (file) => ({ ...textNode(file), headings: (request) => headingsOf(file, request) }),
}
