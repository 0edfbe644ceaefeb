// The overview of a log, or of any text that has no structure.
import { counted } from '../../../utilities/counted.js'
import { cautionsOf } from '../../advice.js'
import { type Digest, digestOf, type LogLine } from '../../logs/digest.js'
import { Selection, shortened } from '../../logs/selection.js'
import { endsARun } from '../../logs/trouble.js'
import { rarityWeights, troubleWeights } from '../../logs/weights.js'
import { type Draft, roomAfter } from '../../brief.js'
import type { Room } from '../../text/excerpt.js'
import type { Text } from '../../tree.js'

const [FIRST_LINES, LAST_LINES, COMMON_SHAPES] = [1, 3, 4]
const [SHORT, WIDE] = [160, 420]

function commonest({ lines, lineCount }: Digest, room: Room): string[] {
  const entries = lines
    .filter(({ number, shape, text }) => number === shape.first && /\p{L}/u.test(text))
    .filter(({ shape }) => shape.count >= Math.max(10, lineCount / 200))
    .sort((a, b) => b.shape.count - a.shape.count)
    .slice(0, Math.min(COMMON_SHAPES, Math.floor(room.bytes / 1300), Math.floor(room.lines / 8)))
    .map(({ number, shape, text }) => `${number}:${shortened(text, 90)} [×${shape.count}]`)
  return entries.length > 0 ? ['[commonest lines]', ...entries] : []
}

function tellingLines(digest: Digest, room: Room): string[] {
  const selection = new Selection(room)
  const written = digest.lines.filter(({ text }) => text.trim() !== '')
  const endWidth = Math.max(SHORT, Math.floor(room.bytes / 2 / written.length))
  const add = (lines: LogLine[], share: number): unknown =>
    lines.map((line) => selection.add(line, endWidth, share))
  const [trouble, rarity] = [troubleWeights(digest), rarityWeights(digest)]
  const width = (weight: number): number => (weight > 0.45 ? WIDE : SHORT + 40)
  // In a build's log most lines are one of a kind, so that being rare says little.
  const rareCount = [...rarity.values()].filter((weight) => weight > 0.25).length
  const isBuild =
    rareCount > 15 + digest.lineCount / 100 ||
    digest.lines.some(({ trouble, text }) => trouble > 0 && endsARun(text))

  selection.fill(trouble, { least: 0.45, share: 0.25, width })
  add(written.slice(-LAST_LINES).reverse(), 0.5)
  add(written.slice(0, FIRST_LINES), 0.5)
  selection.fill(
    rarity,
    isBuild ? { least: 0.9, share: 0.35, width: () => SHORT } : { least: 0.1, share: 0.65, width },
  )
  selection.fill(trouble, { least: 0.1, share: 0.97, width })
  selection.fill(rarity, { least: 0.2, share: isBuild && rareCount > 100 ? 0.6 : 1, width })
  selection.fill(trouble, { least: 0.06, width })
  return selection.entries().map(([, entry]) => entry)
}

export async function logOverview(text: Text, room: Room, signal: AbortSignal): Promise<Draft> {
  const digest = await digestOf(text, signal)
  const times = digest.times ? `, timed ${digest.times.join(' to ')}` : ''
  const title = `[${counted(digest.lineCount, 'line')}${times}]`
  const common = commonest(digest, room)
  return {
    lines: [title, ...tellingLines(digest, roomAfter(room, [title, ...common])), ...common],
    advice:
      'These are the failures, rare lines and ends of the text; ×N counts the lines that differ only in numbers or names. ' +
      'Read around one with lines: "N-M", or search_attachment.',
    notes: [
      digest.isCrowded && 'It has too many kinds of line to count all, so the counts are rough.',
      ...cautionsOf(digest.cautions),
    ],
  }
}
