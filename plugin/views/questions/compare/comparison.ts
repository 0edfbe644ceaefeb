// What the comparisons of each kind of file have in common.
import { XmsgError } from '../../../wire/errors.js'
import { reasonOf } from '../../advice.js'
import type { Place } from '../../places.js'
import type { ViewSettings } from '../../results.js'
import type { Encoding } from '../../text/encoding.js'
import { fitted } from '../../brief.js'
import { ResultLines } from '../../text/lines.js'
import type { Room } from '../../text/excerpt.js'
import { textByLines } from '../../text/plain.js'
import { type Bytes, type Node, type Region, type Text, Unreadable } from '../../tree.js'
import type { PlaceOptions, View } from '../../types.js'

export interface CompareOptions extends Pick<PlaceOptions, 'member' | 'encoding'> {
  /** The older file: its id, or its index in the same message. */
  against: string | number
  /** For two runs' logs: times, durations, ids and order do not count. */
  loose?: boolean
  /** How many lines of the answer to skip: the last result's `next`. */
  offset?: number
  /** The most bytes of text. By default 7,000, and never more than `maxResultBytes`. */
  length?: number
}

export interface Changes {
  /** Hunks of a diff, members of an archive, regions of a picture or, if loose, lines. It is 0 when nothing differs. */
  changes: number
  /** Where two pictures differ, the largest first. */
  regions: Region[]
}

const STEP_BYTES = 1024 ** 2
const MAX_TEXT_BYTES = 256 * 1024 ** 2
const MAX_LINES = 5_000_000

export type Comparison = View & Partial<Changes>

export interface Request {
  encoding?: Encoding
  loose?: true
  offset: number
  room: Room
  settings: ViewSettings
}

/** The newer or the older of the two files. */
export interface Version extends Place {
  node: Node
  isRendered?: boolean
}

/** A result is about the newer file, so a fault of the older one must say whose it is. */
export async function inOlder<T>(work: () => Promise<T>): Promise<T> {
  try {
    return await work()
  } catch (error) {
    throw error instanceof Unreadable ? new Unreadable(`Of the older file: ${error.message}`) : error
  }
}

/** The newer's text and the older's. */
export async function textsOf(newer: Version, older: Version, { encoding }: Request): Promise<[Text, Text]> {
  const textOf = async ({ node }: Version): Promise<Text> => {
    const text = await textByLines(node, { encoding })
    if (text.bytes.size <= MAX_TEXT_BYTES) return text
    throw new Unreadable('Its text is longer than 256 MiB, the limit for a comparison.')
  }
  return [await textOf(newer), await inOlder(() => textOf(older))]
}

export async function haveSameBytes(one: Bytes, other: Bytes): Promise<boolean> {
  if (one.size !== other.size) return false
  for (let offset = 0; offset < one.size; offset += STEP_BYTES) {
    const [these, those] = await Promise.all([one.slice(offset, STEP_BYTES), other.slice(offset, STEP_BYTES)])
    if (!these.equals(those)) return false
  }
  return true
}

/** An excerpt of an answer that has `total` lines. `lines` begins at the request's offset. */
export async function excerptOf(
  lines: AsyncIterable<string> | string[],
  total: number,
  { offset, room }: Request,
): Promise<View & { text: string }> {
  if (offset >= total)
    throw new XmsgError('bad_request', `offset is ${offset}, but the answer has ${total} lines`)
  const shown = new ResultLines(room)
  for await (const line of lines) if (!shown.add(line)) break
  const next = offset + shown.lines.length
  const more = `That was ${next} of ${total} lines: call again with offset ${next} and the same other arguments.`
  return {
    view: 'text',
    offset,
    ...(next < total && { next, ...reasonOf(more) }),
    text: fitted(shown.lines, room),
  }
}

export function checkLineCount(count: number): void {
  if (count > MAX_LINES) throw new Unreadable('It has more than 5,000,000 lines, the limit for a comparison.')
}
