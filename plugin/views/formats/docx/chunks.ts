// A document can hold another as it came, for Word to convert when it opens the file. Programs that make reports do so.
import { fromBufferPromise } from 'yauzl'
import type { StoredMember } from '../archives/listing.js'
import { placeOf, type Source } from '../office/graphics.js'
import { encodingOf, OfficePackage, type Relationship } from '../office/package.js'
import type { Block } from './story.js'

const DEFLATED = 8

/** Gives the blocks of a Word document. */
export type ReadDocument = (office: OfficePackage) => Promise<Block[]>

async function partsOf(zip: Buffer): Promise<StoredMember[]> {
  const opened = await fromBufferPromise(zip)
  const parts: StoredMember[] = []
  for await (const entry of opened.eachEntry()) {
    parts.push({
      path: entry.fileName,
      size: entry.uncompressedSize,
      start: (await opened.readLocalFileHeaderPromise(entry, { minimal: true })).fileDataStart,
      storedSize: entry.compressedSize,
      deflated: entry.compressionMethod === DEFLATED,
      crc32: entry.crc32,
    })
  }
  return parts
}

async function htmlBlocks(html: string, source: Source): Promise<Block[]> {
  const { htmlLines } = await import('../rendered/html-lines.js')
  const lines = htmlLines(html, (url) => {
    if (!/^\s*data:/i.test(url)) return url
    source.omissions.count('picture(s)')
    return 'embedded'
  })
  // Each heading begins a block, so that its line is known.
  const blocks: Block[] = []
  for (const { text, level } of lines) {
    const last = blocks.at(-1)
    if (level) blocks.push({ text, heading: { title: text.replace(/^#+ /, ''), level } })
    else if (last && !last.heading) last.text += `\n${text}`
    else blocks.push({ text })
  }
  return blocks.map((block) => ({ ...block, text: block.text.trim() })).filter(({ text }) => text)
}

async function blocksIn(
  office: OfficePackage,
  chunk: Relationship,
  source: Source,
  readDocument?: ReadDocument,
): Promise<Block[] | undefined> {
  const bytes = await office.bytesOf(chunk.path!)
  const isZip = bytes.toString('latin1', 0, 4) === 'PK\x03\x04'
  if (isZip && readDocument)
    return readDocument(new OfficePackage({ source: bytes, parts: await partsOf(bytes) }, office.omissions))
  const text = isZip ? '' : new TextDecoder(encodingOf(bytes)).decode(bytes)
  if (/\.mht(ml)?$/i.test(chunk.path!) || /^MIME-Version:/i.test(text)) {
    const { parseMail } = await import('../rendered/mail.js')
    const { html, text: plain = '', attachments } = await parseMail(bytes)
    source.omissions.count('picture(s)', attachments.length)
    return html ? htmlBlocks(html, source) : [{ text: plain.trim() }]
  }
  // Text in another encoding is left to a read of the member, which can be told which.
  if (!text.includes('\ufffd')) {
    if (/\.x?html?$/i.test(chunk.path!) || /^\s*<(!doctype html|html)/i.test(text))
      return htmlBlocks(text, source)
    if (/\.txt$/i.test(chunk.path!)) return [{ text: text.trim() }]
  }
  return undefined
}

/** A kind that is not read here, such as RTF, is named as a member. So is a Word document, without `readDocument`. */
export async function chunkBlocks(
  office: OfficePackage,
  chunk: Relationship,
  source: Source,
  readDocument?: ReadDocument,
): Promise<Block[]> {
  const blocks = await blocksIn(office, chunk, source, readDocument)
  if (blocks) office.takenIn.add(chunk.path!)
  return blocks ?? [{ text: `Embedded file${placeOf('embedded file(s)', chunk, source)}` }]
}
