// Two runs' logs: the lines that only one of them has, whatever their times, ids and order.
import { cautionsOf, reasonOf } from '../../advice.js'
import { blocksOf, type Digest, digestOf, type LogLine } from '../../logs/digest.js'
import { looseLine } from '../../logs/loose-line.js'
import { Selection } from '../../logs/selection.js'
import { ShapeReader } from '../../logs/shapes.js'
import { CALM, troubleOf } from '../../logs/trouble.js'
import { troubleWeights, type Weights } from '../../logs/weights.js'
import { counted, fitted, roomAfter, shareOf } from '../../text/layout.js'
import type { Room } from '../../text/page.js'
import type { Text } from '../../tree.js'
import { checkLineCount, type Comparison, type Request, textsOf, type Version } from './comparison.js'
import { counterOf, hashOf, Numbers } from './hashes.js'

/** Where a run has a shape more often than this, the numbers in it are taken for ids and counters. */
const FEW = 3
/** What the lines that the newer lacks may take, when the newer's own could fill the room. */
const OLDER_SHARE = 0.08

/** For each line, the hash of what counts in it, its shape, and whether it tells of trouble. */
interface Log {
  text: Text
  keys: Float64Array
  shapes: Float64Array
}

const BLANK = hashOf(Buffer.alloc(0))

async function logOf(text: Text, signal: AbortSignal): Promise<Log> {
  const [keys, shapes, reader] = [new Numbers(), new Numbers(), new ShapeReader()]
  for await (const block of blocksOf(text, signal)) {
    for (let start = 0, end; start < block.length; start = end + 1) {
      end = block.indexOf(10, start)
      if (end < 0) end = block.length
      const line = looseLine(block.toString('utf8', start, end))
      const bytes = Buffer.from(line)
      reader.read(bytes, 0)
      keys.push(hashOf(bytes))
      // A failure's numbers always count.
      shapes.push(/\d/.test(line) && troubleOf(line) === CALM ? reader.shape : keys.all.at(-1)!)
    }
    checkLineCount(keys.length)
  }
  return { text, keys: keys.all, shapes: shapes.all }
}

interface Own {
  digest: Digest
  /** Whether the other log has a line that differs from this one only in numbers. */
  isRenumbered(line: LogLine): boolean
  /** How many lines were passed over, since their numbers differ from line to line anyway. */
  passedOver: number
}

async function ownLines(log: Log, other: Log, signal: AbortSignal): Promise<Own> {
  const [keysThere, shapesThere] = [counterOf(other.keys), counterOf(other.shapes)]
  let passedOver = 0
  const digest = await digestOf(log.text, signal, (number) => {
    const key = log.keys[number - 1]!
    if (key === BLANK || keysThere(key) > 0) return false
    if (shapesThere(log.shapes[number - 1]!) <= FEW) return true
    passedOver++
    return false
  })
  return { digest, passedOver, isRenumbered: ({ number }) => shapesThere(log.shapes[number - 1]!) > 0 }
}

/** Every line counts for something here, and most of all in a late block of lines that tells of trouble. */
function weightsOf(own: Own): Weights {
  const { lines, lineCount } = own.digest
  const trouble = troubleWeights(own.digest)
  const weights: Weights = new Map()
  let blockTrouble = 0
  lines.forEach((line, at) => {
    if (at > 0 && line.number - lines[at - 1]!.number > 3) blockTrouble = 0
    blockTrouble = Math.max(blockTrouble * 0.995, trouble.get(line)!)
    const weight =
      trouble.get(line)! + blockTrouble / 3 + 0.05 + (0.05 * line.number) / lineCount + line.rarity / 20
    weights.set(line, own.isRenumbered(line) ? weight * 0.7 : weight)
  })
  return weights
}

/** Neighbours stay together, and the block with the weightiest line comes first. */
function entriesOf(own: Own, mark: string, room: Room): string[] {
  const weights = weightsOf(own)
  const roomy =
    own.digest.lines.reduce((sum, { text }) => sum + Math.min(text.length, 500) + 8, 0) < room.bytes
  const selection = new Selection(room, mark.length)
  selection.fill(weights, { least: 0, width: (weight) => (roomy ? 500 : weight > 0.9 ? 360 : 130) })
  for (const line of own.digest.lines) selection.add(line, 130)

  const blocks: { weight: number; last: number; entries: string[] }[] = []
  for (const [line, entry] of selection.entries()) {
    if (line.number - (blocks.at(-1)?.last ?? -Infinity) > 5) blocks.push({ weight: 0, last: 0, entries: [] })
    const block = blocks.at(-1)!
    block.weight = Math.max(block.weight, weights.get(line)!)
    block.last = line.number
    block.entries.push(mark + entry)
  }
  return blocks.sort((a, b) => b.weight - a.weight).flatMap(({ entries }) => entries)
}

function sectionOf(own: Own, whose: string, mark: string, room: Room): string[] {
  const { seen } = own.digest
  if (seen === 0) return []
  const title = (shown: number): string =>
    `[only in the ${whose}: ${counted(seen, 'line')}${shown < seen ? `, ${shown} shown` : ''}]`
  const entries = entriesOf(own, mark, roomAfter(room, [title(seen - 1)]))
  return [title(entries.length), ...entries]
}

export async function compareLoosely(newer: Version, older: Version, request: Request): Promise<Comparison> {
  const { room, settings } = request
  const [newText, oldText] = await textsOf(newer, older, request)
  const [newLog, oldLog] = [await logOf(newText, settings.signal), await logOf(oldText, settings.signal)]
  const [added, lost] = [
    await ownLines(newLog, oldLog, settings.signal),
    await ownLines(oldLog, newLog, settings.signal),
  ]

  const first = sectionOf(added, 'newer', '+', shareOf(room, lost.digest.seen > 0 ? 1 - OLDER_SHARE : 1))
  const left = roomAfter(room, first)
  const second = sectionOf(
    lost,
    'older',
    '-',
    first.length > 0 ? { ...left, bytes: Math.min(left.bytes, room.bytes >> 2) } : left,
  )
  const changes = added.digest.seen + lost.digest.seen
  const shared = newLog.keys.filter((key) => key !== BLANK).length - added.digest.seen
  return {
    view: changes > 0 ? 'text' : 'summary',
    changes,
    ...reasonOf(
      changes > 0
        ? '+N: is a line of the newer, -N: of the older; ×N counts its like.'
        : 'They have the same lines.',
      'Times, durations, sizes, ids, order and repeats were not compared.',
      shared === 0 && changes > 0 && 'They have no line in common, so they may not be runs of one job.',
      added.passedOver > 0 && `Nor were the numbers in ${counted(added.passedOver, 'routine line')}.`,
      ...cautionsOf(added.digest.cautions),
    ),
    ...(changes > 0 && { block: { type: 'text', text: fitted([...first, ...second], room) } }),
  }
}
