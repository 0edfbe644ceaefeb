// How much each line of a log tells a reader who wants to know what went wrong.
import type { Digest, LogLine } from './digest.js'
import { beginsAStep, COMPLAINS, endsARun, FAILS, isCommand, isFrame, kindOf } from './trouble.js'

/** What a line of trouble lends to the lines around it, and how much of that is left with each further line. */
const LENT = { after: 0.7, before: 0.55 }
const FADING = { after: 0.88, before: 0.8 }
/** A shape with this many lines is a part of the log's routine, if it begins early and goes on. */
const ROUTINE_COUNT = 20
/** The end of a log is judged in lines too, since a long log's failure is no longer than a short one's. */
const END_LINES = 150
/** What a failure counts for in a step that passed all the same. */
const IN_A_PASSED_STEP = 0.4
/** A heading further above a failure than this is not taken for its own. */
const HEADING_LINES = 40

export type Weights = Map<LogLine, number>

function isRoutine({ shape }: LogLine, lineCount: number): boolean {
  return shape.count >= ROUTINE_COUNT && shape.first < lineCount / 10 && shape.last > lineCount / 2
}

/** A failure counts for more late in the log, and shortly before a line that ends a run; for less in a step that passed. */
function placeWeights({ lines, lineCount }: Digest): number[] {
  const failures = lines.filter((line) => line.trouble >= COMPLAINS && !isRoutine(line, lineCount))
  const ends = new Set(failures.filter(({ text }) => endsARun(text)))
  const last = failures.findLast(({ trouble }) => trouble === FAILS)
  if (ends.size === 0 && last) ends.add(last)
  const weights = new Array<number>(lines.length)
  let end = ends.size === 0 ? lineCount : undefined
  let hasPassed = false
  for (let at = lines.length - 1; at >= 0; at--) {
    const { number, text } = lines[at]!
    if (ends.has(lines[at]!)) [end, hasPassed] = [number, false]
    // What follows the last such line is most often the clean-up.
    weights[at] =
      end === undefined ? 0.55 : 0.6 + (0.15 * number) / end + 0.35 * Math.exp((number - end) / END_LINES)
    if (hasPassed) weights[at] = IN_A_PASSED_STEP
    hasPassed ||= end !== undefined && beginsAStep(text)
  }
  return weights
}

/** In a list of like failures the first counts most, since the others often follow from it. */
function ownWeights(digest: Digest): number[] {
  const places = placeWeights(digest)
  const kinds = new Map<string, number[]>()
  const weights = digest.lines.map((line, at) => {
    if (line.trouble === 0) return 0
    const kind = `${line.trouble} ${kindOf(line.text)}`
    if (!kinds.get(kind)?.push(at)) kinds.set(kind, [at])
    return (
      line.trouble *
      places[at]! *
      (isRoutine(line, digest.lineCount) ? 0.5 : 1) *
      (isFrame(line.text) ? 0.3 : 1)
    )
  })
  for (const [first, ...others] of kinds.values()) {
    const best = others.reduce((best, at) => Math.max(best, weights[at]!), 0)
    weights[first!] = Math.max(weights[first!]!, best * 0.95)
    others.forEach((at, rank) => (weights[at]! *= 0.45 + 0.45 * 0.92 ** rank))
  }
  return weights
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
    if (side === 'after' && trouble > 0 && endsARun(text)) lent /= 2
    else if (trouble >= COMPLAINS) lent = Math.max(lent, own[at]! * LENT[side])
  }
  return weights
}

/** For each indented failure, the line that it is listed under, as a linter lists faults under their file. */
export function headingsOf(lines: LogLine[]): Map<LogLine, LogLine> {
  const headings = new Map<LogLine, LogLine>()
  let heading: LogLine | undefined
  for (const line of lines) {
    if (line.text === '') heading = undefined
    else if (/^\S/.test(line.text)) heading = line
    else if (heading && line.trouble === FAILS && line.number - heading.number <= HEADING_LINES)
      headings.set(line, heading)
  }
  return headings
}

export function troubleWeights(digest: Digest): Weights {
  const { lines, lineCount } = digest
  const own = ownWeights(digest)
  const [after, before] = [borrowed(lines, own, 'after'), borrowed(lines, own, 'before')]
  const weights: Weights = new Map(
    lines.map((line, at) => {
      const lent =
        Math.max(after[at]!, before[at]!) * (isRoutine(line, lineCount) ? 0.3 : isFrame(line.text) ? 0.7 : 1)
      return [line, Math.max(own[at]!, lent) + Math.min(own[at]!, lent) / 8]
    }),
  )
  for (const [line, heading] of headingsOf(lines))
    weights.set(heading, Math.max(weights.get(heading)!, weights.get(line)! * 0.7))
  // The command that failed may stand far above its failure.
  let command: LogLine | undefined
  lines.forEach((line, at) => {
    if (isCommand(line.text)) command = line
    else if (command && own[at]! > 0 && endsARun(line.text))
      weights.set(command, Math.max(weights.get(command)!, own[at]! * 0.6))
  })
  return weights
}

/** Rare lines count for more when a trouble that then repeats begins soon after them. */
export function rarityWeights({ lines, lineCount }: Digest): Weights {
  const weights: Weights = new Map()
  const seldom = lines.filter(({ number, shape }) => number === shape.first && shape.count < ROUTINE_COUNT)
  // Where few shapes are rare, one is news even if its words are not.
  const least = Math.min(0.5, 0.1 + 10 / seldom.length)
  let suspicion = 0
  for (const line of lines.toReversed()) {
    const { number, shape, trouble, rarity } = line
    if (number !== shape.first) continue
    if (shape.count >= ROUTINE_COUNT) {
      if (trouble > 0 && number > lineCount / 50) suspicion = Math.max(suspicion, 0.5 + trouble / 2)
    } else if (!isFrame(line.text)) {
      const weight = Math.max(rarity, least) / Math.sqrt(shape.count)
      weights.set(line, weight * (1 + 2 * suspicion))
      suspicion *= 1 - weight / 4
    }
  }
  return weights
}
