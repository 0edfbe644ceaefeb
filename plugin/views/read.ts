// A file's view: a picture, some of its text, or a summary that says why there is neither.
import { XmsgError } from '../wire/errors.js'
import { checkOffset } from '../wire/paging.js'
import { blankPages, cautionsOf, FAULTS, nextCalls, reasonOf } from './advice.js'
import type { FileInView } from './file.js'
import { Unreadable } from './format.js'
import { namedMember } from './member.js'
import { convertedText, type Opened, openFile, plainText, whyNotText, withLineEnds } from './open.js'
import { checkApplies, type ReadRequest } from './options.js'
import { chosenParts } from './parts.js'
import { factsOf, roomIn, summaryOf, type ViewSettings, withFacts } from './results.js'
import { readLines, readTail } from './text/lines.js'
import { type Page, readPage, type Room, type Text } from './text/page.js'
import type { Facts, View } from './types.js'

async function pictureView(
  opened: Opened,
  { page, region }: ReadRequest,
  settings: ViewSettings,
): Promise<View> {
  if (page && page.last !== page.first)
    throw new XmsgError('bad_request', 'a picture shows one page; give page as one number')
  if (!settings.acceptsImages)
    throw new Unreadable('It would be shown as an image, and this model does not accept images.')
  const { file, format, outline } = opened
  if (!format!.convert && file.size > settings.maxImageFileBytes) {
    throw new Unreadable(
      `It is an image of more than ${settings.maxImageFileBytes} bytes, too large to show.`,
    )
  }
  const request = { page: page?.first ?? (outline.parts && 1), region, maxBytes: settings.maxImageBytes }
  const { data, mimeType, ...facts } = await format!.picture!(file, request)
  const known = Object.entries(facts).filter(([, value]) => value !== undefined)
  return {
    view: 'image',
    ...Object.fromEntries(known),
    block: { type: 'image', data: data.toString('base64'), mimeType },
  }
}

/** A call that goes on must name the same place and encoding. */
function sameOthers({ page, sheet, member, encoding }: ReadRequest): string {
  return (page ?? sheet ?? member ?? encoding) ? ' and the same other arguments' : ''
}

async function linesView(text: Text, request: ReadRequest, room: Room): Promise<View> {
  const { lines, tail } = request
  const shown = lines ? await readLines(text, lines, room) : await readTail(text, tail!, room)
  const call = `read again with lines "${shown.rest}"${sameOthers(request)}`
  const rest =
    shown.rest && (lines ? `More follows: ${call}.` : `Earlier lines had no room: ${call}, without tail.`)
  return {
    view: 'text',
    ...reasonOf(rest, ...cautionsOf(shown.cautions)),
    block: { type: 'text', text: shown.text },
  }
}

function roomFor(opened: Opened, { length = Infinity, member }: ReadRequest, settings: ViewSettings): Room {
  const { bytes, lines } = roomIn(settings, [factsOf(opened, settings).sheets, member, member])
  return { bytes: Math.min(bytes, length), lines }
}

function pageView(
  opened: Opened,
  { text, faults, ...place }: Page,
  request: ReadRequest,
  settings: ViewSettings,
): View {
  const parts = chosenParts(opened.outline.parts, request)
  const isLong = place.next !== undefined
  const isFirst = place.offset === 0
  const reason = reasonOf(
    isLong && `More follows: read again with offset ${place.next}${sameOthers(request)}.`,
    isFirst && !parts && nextCalls(opened, isLong, settings),
    isFirst && blankPages(opened, settings, parts),
    isFirst && opened.outline.note,
    faults > 0 && FAULTS,
    isLong && `To process all of it with other tools, save it: ${settings.saveCall(request.member)}`,
  )
  return { view: 'text', ...place, ...reason, block: { type: 'text', text } }
}

async function plainView(opened: Opened, request: ReadRequest, settings: ViewSettings): Promise<View> {
  const text = plainText(opened, request.encoding)
  const { offset = 0 } = request
  checkOffset(offset, opened.file.size)
  if (opened.file.size === text.start) throw new Unreadable('The file is empty.')
  const room = roomFor(opened, request, settings)
  const page = request.lines || request.tail ? undefined : await readPage(text, offset, room)
  // A full page without a fault needs no second look.
  if (!page || page.faults > 0 || request.length) {
    const fault = await whyNotText(opened, text, Math.max(offset, text.start))
    if (fault) throw new Unreadable(fault)
  }
  if (page) return pageView(opened, page, request, settings)
  return linesView(await withLineEnds(opened, text), request, room)
}

async function convertedView(opened: Opened, request: ReadRequest, settings: ViewSettings): Promise<View> {
  const parts = chosenParts(opened.outline.parts, request)
  const asksForText = request.offset ?? request.lines ?? request.tail
  const isScan = parts?.length === 1 && parts[0]!.blank && opened.format!.picture && settings.acceptsImages
  if (request.picture || request.region) return pictureView(opened, request, settings)
  if (isScan && !asksForText) {
    const first = Number(parts[0]!.name)
    const view = await pictureView(opened, { page: { first, last: first } }, settings)
    return { ...view, ...reasonOf('This page has no text, so it comes as a picture.', view.reason) }
  }
  const text = convertedText(opened, parts?.[0], parts?.at(-1))
  if (text.bytes.size === 0 && !parts)
    throw new Unreadable(opened.outline.members ? 'The archive has no files.' : 'It has no text.')
  const room = roomFor(opened, request, settings)
  const view =
    request.lines || request.tail
      ? await linesView(text, request, room)
      : pageView(opened, await readPage(text, request.offset ?? 0, room), request, settings)
  return text.bytes.size === 0 ? { ...view, reason: 'This sheet is empty.' } : view
}

function viewOf(opened: Opened, request: ReadRequest, settings: ViewSettings): Promise<View> {
  if (!opened.format) return plainView(opened, request, settings)
  return (opened.format.convert ? convertedView : pictureView)(opened, request, settings)
}

export async function read(whole: FileInView, request: ReadRequest, settings: ViewSettings): Promise<View> {
  const { member } = request
  let facts: Partial<Facts> = member === undefined ? {} : { member }
  let file: FileInView | undefined
  try {
    file = member === undefined ? whole : (await namedMember(whole, member)).file
    const opened = await openFile(file, { isMember: member !== undefined })
    facts = { ...factsOf(opened, settings), ...facts }
    checkApplies(opened, { ...request, member: undefined })
    return withFacts(await viewOf(opened, request, settings), facts)
  } catch (error) {
    if (!(error instanceof Unreadable)) throw error
    return withFacts(summaryOf(error, settings, file && member), facts)
  }
}
