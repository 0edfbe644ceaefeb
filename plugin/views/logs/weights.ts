// How much each line of a log tells a reader who wants to know what went wrong.
import type { Digest, LogLine } from './digest.js'
import { COMPLAINS, FAILS, isFrame } from './trouble.js'

/** What a line of trouble lends to the lines around it, and how much of that is left with each further line. */
const LENT = { after: 0.7, before: 0.55 }
const FADING = { after: 0.88, before: 0.8 }
/** A shape with this many lines is a part of the log's routine, unless they are close together. */
const ROUTINE_COUNT = 20
/** The end of a log is judged in lines too, since a long log's failure is no longer than a short one's. */
const END_LINES = 150

export type Weights = Map<LogLine, number>

function isRoutine({ shape }: LogLine, lineCount: number): boolean {
  return shape.count >= ROUTINE_COUNT && shape.last - shape.first > lineCount / 2
}

/** A run's failure comes late, though the clean-up after it may be long. */
function ownWeights({ lines, lineCount }: Digest): number[] {
  const failures = lines.filter((line) => line.trouble === FAILS && !isRoutine(line, lineCount))
  const verdict = failures.at(-1)?.number ?? lineCount
  return lines.map((line) => {
    const nearness = line.number > verdict ? 0 : Math.exp((line.number - verdict) / END_LINES)
    const place = 0.6 + (0.2 * line.number) / lineCount + 0.3 * nearness
    return line.trouble * place * (isRoutine(line, lineCount) ? 0.4 : 1) * (isFrame(line.text) ? 0.3 : 1)
  })
}

/** What each line borrows from the lines of trouble on one side of it. */
function borrowed(lines: LogLine[], own: number[], side: 'after' | 'before'): number[] {
  const weights = new Array<number>(lines.length)
  let [lent, from] = [0, 0]
  for (let step = 0; step < lines.length; step++) {
    const at = side === 'after' ? step : lines.length - 1 - step
    const { number, trouble, text } = lines[at]!
    // Blank lines and repeats put less distance between two lines than others do.
    lent *= FADING[side] ** (Math.sqrt(Math.abs(number - from)) * (text === '' ? 0.3 : 1))
    from = number
    weights[at] = lent
    if (trouble >= COMPLAINS) lent = Math.max(lent, own[at]! * LENT[side])
  }
  return weights
}

export function troubleWeights(digest: Digest): Weights {
  const { lines } = digest
  const own = ownWeights(digest)
  const [after, before] = [borrowed(lines, own, 'after'), borrowed(lines, own, 'before')]
  return new Map(
    lines.map((line, at) => {
      const lent = Math.max(after[at]!, before[at]!) * (isFrame(line.text) ? 0.7 : 1)
      return [line, Math.max(own[at]!, lent) + Math.min(own[at]!, lent) / 4]
    }),
  )
}

/** Rare lines count for more when a trouble that then repeats begins soon after them. */
export function rarityWeights({ lines, lineCount }: Digest): Weights {
  const weights: Weights = new Map()
  let suspicion = 0
  for (const line of lines.toReversed()) {
    const { number, shape, trouble, rarity } = line
    if (number !== shape.first) continue
    if (shape.count >= ROUTINE_COUNT) {
      if (trouble > 0 && number > lineCount / 50) suspicion = Math.max(suspicion, 0.5 + trouble / 2)
    } else if (!isFrame(line.text)) {
      const weight = Math.max(rarity, 0.1) / Math.sqrt(shape.count)
      weights.set(line, weight * (1 + 2 * suspicion))
      suspicion *= 1 - weight / 4
    }
  }
  return weights
}
