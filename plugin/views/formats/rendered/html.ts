// A job for the helper process: a page of HTML as a reader sees it.
import { readFile } from 'node:fs/promises'
import { parseEncoding } from '../../text/encoding.js'
import { htmlLines } from './html-lines.js'
import { decodeSource, type DocumentLine, type Rendering, Writer } from './writer.js'

const DECLARED_WITHIN_BYTES = 4096
const SCRIPTS = 'Its scripts were not run, so what they would show is only in its source.'

function declaredEncoding(bytes: Buffer): string | undefined {
  const head = bytes.toString('latin1', 0, DECLARED_WITHIN_BYTES)
  const label = /<(?:meta[^>]*charset|\?xml[^>]*encoding)\s*=\s*["']?([\w-]+)/i.exec(head)?.[1] ?? 'utf-8'
  try {
    // A declaration that could be read as ASCII is not in UTF-16, whatever it says.
    return parseEncoding(label).unitBytes === 1 ? label : undefined
  } catch {
    return undefined
  }
}

/** Pictures and files in `data:` URLs become members of `writer`, called `name`. */
export function linesOf(
  html: string,
  writer: Writer,
  name: string,
  addressOf = (url: string) => url,
): DocumentLine[] {
  return htmlLines(html, (url) =>
    /^\s*data:/i.test(url)
      ? writer.withoutDataUrls(url.replace(/\s/g, ''), name).slice(0, 300)
      : addressOf(url),
  )
}

export async function render(path: string, renderedPath: string, encoding?: string): Promise<Rendering> {
  const bytes = await readFile(path)
  const { source, notes } = decodeSource(bytes, encoding ?? declaredEncoding(bytes))
  const writer = new Writer()
  writer.document(linesOf(source, writer, 'embedded'))
  return writer.save(renderedPath, /<script[\s>]/i.test(source) ? [...notes, SCRIPTS] : notes)
}
