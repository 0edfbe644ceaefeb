// A file's view: a picture, some of its text, or a summary that says why there is neither.
import { XmsgError } from '../../../wire/errors.js'
import { checkOffset } from '../../../wire/paging.js'
import {
  cautionsOf,
  FAULTS,
  nextCalls,
  OFFER_OVERVIEW,
  ocrOffer,
  OFFER_RENDERED,
  reasonOf,
  scannedPages,
} from '../../advice.js'
import { joinedBytes } from '../../bytes.js'
import { checkApplies } from '../../options.js'
import { chosenParts } from '../../places.js'
import type { Subject } from '../../question.js'
import { type Opened, roomIn, viewAt, type ViewSettings } from '../../results.js'
import { UTF_8 } from '../../text/encoding.js'
import { LineMarks } from '../../text/line-marks.js'
import { readLines, readTail } from '../../text/lines.js'
import { readExcerpt, type Room } from '../../text/excerpt.js'
import { checkIsText, withLineEnds } from '../../text/plain.js'
import { type Node, type Text, type TextRequest, Unreadable } from '../../tree.js'
import type { View } from '../../types.js'
import { parseRead, type ReadOptions, type ReadRequest } from './request.js'

async function pictureView(
  { node, file }: Opened,
  { page, region }: ReadRequest,
  settings: ViewSettings,
): Promise<View> {
  if (page && page.last !== page.first)
    throw new XmsgError('bad_request', 'a picture shows one page; give page as one number')
  if (!settings.acceptsImages)
    throw new Unreadable(
      `It would be shown as an image, and this model does not accept images. ${ocrOffer()}`,
    )
  if (node.kind === 'image' && file.size > settings.maxImageFileBytes) {
    throw new Unreadable(
      `It is an image of more than ${settings.maxImageFileBytes} bytes, too large to show.`,
    )
  }
  const { data, mimeType, ...facts } = await node.picture!({
    page: page?.first,
    region,
    maxBytes: settings.maxImageBytes,
  })
  const known = Object.entries(facts).filter(([, value]) => value !== undefined)
  return {
    view: 'image',
    ...Object.fromEntries(known),
    block: { type: 'image', data: data.toString('base64'), mimeType },
  }
}

/** A call that goes on must name the same place and encoding. */
function sameOthers({ page, sheet, member, encoding, rendered, ocr }: ReadRequest): string {
  return (page ?? sheet ?? member ?? encoding ?? rendered ?? ocr) ? ' and the same other arguments' : ''
}

function notesOf(node: Node, text: Text): string[] {
  return [...(node.rendered ? [OFFER_RENDERED] : []), ...(node.notes ?? []), ...(text.notes ?? [])]
}

async function linesView(
  { node, file }: Opened,
  given: Text,
  request: ReadRequest,
  room: Room,
): Promise<View> {
  const { lines, tail, page, sheet, member, encoding, rendered, ocr } = request
  const marks = new LineMarks(file, given, [page, sheet, member, encoding?.name, rendered, ocr])
  const text = await withLineEnds(given, marks)
  const shown = lines ? await readLines(text, lines, room, marks) : await readTail(text, tail!, room, marks)
  await marks.save()
  const call = `read again with lines "${shown.rest}"${sameOthers(request)}`
  const rest =
    shown.rest && (lines ? `More follows: ${call}.` : `Earlier lines had no room: ${call}, without tail.`)
  return {
    view: 'text',
    ...reasonOf(rest, ...cautionsOf(shown.cautions), ...notesOf(node, text)),
    block: { type: 'text', text: shown.text },
  }
}

