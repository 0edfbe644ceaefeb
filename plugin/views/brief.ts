// Fits the lists of a brief answer, such as an overview, into its room.
import { checkCount } from '../argument-checks.js'
import { cutToBytes } from '../utilities/utf8.js'
import { ifGiven } from './options.js'
import { roomIn } from './results.js'
import type { Section } from './tree.js'
import type { ViewLimits } from './types.js'
import { joinLines, ResultLines } from './text/lines.js'
import type { Room } from './text/excerpt.js'

const BRIEF_BYTES = 7000
/** For the line that says how many entries were left out. */
const MORE_BYTES = 20

/** An answer, before it is made a result. */
export interface Draft {
  lines: string[]
  /** True when `lines` holds just the file's whole text. */
  isWhole?: boolean
  /** How to go on from it. */
  advice?: string
  /** Sentences on what it leaves out or may have wrong. */
  notes: (string | false | undefined)[]
}

/** `length` is the caller's option, and `names` are as for `roomIn`. */
export function briefRoom(limits: ViewLimits, length: unknown, names?: unknown[]): Room {
  const { bytes, lines } = roomIn(limits, names)
  return {
    bytes: Math.min(bytes, ifGiven(length, (value) => checkCount('length', value, 1)) ?? BRIEF_BYTES),
    lines,
  }
}

/** On one line, and cut to about `maxBytes`. */
export function clipped(text: string, maxBytes: number): string {
  const line = text
    .slice(0, 4 * maxBytes)
    .replace(/\s*[\p{Cc}\p{Zl}\p{Zp}]+\s*/gu, ' ')
    .trim()
  const cut = cutToBytes(line, maxBytes)
  return cut === line && text.length <= 4 * maxBytes ? line : `${cut}…`
}

/** As many of the first lines as fit, whatever the room. */
export function fitted(lines: string[], room: Room): string {
  const shown = new ResultLines(room)
  lines.every((line) => shown.add(line))
  return cutToBytes(joinLines(shown.lines), room.bytes)
}

export function roomAfter(room: Room, lines: string[]): Room {
  const bytes = lines.reduce((sum, line) => sum + Buffer.byteLength(line) + 1, 0)
  return { bytes: room.bytes - bytes, lines: room.lines - lines.length }
}

export function fits(room: Room, lines: string[]): boolean {
  return new ResultLines(room).fits(lines)
}

export function shareOf({ bytes, lines }: Room, share: number): Room {
  return { bytes: Math.floor(bytes * share), lines: Math.floor(lines * share) }
}

function sectionLines({ title, entries, total = entries.length }: Section, room: Room): string[] {
  const all = [`[${title}]`, ...entries]
  if (total === entries.length && fits(room, all)) return all
  const longest = Math.max(80, room.bytes >> 1)
  const shown = new ResultLines({ bytes: room.bytes - MORE_BYTES, lines: room.lines - 1 })
  all.every((line) => shown.add(line.length > longest ? clipped(line, longest) : line))
  const left = total - (shown.lines.length - 1)
  return [...shown.lines, ...(left > 0 ? [`… ${left} more`] : [])]
}

/** Each section has an equal share of the room, and the short ones leave the rest of theirs to the others. */
export function layOut(sections: Section[], room: Room): string[] {
  const size = ({ entries }: Section): number => entries.reduce((sum, entry) => sum + entry.length, 0)
  const laid = new Map<Section, string[]>()
  for (const section of sections.toSorted((a, b) => size(a) - size(b))) {
    const lines = sectionLines(section, shareOf(room, 1 / (sections.length - laid.size)))
    laid.set(section, lines)
    room = roomAfter(room, lines)
  }
  return sections.flatMap((section) => laid.get(section)!)
}
