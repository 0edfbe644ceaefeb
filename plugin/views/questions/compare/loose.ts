// Two runs' logs: the lines that only one of them has, whatever their times, ids and order.
import { counted } from '../../../utilities/counted.js'
import { cautionsOf, reasonOf } from '../../advice.js'
import { blocksOf, type Digest, digestOf } from '../../logs/digest.js'
import { looseLine } from '../../logs/loose-line.js'
import { Selection } from '../../logs/selection.js'
import { ShapeReader } from '../../logs/shapes.js'
import { CALM, troubleOf } from '../../logs/trouble.js'
import { headingsOf, troubleWeights, type Weights } from '../../logs/weights.js'
import { fitted, roomAfter, shareOf } from '../../brief.js'
import type { Room } from '../../text/excerpt.js'
import type { Text } from '../../tree.js'
import { checkLineCount, type Comparison, type Request, textsOf, type Version } from './comparison.js'
import { counterOf, hashOf, Numbers } from './hashes.js'

/** Where a run has a shape more often than this, the numbers in it are taken for ids and counters. */
const FEW = 3
/** So are all numbers, if more lines than this differ in nothing else. */
const MANY = 100
/** What the lines that the newer lacks may take, when the newer's own could fill the room. */
const OLDER_SHARE = 0.05
/** Lines that both have may be shown if they are no further than this above one of the newer's own. */
const NEAR_LINES = 12
/** The room for two texts that have no line in common. */
const UNRELATED_BYTES = 1000

const WIDTH = { roomy: 500, telling: 360, other: 96 }

/** For each line, the hash of what counts in it, and its shape. */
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
      // The numbers that are left in a failure always count.
      shapes.push(/\d/.test(line) && troubleOf(line) === CALM ? reader.shape : keys.all.at(-1)!)
    }
    checkLineCount(keys.length)
  }
  return { text, keys: keys.all, shapes: shapes.all }
}

const [SHARED, OWN, RENUMBERED, CONTEXT] = [0, 1, 2, 3]

/** The lines that only one log has. */
interface Own {
  count: number
  /** Of those lines and their context. */
  digest: Digest
  /** For each line of the log. One is `RENUMBERED` if the other log has it with other numbers. */
  roles: Uint8Array
  /** The lines that were passed over, since their numbers differ from line to line anyway. */
  passedOver: { count: number; first: number }
}

async function ownLines(log: Log, other: Log, withContext: boolean, signal: AbortSignal): Promise<Own> {
  const [keysThere, shapesThere] = [counterOf(other.keys), counterOf(other.shapes)]
  const roles = new Uint8Array(log.keys.length)
  const alikeThere = (key: number, at: number): number =>
    keysThere(key) > 0 ? 0 : shapesThere(log.shapes[at]!)
  const renumbered = log.keys.reduce((sum, key, at) => sum + Math.sign(alikeThere(key, at)), 0)
  const mostAlike = renumbered > MANY ? 0 : FEW
  const passedOver = { count: 0, first: 0 }
  let [count, last] = [0, -Infinity]
  log.keys.forEach((key, at) => {
    if (key === BLANK || keysThere(key) > 0) return
    const alike = shapesThere(log.shapes[at]!)
    if (alike > mostAlike) {
      passedOver.first ||= at + 1
      passedOver.count++
      return
    }
    if (withContext) roles.fill(CONTEXT, Math.max(last + 1, at - NEAR_LINES), at)
    roles[at] = alike > 0 ? RENUMBERED : OWN
    last = at
    count++
  })
  const digest = await digestOf(log.text, signal, (number) => roles[number - 1] !== SHARED)
  return { count, digest, roles, passedOver }
}

/** Each of its own lines counts for something, and most of all in a late block of lines that tells of trouble. */
function weightsOf({ digest, roles }: Own): Weights {
  const { lines, lineCount } = digest
  const troubles = troubleWeights(digest)
  const weights: Weights = new Map()
  let [blockTrouble, lastOwn] = [0, 0]
  lines.forEach((line) => {
    const [role, trouble] = [roles[line.number - 1], troubles.get(line)!]
    if (line.number - lastOwn > NEAR_LINES) blockTrouble = 0
    if (role === CONTEXT) {
      if (blockTrouble > 0.4 && line.trouble > CALM) weights.set(line, trouble / 2)
      return
    }
    lastOwn = line.number
    blockTrouble = Math.max(blockTrouble * 0.995, trouble)
    const weight = trouble + blockTrouble / 2 + 0.03 + (0.05 * line.number) / lineCount + line.rarity / 50
    weights.set(line, role === RENUMBERED ? weight * 0.7 : weight)
  })
  for (const [line, heading] of headingsOf(lines))
    if (roles[line.number - 1] !== CONTEXT && !weights.has(heading))
      weights.set(heading, weights.get(line)! / 2)
  return weights
}

