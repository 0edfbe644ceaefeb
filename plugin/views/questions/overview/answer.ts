// What is in a file, or in all of a message's files.
import { XmsgError } from '../../../wire/errors.js'
import { FAULTS, reasonOf, scannedPages } from '../../advice.js'
import { parsePlace, type PlaceRequest } from '../../options.js'
import type { NumberedFile, Subject } from '../../question.js'
import { type Opened, viewAt, type ViewSettings } from '../../results.js'
import { briefRoom, clipped, type Draft, fits, fitted, roomAfter, shareOf } from '../../brief.js'
import { readExcerpt, type Room } from '../../text/excerpt.js'
import { checkIsText, textByLines } from '../../text/plain.js'
import { type Node, Unreadable, type ViewedFile } from '../../tree.js'
import type { PlaceOptions, View } from '../../types.js'
import { answer as read } from '../read/answer.js'
import { archiveOverview } from './archive.js'
import { documentOverview } from './document.js'
import { logOverview } from './log.js'
import { structureOverview, tablesOverview } from './structure.js'

export interface OverviewOptions extends Pick<PlaceOptions, 'member' | 'encoding'> {
  /** The most bytes of text. By default 7,000, and never more than `maxResultBytes`. */
  length?: number
}

/** With less room than this, a file among several is only named. */
const LEAST_BYTES = 100

async function wholeText(
  node: Node,
  { encoding }: PlaceRequest,
  room: Room,
  settings: ViewSettings,
): Promise<Draft | undefined> {
  const text = await node.text!({ encoding, upTo: { byte: room.bytes } })
  await checkIsText(text)
  if (text.bytes.size === text.start)
    throw new Unreadable(node.kind === 'text' ? 'The file is empty.' : 'It has no text.')
  if (text.bytes.size - text.start > room.bytes * text.encoding.unitBytes) return undefined
  const start = await readExcerpt(text, 0, room)
  if (start.next !== undefined) return undefined
  return {
    lines: [start.text],
    isWhole: true,
    advice: 'This is its whole text.',
    notes: [
      scannedPages(text.scans, settings.acceptsImages),
      start.faults > 0 && FAULTS,
      ...(text.notes ?? []),
    ],
  }
}

async function draftOf(
  opened: Opened,
  request: PlaceRequest,
  room: Room,
  settings: ViewSettings,
): Promise<Draft> {
  const { node } = opened
  const { encoding } = request
  if (node.kind === 'archive') return archiveOverview(opened, room)
  if (node.kind === 'image') return { lines: [], notes: ['It is an image: read it to see it.'] }
  if (node.kind === 'document' && node.database) return tablesOverview(opened, { encoding }, room)
  const whole = await wholeText(node, request, room, settings)
  if (whole) return whole
  const structure = await structureOverview(opened, { encoding }, room)
  if (structure.lines.length > 0) return structure
  const isDocument = node.kind === 'document' || Boolean((await node.headings?.({ encoding }))?.length)
  const draft = isDocument
    ? await documentOverview(node, { encoding }, room, settings)
    : await logOverview(await textByLines(node, { encoding }), room, settings.signal)
  return { ...draft, notes: [...structure.notes, ...draft.notes] }
}

/** A part of the overview of several files has no room for advice. */
function fileView(
  file: ViewedFile,
  request: PlaceRequest & { isPart?: boolean },
  room: Room,
  settings: ViewSettings,
): Promise<View> {
  return viewAt(file, { ...request, rendered: true }, settings, async (opened): Promise<View> => {
    const { lines, advice, notes, isWhole } = await draftOf(opened, request, room, settings)
    const isRendered = opened.node.kind === 'document' && (await opened.open()).rendered !== undefined
    const places = isRendered && 'Its lines are those of a read with rendered: true.'
    return {
      view: 'text',
      ...reasonOf(!request.isPart && advice, ...new Set([places, ...notes, ...(opened.node.notes ?? [])])),
      block: { type: 'text', text: isWhole ? lines.join('') : fitted(lines, room) },
    }
  })
}

/** A file's part of the overview of several. What a result's reason would say of it stands under its heading. */
async function partOf(
  { index, file }: NumberedFile,
  request: PlaceRequest,
  room: Room,
  settings: ViewSettings,
): Promise<string[]> {
  if (typeof file === 'string') return [`[file ${index}] ${file}`]
  const heading = `[file ${index}] ${JSON.stringify(file.name)}, ${file.size} bytes`
  const own = roomAfter(room, [heading])
  if (own.bytes < LEAST_BYTES || own.lines < 3) return [heading]
  async function overview(room: Room): Promise<[reason: string[], text: string[]]> {
    const { reason, block } = await fileView(file as ViewedFile, { ...request, isPart: true }, room, settings)
    const text = block?.type === 'text' ? block.text.replace(/\n$/, '') : ''
    return [reason ? [`(${clipped(reason, own.bytes >> 1)})`] : [], text ? text.split('\n') : []]
  }
  const [reason, text] = await overview(roomAfter(own, ['']))
  if (fits(own, [...reason, ...text])) return [heading, ...reason, ...text]
  return [heading, ...(await overview(roomAfter(own, [...reason, '']))).flat()]
}

/** The smallest files go first, and leave what they do not need of their share to the others. */
async function messageView(
  files: NumberedFile[],
  request: PlaceRequest,
  room: Room,
  settings: ViewSettings,
): Promise<View> {
  const sizeOf = ({ file }: NumberedFile): number => (typeof file === 'string' ? 0 : file.size)
  const parts = new Map<NumberedFile, string[]>()
  let left = room
  for (const numbered of files.toSorted((a, b) => sizeOf(a) - sizeOf(b))) {
    const part = await partOf(numbered, request, shareOf(left, 1 / (files.length - parts.size)), settings)
    parts.set(numbered, part)
    left = roomAfter(left, part)
  }
  return {
    view: 'text',
    reason: `The message's ${files.length} files share the room, and N: is a line. For more of one, call again with its index.`,
    block: {
      type: 'text',
      text: fitted(
        files.flatMap((numbered) => parts.get(numbered)!),
        room,
      ),
    },
  }
}

export async function answer(
  subject: Subject,
  options: OverviewOptions,
  settings: ViewSettings,
): Promise<View> {
  const { member, encoding } = options
  const request = parsePlace({ member, encoding })
  const room = briefRoom(settings, options.length, [member])
  const files: NumberedFile[] = []
  for await (const numbered of subject.allFiles ?? []) files.push(numbered)
  if (files.length > 1) {
    if (request.member !== undefined)
      throw new XmsgError('bad_request', 'member needs the index of its archive')
    return messageView(files, request, room, settings)
  }
  const view = await fileView(await subject.file(), request, room, settings)
  const isPicture = view.block?.type === 'text' && view.block.text === ''
  return isPicture ? read(subject, { member }, settings) : view
}
