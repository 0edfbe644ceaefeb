// What the results of all questions have in common.
import type { PlaceRequest } from './options.js'
import { findPlace, inForm, type Place } from './places.js'
import type { Room } from './text/excerpt.js'
import { type Node, Unreadable, type ViewedFile } from './tree.js'
import type { Facts, View, ViewLimits } from './types.js'

/** For the facts' own line, and the end of the text's last one. */
const OTHER_LINES = 2
/** Names of sheets and members past this many bytes take their room from the text. */
const FREE_NAME_BYTES = 250

export interface ViewSettings extends ViewLimits {
  /** Aborts when the call is cancelled. */
  signal: AbortSignal
  acceptsImages: boolean
  /** An image is decoded in memory, and a message's file can be far larger than a session's. */
  maxImageFileBytes: number
  /** The tool call that saves the file, or a member of it. */
  saveCall: (member?: string) => string
}

/** `names` are those that the result's facts repeat. */
export function roomIn({ maxBytes, maxLines }: ViewLimits, names: unknown[] = []): Room {
  const taken = Math.max(0, Buffer.byteLength(JSON.stringify(names)) - FREE_NAME_BYTES)
  return {
    bytes: Math.max(maxBytes - taken, Math.ceil(maxBytes / 4)),
    lines: Math.max(1, maxLines - OTHER_LINES),
  }
}

async function factsOf(node: Node, { maxBytes }: ViewLimits): Promise<Partial<Facts>> {
  const parts = (await node.children?.()) ?? []
  let bytes = 0
  const fits = ({ name }: Node): boolean => (bytes += Buffer.byteLength(name) + 3) <= maxBytes / 2
  return {
    ...(node.holds === 'page' && { pages: parts.length }),
    ...(node.holds === 'sheet' && { sheets: parts.filter(fits).map(({ name }) => name) }),
    ...(node.kind === 'archive' && { members: (await node.members!()).byPath.size }),
  }
}

/** `member` is given once it has been taken out of its archive; until then it is the archive that can be saved. */
export function summaryOf(cause: Error, { saveCall }: ViewSettings, member?: string): View {
  return {
    view: 'summary',
    ...(cause instanceof Unreadable && cause.format && { format: cause.format }),
    reason: `${cause.message} To work on it with other tools, save it: ${saveCall(member)}`,
  }
}

/** A place that has been opened, with what a result says of it. */
export interface Opened extends Place {
  node: Node
  facts: Partial<Facts>
}

/** Opens the place that a request names for `answer`, and adds its facts. What is unreadable gives a summary. */
export async function viewAt<Answer extends View>(
  whole: ViewedFile,
  request: PlaceRequest,
  settings: ViewSettings,
  answer: (opened: Opened) => Promise<Answer>,
): Promise<Answer | View> {
  const { member } = request
  let place: Place | undefined
  let format: string | undefined
  let facts: Partial<Facts> = member === undefined ? {} : { member }
  let given: Answer | View
  try {
    place = await findPlace(whole, member)
    const plain = await place.open()
    format = plain.name
    const node = await inForm(plain, request)
    format = node.name
    facts = { ...(await factsOf(node, settings)), ...facts }
    given = await answer({ ...place, node, facts })
  } catch (error) {
    if (!(error instanceof Unreadable)) throw error
    given = summaryOf(error, settings, place && !place.isGroup ? member : undefined)
  }
  // Bytes of no known format are tried as text, but are not called that when it fails.
  const isKnown = format !== undefined && !(given.view === 'summary' && format === 'text')
  return Object.assign({ view: given.view }, isKnown && { format }, facts, given)
}
