// Two texts or documents, line by line.
import { FAULTS, reasonOf, someOf } from '../../advice.js'
import { documentHelper } from '../../helper/index.js'
import { looseLine } from '../../logs/loose-line.js'
import { clipped } from '../../brief.js'
import type { Node, Text } from '../../tree.js'
import {
  type Comparison,
  haveSameBytes,
  inOlder,
  excerptOf,
  type Request,
  textsOf,
  type Version,
} from './comparison.js'
import { type Edits, editsOf } from './edits.js'
import { hashOf } from './hashes.js'
import { type Lines, linesOf } from './lines.js'
import { type Hunk, hunksOf, UnifiedDiff } from './unified.js'

const EDITS = new URL('./edits.js', import.meta.url)
/** Up to this many lines in all, a diff is quick whatever they are, and not worth the start of a helper. */
const QUICK_LINES = 4000
/** So short a diff is shown even if it keeps no line. */
const SHORT_DIFF_LINES = 20
const OFFER_LOOSE =
  "If they are two runs' logs, call again with loose: true, which ignores times, ids and order."

async function editsBetween(older: Lines, newer: Lines, signal: AbortSignal): Promise<Edits> {
  if (older.hashes.length + newer.hashes.length <= QUICK_LINES) return editsOf(older.hashes, newer.hashes)
  return documentHelper.callerOf<typeof import('./edits.js')>(EDITS, signal)(
    'editsOf',
    older.hashes,
    newer.hashes,
  )
}

/** Gives a function that names the page, sheet or heading under which a line stands. */
async function placesIn(
  node: Node,
  { hashes }: Lines,
  { encoding }: Request,
): Promise<(index: number) => string> {
  const parts: { index: number; title: string }[] = []
  for (const { name } of (await node.children?.()) ?? []) {
    const title = `[${node.holds} ${name}]`
    const index = hashes.indexOf(hashOf(Buffer.from(title)), (parts.at(-1)?.index ?? -1) + 1)
    if (index >= 0) parts.push({ index, title })
  }
  const headings = node.holds ? [] : ((await node.headings?.({ encoding })) ?? [])
  return (index) => {
    const part = parts.findLast((part) => part.index <= index)
    if (part)
      return node.holds === 'sheet' ? `${part.title} row ${Math.max(1, index - part.index)}` : part.title
    return clipped(headings.findLast(({ line = Infinity }) => line <= index + 1)?.title ?? '', 100)
  }
}

/** Blank lines and lone brackets are in common between any two texts. */
function keepsNothing({ starts, hashes }: Lines, hunks: Hunk[]): boolean {
  let index = 0
  for (const { newStart, newEnd } of [
    ...hunks.flatMap(({ edits }) => edits),
    { newStart: hashes.length, newEnd: 0 },
  ]) {
    for (; index < newStart; index++) if (starts[index + 1]! - starts[index]! > 3) return false
    index = newEnd
  }
  return true
}

/** Whether most of the lines that an excerpt of the diff removes come back with only other times and ids, or have a time at all. */
function isMostlyNoise(diff: string): boolean {
  const marked = (mark: string): string[] =>
    diff.split('\n').flatMap((line) => (line.startsWith(mark) ? [line.slice(1)] : []))
  const [removed, added] = [marked('-'), new Set(marked('+').map(looseLine))]
  const noise = removed.filter(
    (line) => added.has(looseLine(line)) || /\d\d:\d\d:\d\d/.test(line.slice(0, 40)),
  )
  return noise.length >= 5 && noise.length * 2 > removed.length
}

/** What the diff can't show. */
function blindSpots(newer: Version, texts: Text[], [one, other]: [Lines, Lines]): (string | false)[] {
  const scans = [...new Set(texts.flatMap(({ scans = [] }) => scans))]
  const returnsDiffer =
    one.returns > 0 !== other.returns > 0 && one.hashes.length > 1 && other.hashes.length > 1
  return [
    newer.node.kind === 'document' && 'Only their text was compared, not pictures or layout.',
    newer.node.holds === 'sheet' &&
      'Cells count as they are shown, so a changed formula, or a change that a format rounds away, is missed; a query gives true values.',
    Boolean(newer.isRendered) &&
      'Its lines are those of a read with rendered: true, so markup, scripts and metadata were not compared.',
    scans.length > 0 && `Pages without text, such as scans, were not compared: ${someOf(scans, 80)}.`,
    returnsDiffer &&
      `Only the ${one.returns > 0 ? 'newer' : 'older'} ends its lines with CR LF, which is not counted as a change.`,
    (one.hasFaults || other.hasFaults) && FAULTS,
    ...new Set(texts.flatMap(({ notes = [] }) => notes)),
  ]
}

export async function compareTexts(newer: Version, older: Version, request: Request): Promise<Comparison> {
  const { signal } = request.settings
  const texts = await textsOf(newer, older, request)
  const [newLines, oldLines] = await Promise.all([
    linesOf(texts[0], signal),
    inOlder(() => linesOf(texts[1], signal)),
  ])
  const hunks = hunksOf(await editsBetween(oldLines, newLines, signal), oldLines.hashes.length)
  const notes = blindSpots(newer, texts, [newLines, oldLines])
  if (hunks.length === 0) {
    const isSame = await haveSameBytes(newer.file, older.file)
    const reason = isSame
      ? ['They have the same bytes.']
      : ['Their text is the same, though their bytes differ.', ...notes]
    return { view: 'summary', changes: 0, ...reasonOf(...reason) }
  }

  const total = hunks.reduce((sum, { length }) => sum + length, 0)
  const hasBoth = newLines.hashes.length > 0 && oldLines.hashes.length > 0
  if (hasBoth && total > SHORT_DIFF_LINES && keepsNothing(newLines, hunks)) {
    const nothing = `They have nothing in common: none of the older's ${oldLines.hashes.length} lines is among the newer's ${newLines.hashes.length}.`
    return { view: 'summary', changes: hunks.length, ...reasonOf(nothing, OFFER_LOOSE) }
  }
  const diff = new UnifiedDiff(
    { older: oldLines, newer: newLines },
    await placesIn(newer.node, newLines, request),
    request.room.bytes,
  )
  const { text, reason, ...range } = await excerptOf(diff.lines(hunks, request.offset), total, request)
  return {
    ...range,
    changes: hunks.length,
    ...reasonOf(
      reason,
      isMostlyNoise(text) && `Most of these lines differ in times or ids. ${OFFER_LOOSE}`,
      diff.hasExcerpts && 'A long line is shown only where it differs, with … for the rest.',
      diff.hasCut &&
        'A line marked [cut] has more differences than had room: give a larger length, or read on.',
      ...(request.offset === 0 ? notes : []),
    ),
    block: { type: 'text', text },
  }
}
