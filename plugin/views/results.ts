// What the results of reading and of searching have in common.
import { type Opened, UnreadableAs } from './open.js'
import type { Room } from './text/page.js'
import type { Facts, View, ViewLimits } from './types.js'

/** For the facts' own line, and the end of the text's last one. */
const OTHER_LINES = 2
/** Names of sheets and members past this many bytes take their room from the text. */
const FREE_NAME_BYTES = 250

export interface ViewSettings extends ViewLimits {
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

export function factsOf(
  { name, format, outline: { parts = [], members } }: Opened,
  { maxBytes }: ViewLimits,
): Partial<Facts> {
  let bytes = 0
  const sheets = parts
    .map((part) => part.name)
    .filter((sheet) => (bytes += Buffer.byteLength(sheet) + 3) <= maxBytes / 2)
  return {
    format: name,
    ...(format?.unit === 'page' && { pages: parts.length }),
    ...(format?.unit === 'sheet' && { sheets }),
    ...(members && { members: members.length }),
  }
}

/** `member` is given once it has been taken out of its archive; until then it is the archive that can be saved. */
export function summaryOf(cause: Error, { saveCall }: ViewSettings, member?: string): View {
  return {
    view: 'summary',
    ...(cause instanceof UnreadableAs && { format: cause.format }),
    reason: `${cause.message} To work on it with other tools, save it: ${saveCall(member)}`,
  }
}

/** Bytes of no known format are tried as text, but are not called that when it fails. */
export function withFacts({ view, ...rest }: View, { format, ...facts }: Partial<Facts>): View {
  const isKnown = format !== undefined && !(view === 'summary' && format === 'text')
  return { view, ...(isKnown && { format }), ...facts, ...rest }
}