/** Neighbours stay together, and the block with the weightiest line comes first. */
function entriesOf(own: Own, mark: string, room: Room): string[] {
  const weights = weightsOf(own)
  const lines = [...weights.keys()]
  const isRoomy =
    lines.reduce((sum, { text }) => sum + Math.min(text.length, WIDTH.roomy) + 8, 0) < room.bytes
  const selection = new Selection(room, mark.length)
  const width = (weight: number): number =>
    isRoomy ? WIDTH.roomy : weight > 0.85 ? WIDTH.telling : WIDTH.other
  selection.fill(weights, {
    least: 0.5,
    share: 0.15,
    width: (weight) => Math.max(width(weight), WIDTH.telling),
  })
  selection.fill(weights, { least: 0, width })
  for (const line of lines) selection.add(line, width(0))

  const blocks: { weight: number; last: number; entries: string[] }[] = []
  for (const [line, entry] of selection.entries()) {
    if (line.number - (blocks.at(-1)?.last ?? -Infinity) > 2 * NEAR_LINES)
      blocks.push({ weight: 0, last: 0, entries: [] })
    const block = blocks.at(-1)!
    block.weight = Math.max(block.weight, weights.get(line)!)
    block.last = line.number
    block.entries.push(own.roles[line.number - 1] === CONTEXT ? ` ${entry.replace(':', '-')}` : mark + entry)
  }
  return blocks.sort((a, b) => b.weight - a.weight).flatMap(({ entries }) => entries)
}

function sectionOf(own: Own, whose: string, mark: string, room: Room): string[] {
  const { count } = own
  if (count === 0) return []
  const title = (shown: number): string =>
    `[only in the ${whose}: ${counted(count, 'line')}${shown < count ? `, ${shown} shown` : ''}]`
  const entries = entriesOf(own, mark, roomAfter(room, [title(count - 1)]))
  return [title(entries.filter((entry) => entry.startsWith(mark)).length), ...entries]
}

export async function compareLoosely(newer: Version, older: Version, request: Request): Promise<Comparison> {
  const { settings } = request
  const [newText, oldText] = await textsOf(newer, older, request)
  const [newLog, oldLog] = [await logOf(newText, settings.signal), await logOf(oldText, settings.signal)]
  const [added, lost] = [
    await ownLines(newLog, oldLog, true, settings.signal),
    await ownLines(oldLog, newLog, false, settings.signal),
  ]

  const shared = newLog.keys.filter((key) => key !== BLANK).length - added.count
  const isUnrelated = shared === 0 && added.count > 0 && lost.count > 0
  const room = isUnrelated
    ? { ...request.room, bytes: Math.min(request.room.bytes, UNRELATED_BYTES) }
    : request.room

  const first = sectionOf(added, 'newer', '+', shareOf(room, lost.count > 0 ? 1 - OLDER_SHARE : 1))
  const left = roomAfter(room, first)
  const second = sectionOf(
    lost,
    'older',
    '-',
    first.length > 0 ? { ...left, bytes: Math.min(left.bytes, room.bytes >> 2) } : left,
  )
  const { passedOver } = added
  const changes = added.count + lost.count
  return {
    view: changes > 0 ? 'text' : 'summary',
    changes,
    ...reasonOf(
      changes > 0
        ? '+N: is a line of the newer, -N: of the older, and N- is context that both have; ×N counts repeats.'
        : 'No line differs in what was compared.',
      'Times, durations, sizes, percentages, ids, long numbers, order and how often a line occurs were not compared.',
      isUnrelated &&
        'They have nothing in common, so they may not be runs of one job. Get an overview of each.',
      passedOver.count > 0 &&
        `Nor were the numbers that differ in ${counted(passedOver.count, 'routine line')}, from line ${passedOver.first}.`,
      ...cautionsOf(added.digest.cautions),
    ),
    ...(changes > 0 && { block: { type: 'text', text: fitted([...first, ...second], room) } }),
  }
}