async function offsetView(
  { node, prefix, isGroup }: Opened,
  text: Text,
  request: ReadRequest,
  room: Room,
  settings: ViewSettings,
): Promise<View> {
  const { offset = 0 } = request
  const { text: shown, faults, ...range } = await readExcerpt(text, offset, room)
  // A full result without a fault needs no second look.
  if (faults > 0 || request.length) await checkIsText(text, Math.max(offset, text.start))
  const isLong = range.next !== undefined
  const isWhole = !request.page && request.sheet === undefined
  const atFirst = [
    isWhole && isLong && !request.length && OFFER_OVERVIEW,
    isWhole && nextCalls(node, isLong, settings.acceptsImages, prefix),
    scannedPages(text.scans, settings.acceptsImages),
    ...notesOf(node, text),
  ]
  const later = offset > 0 ? text.within?.(offset, range.next ?? Infinity) : undefined
  const reason = reasonOf(
    isLong && `More follows: read again with offset ${range.next}${sameOthers(request)}.`,
    ...(offset === 0
      ? atFirst
      : [scannedPages(later?.scans, settings.acceptsImages), ...(later?.notes ?? [])]),
    faults > 0 && FAULTS,
    isLong &&
      `To process all of it with other tools, save it: ${settings.saveCall(isGroup ? undefined : request.member)}`,
  )
  return { view: 'text', ...range, ...reason, block: { type: 'text', text: shown } }
}

/** Several pages as one text, whose lines count from the first heading. */
async function joinedText(parts: Node[], request: TextRequest): Promise<Text> {
  const texts: Text[] = []
  for (const part of parts) texts.push(await part.text!({ ...request, upTo: undefined }))
  return {
    bytes: joinedBytes(texts.map(({ bytes }) => bytes)),
    encoding: UTF_8,
    start: 0,
    scans: texts.flatMap(({ scans = [] }) => scans),
    notes: [...new Set(texts.flatMap(({ notes = [] }) => notes))],
  }
}

function textOf(
  nodes: Node[],
  { lines, tail, offset = 0, encoding }: ReadRequest,
  room: Room,
): Promise<Text> {
  const upTo = lines
    ? { line: Math.min(lines.last, lines.first + room.lines) }
    : { byte: offset + room.bytes }
  const request = { encoding, ...(!tail && { upTo }) }
  return nodes.length > 1 ? joinedText(nodes, request) : nodes[0]!.text!(request)
}

function emptinessOf({ kind }: Node): string {
  if (kind === 'text') return 'The file is empty.'
  return kind === 'archive' ? 'It has no files.' : 'It has no text.'
}

async function viewOf(opened: Opened, request: ReadRequest, settings: ViewSettings): Promise<View> {
  const { node, facts } = opened
  const { member, length = Infinity, rendered, ocr, encoding, ...options } = request
  // A form that the file lacks changes nothing: it is what it shows.
  checkApplies(node, { ...options, encoding: rendered || ocr ? undefined : encoding })
  const parts = await chosenParts(node, request)
  if (!node.text || request.picture || request.region) return pictureView(opened, request, settings)

  const { bytes, lines } = roomIn(settings, [facts.sheets, member, member])
  const room = { bytes: Math.min(bytes, length), lines }
  const text = await textOf(parts ?? [node], request, room)
  const asksForText = request.offset ?? request.lines ?? request.tail
  if (parts?.length === 1 && text.scans?.length && node.picture && settings.acceptsImages && !asksForText) {
    const first = Number(parts[0]!.name)
    const view = await pictureView(opened, { page: { first, last: first } }, settings)
    return {
      ...view,
      ...reasonOf(
        `This page has ${text.isPlaceholder ? 'no' : 'next to no'} text, so it comes as a picture.`,
        view.reason,
        ocrOffer(),
      ),
    }
  }
  checkOffset(request.offset ?? 0, text.bytes.size)
  if (!parts && text.bytes.size === text.start)
    throw new Unreadable([emptinessOf(node), ...notesOf(node, text)].join(' '))
  const view = await (request.lines || request.tail
    ? linesView(opened, text, request, room)
    : offsetView(opened, text, request, room, settings))
  if (text.bytes.size > 0) return view
  return { ...view, ...reasonOf('This sheet is empty.', ...notesOf(node, text)) }
}

export async function answer(subject: Subject, options: ReadOptions, settings: ViewSettings): Promise<View> {
  const request = parseRead(options)
  return viewAt(await subject.file(), request, settings, (opened) => viewOf(opened, request, settings))
}
