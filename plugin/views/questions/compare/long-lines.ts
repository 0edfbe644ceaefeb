// What is shown of a changed line that is too long to show whole, such as minified JSON: the places that differ.
import { boundaryBefore } from '../../../utilities/utf8.js'
import { Unreadable } from '../../tree.js'
import { editsOf } from './edits.js'
import { hashOf, Numbers } from './hashes.js'

/** Past either bound, all from a line's first difference to its last is taken as one. */
const MAX_BYTES = 4 * 1024 ** 2
const MAX_STEPS = 10_000_000
/** How many bytes are shown on each side of a difference: the fewer, the more differences there are. */
const CONTEXT = { least: 24, most: 200 }
const [SPACE, COMMA] = Buffer.from(' ,')

export type Span = [start: number, end: number]

function wordsOf(line: Buffer, [start, end]: Span): { starts: Float64Array; hashes: Float64Array } {
  const [starts, hashes] = [new Numbers(), new Numbers()]
  for (let at = start; at < end; at++) {
    if (line[at] !== SPACE && line[at] !== COMMA && at < end - 1) continue
    starts.push(start)
    hashes.push(hashOf(line, start, at + 1))
    start = at + 1
  }
  starts.push(end)
  return { starts: starts.all, hashes: hashes.all }
}

/** Where the two versions of a line differ, in each of them. */
export function differencesOf(older: Buffer, newer: Buffer): Record<'older' | 'newer', Span[]> {
  const shortest = Math.min(older.length, newer.length)
  let [head, tail] = [0, 0]
  while (head < shortest && older[head] === newer[head]) head++
  while (head + tail < shortest && older[older.length - 1 - tail] === newer[newer.length - 1 - tail]) tail++
  const oldMiddle: Span = [head, older.length - tail]
  const newMiddle: Span = [head, newer.length - tail]
  const asOne = { older: [oldMiddle], newer: [newMiddle] }
  if (Math.max(older.length, newer.length) - head - tail > MAX_BYTES) return asOne

  const [oldWords, newWords] = [wordsOf(older, oldMiddle), wordsOf(newer, newMiddle)]
  try {
    const edits = editsOf(oldWords.hashes, newWords.hashes, MAX_STEPS)
    const spansIn = (starts: Float64Array, first: number): Span[] =>
      Array.from({ length: edits.length / 4 }, (_, at) => [
        starts[edits[4 * at + first]!]!,
        starts[edits[4 * at + first + 1]!]!,
      ])
    return edits.length > 0
      ? { older: spansIn(oldWords.starts, 0), newer: spansIn(newWords.starts, 2) }
      : asOne
  } catch (error) {
    if (error instanceof Unreadable) return asOne
    throw error
  }
}

/** About `width` bytes around the spans, with `…` for what lies between. `cutAt` is set if not all had room. */
export function excerptOf(line: Buffer, spans: Span[], width: number): { text: string; cutAt?: number } {
  const context = Math.floor(
    Math.min(CONTEXT.most, width / 4, Math.max(CONTEXT.least, width / (4 * spans.length))),
  )
  let [text, shownTo, left] = ['', 0, width]
  for (const [from, to] of spans) {
    const start = Math.max(shownTo, boundaryBefore(line, Math.max(0, from - context)))
    const wanted = boundaryBefore(line, Math.min(line.length, to + context))
    const end = Math.min(wanted, boundaryBefore(line, Math.min(line.length, start + Math.max(0, left))))
    const piece = (start > shownTo ? '…' : '') + line.toString('utf8', start, end)
    text += piece
    left -= Buffer.byteLength(piece)
    shownTo = end
    if (end < to) return { text: `${text.replace(/…$/, '')}…`, cutAt: end }
  }
  return { text: shownTo < line.length ? `${text}…` : text }
}
