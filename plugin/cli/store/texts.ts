// Every text that a file holds, in every form: for a search that must miss nothing.
import { inForm, memberPlace, type Place } from '../../views/places.js'
import { UTF_8 } from '../../views/text/encoding.js'
import { textByLines } from '../../views/text/plain.js'
import { type Bytes, type Node, type Text, Unreadable } from '../../views/tree.js'

/** Where in a file. */
export interface Where {
  member?: string
  page?: number
  sheet?: string
  /** In the document for which the source stands, such as a mail's decoded body. */
  rendered?: true
}

/** A text, or the sentence on why a place has none. `isExtract` marks one whose lines are not the file's. */
type Piece = { where: Where } & ({ text: Text; isExtract?: boolean } | { unread: string })

const LINE_FEED = 0x0a

/** The printable ASCII in bytes that are not text, a run to a line. */
function asciiIn(file: Bytes): Text {
  const kept = (bytes: Uint8Array): Buffer =>
    Buffer.from(bytes.map((byte) => (byte >= 0x20 && byte < 0x7f ? byte : LINE_FEED)))
  const bytes: Bytes = {
    size: file.size,
    slice: (offset, length) => file.slice(offset, length).then(kept),
    async *chunks(start) {
      for await (const chunk of file.chunks(start)) yield kept(chunk)
    },
  }
  return { bytes, encoding: UTF_8, start: 0 }
}

/** The reader's sentences go on to advise a model. */
function causeOf(error: unknown): string {
  if (!(error instanceof Unreadable)) throw error
  return error.message.split(/(?<=\.) /)[0]!
}

async function* textsOfParts(
  place: Place,
  node: Node,
  outer: Where,
  ocr: boolean,
): AsyncGenerator<Piece, void, undefined> {
  if (!node.text)
    return yield { where: outer, unread: `It is an image${ocr ? '' : '; --ocr reads its text'}.` }
  for (const part of (await node.children?.()) ?? [node]) {
    const where = { ...outer }
    if (part.kind === 'page') where.page = Number(part.name)
    if (part.kind === 'sheet') where.sheet = part.name
    try {
      const text = await textByLines(part)
      if (text.isPlaceholder || text.isUnrecognised || text.scans?.length)
        yield { where, unread: `It has no text, or is a scan${ocr ? '' : '; --ocr reads one'}.` }
      if (text.damage) yield { where, unread: text.damage }
      else if (!text.isPlaceholder) yield { where, text }
    } catch (error) {
      yield { where, unread: `${causeOf(error)} Only its plain ASCII was searched.` }
      yield { where, text: asciiIn(place.file), isExtract: true }
    }
  }
}

async function* textsOfNode(
  place: Place,
  node: Node,
  where: Where,
  ocr: boolean,
): AsyncGenerator<Piece, void, undefined> {
  if (node.kind !== 'archive') yield* textsOfParts(place, node, where, ocr)
  if (node.rendered) {
    const rendered = await inForm(node, { rendered: true, ocr: ocr || undefined })
    return yield* textsOfNode(place, { ...rendered, rendered: undefined }, { ...where, rendered: true }, ocr)
  }
  const members = await node.members?.()
  for (const member of members?.byPath.values() ?? [])
    yield* textsOf(() => memberPlace(place, members!, member), { member: place.prefix + member.path }, ocr)
}

/** Goes into pages, sheets and members. What can't be read is given as such, and the rest goes on. */
export async function* textsOf(
  find: () => Place | Promise<Place>,
  where: Where,
  ocr: boolean,
): AsyncGenerator<Piece, void, undefined> {
  try {
    const place = await find()
    const node = await inForm(await place.open(), { ocr: ocr || undefined })
    if (node.kind === 'archive') for (const note of node.notes ?? []) yield { where, unread: note }
    yield* textsOfNode(place, node, where, ocr)
  } catch (error) {
    yield { where, unread: causeOf(error) }
  }
}
