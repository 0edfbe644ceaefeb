import { TextDecoder } from 'node:util'
import { bytesToRead, cutPage, placeOf } from '../wire/paging.js'
import type { Bytes } from './format.js'

export const MAX_PAGE_BYTES = 32_000

/** The header line of a PDF. Some are ASCII throughout, but their source is not what a reader wants. */
const PDF_HEADER = /^%PDF-\d\.\d *[\r\n%]/

export interface Encoding {
  label: 'utf-8' | 'utf-16le' | 'utf-16be'
  bomBytes: number
}

export interface Page {
  text: string
  offset: number
  length: number
  next?: number
}

export function encodingOf(head: Buffer): Encoding {
  const start = head.toString('hex', 0, 3)
  if (start.startsWith('fffe')) return { label: 'utf-16le', bomBytes: 2 }
  if (start.startsWith('feff')) return { label: 'utf-16be', bomBytes: 2 }
  return { label: 'utf-8', bomBytes: start === 'efbbbf' ? 3 : 0 }
}

export function isPdf(head: Buffer): boolean {
  return PDF_HEADER.test(head.toString('latin1', 0, 32))
}

/** Decodes piece by piece; undefined for a piece that is not valid. Only the file's first U+FEFF is a BOM. */
export function strictDecoder(
  label: Encoding['label'],
): (bytes: Uint8Array, more: boolean) => string | undefined {
  const decoder = new TextDecoder(label, { fatal: true, ignoreBOM: true })
  return (bytes, more) => {
    try {
      return decoder.decode(bytes, { stream: more })
    } catch {
      return undefined
    }
  }
}

/** Why the file is not text, or undefined if all of it is. It stops reading at the first fault. */
export async function textFault(source: Bytes, encoding: Encoding): Promise<string | undefined> {
  const invalid =
    encoding.label === 'utf-8'
      ? 'It is not UTF-8: it is binary, or text in another encoding such as Windows-1252.'
      : 'It begins as UTF-16 does, but is not valid UTF-16.'
  const decode = strictDecoder(encoding.label)
  for await (const chunk of source.chunks()) {
    const text = decode(chunk, true)
    if (text === undefined) return invalid
    if (text.includes('\0')) return 'It holds NUL bytes: it is binary, or UTF-16 without a byte order mark.'
  }
  return decode(new Uint8Array(), false) === undefined ? invalid : undefined
}

/** The page at `offset`, of at most `maxBytes` once it is UTF-8; undefined when no text starts there. */
export async function readPage(
  source: Bytes,
  encoding: Encoding,
  offset: number,
  maxBytes: number,
): Promise<Page | undefined> {
  const unitBytes = encoding.label === 'utf-8' ? 1 : 2
  if (offset % unitBytes !== 0 || (offset > 0 && offset < encoding.bomBytes)) return undefined
  const { size } = source
  const start = Math.max(offset, encoding.bomBytes)
  const bytes = await source.slice(start, bytesToRead(maxBytes * unitBytes))
  const decoded = strictDecoder(encoding.label)(bytes, start + bytes.length < size)
  if (decoded === undefined || decoded.includes('\0')) return undefined
  const page = cutPage(Buffer.from(decoded), { offset, length: maxBytes, utf8: true })
  const text = page.toString()
  const end = start + (unitBytes === 1 ? page.length : text.length * 2)
  return { text, ...placeOf(offset, end - offset, size) }
}
