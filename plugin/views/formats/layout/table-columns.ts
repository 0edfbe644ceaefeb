// The columns of a table, from how its phrases line up.
import { phraseOf, phrasesIn } from './lines.js'
import {
  count,
  type Extent,
  extentOf,
  type Line,
  overlap,
  type Phrase,
  runsOf,
  widthOf,
  type Word,
} from './shapes.js'
import { isFigure } from './wording.js'

/** A table is looked at in this many upright strips. */
const STRIPS = 600

/** The stretches that more lines fill than leave open between two of their phrases. */
function filledStretches(lines: Line[]): Extent[] {
  const whole = extentOf(phrasesIn(lines))
  const step = widthOf(whole) / STRIPS || 1
  // Each strip has the change from the one before it.
  const votes = new Int32Array(STRIPS + 1)
  const vote = (from: number, to: number, weight: number): void => {
    votes[Math.round((from - whole.left) / step)]! += weight
    votes[Math.round((to - whole.left) / step)]! -= weight
  }
  for (const { phrases } of lines.filter((line) => line.phrases.length > 1)) {
    phrases.forEach((phrase, at) => {
      vote(phrase.left, phrase.right, 1)
      if (at > 0 && phrases[at - 1]!.right < phrase.left) vote(phrases[at - 1]!.right, phrase.left, -1)
    })
  }
  const stretches: Extent[] = []
  for (let strip = 0, sum = 0; strip <= STRIPS; strip++) {
    const [before, x] = [sum, whole.left + strip * step]
    sum += votes[strip]!
    if (sum > 0 && before <= 0) stretches.push({ left: x, right: x })
    if (sum > 0) stretches.at(-1)!.right = x + step
  }
  return stretches
}

const touches = (phrase: Phrase, column: Extent): boolean =>
  overlap(phrase, column) > Math.min(0.15 * phrase.size, 0.5 * widthOf(column), 0.5 * widthOf(phrase))

/** The first and the last of the columns over which a phrase stands. */
export function spanOf(phrase: Phrase, columns: Extent[]): [first: number, last: number] {
  const first = columns.findIndex((column) => touches(phrase, column))
  if (first >= 0) return [first, columns.findLastIndex((column) => touches(phrase, column))]
  const overlaps = columns.map((column) => overlap(phrase, column))
  const nearest = overlaps.indexOf(Math.max(...overlaps))
  return [nearest, nearest]
}

/** Whether two neighbours are one column, as a heading and the figures that are set to its right are. */
function areOne(left: Extent, right: Extent, lines: Line[]): boolean {
  const linesIn = (column: Extent, other: Extent): Line[] =>
    lines.filter(({ phrases }) =>
      phrases.some((phrase) => touches(phrase, column) && !touches(phrase, other)),
    )
  const [a, b] = [linesIn(left, right), linesIn(right, left)]
  if (count(a, (line) => b.includes(line)) > 0) return false
  const [few, many] = a.length < b.length ? [a, b] : [b, a]
  const isHeading = few.length <= 3 && few.every(({ baseline }) => baseline < many[0]!.baseline)
  return isHeading || right.left - left.right < lines[0]!.size
}

/** Parts the cells that stand so close that they were taken for one phrase. */
function partedAt(columns: Extent[], phrase: Phrase): Phrase[] {
  const { words, size } = phrase
  if (words.length < 2) return [phrase]
  const gaps = words.slice(1).map(({ left }, at) => left - words[at]!.right)
  const space = Math.min(...gaps.filter((gap) => gap > 0.1 * size))
  const isBorder = (word: Word, last: Word): boolean => {
    const gap = word.left - last.right
    const at = columns.findIndex((column) => column.right > word.left + 0.2 * size)
    if (at < 1 || gap < 0.1 * size || last.right > columns[at]!.left + 0.2 * size) return false
    if (phrase.left > columns[at - 1]!.right || word.right < columns[at]!.left) return false
    const isFlush =
      Math.abs(word.left - columns[at]!.left) < 0.05 * size ||
      Math.abs(last.right - columns[at - 1]!.right) < 0.05 * size
    const isOpen =
      word.left > columns[at]!.left - 0.2 * size && last.right < columns[at - 1]!.right + 0.2 * size
    return (
      (isFigure(word.text) && isFigure(last.text)) ||
      isOpen ||
      (isFlush && word.run !== last.run && gap > 1.05 * space) ||
      gap > 1.3 * space
    )
  }
  const parts = runsOf(words, (word, last) => !isBorder(word, last))
  return parts.length > 1 ? parts.map(phraseOf) : [phrase]
}

export function withCellsParted(lines: Line[], columns: Extent[]): Line[] {
  return lines.map((line) =>
    line.phrases.length > 1
      ? { ...line, phrases: line.phrases.flatMap((phrase) => partedAt(columns, phrase)) }
      : line,
  )
}

export function columnsOf(lines: Line[]): Extent[] {
  const columns = filledStretches(lines)
  const alone = (line: Line): boolean => line.phrases.length === 1
  const narrowestFirst = (some: Line[]): Phrase[] => phrasesIn(some).sort((a, b) => widthOf(a) - widthOf(b))
  for (const phrase of [
    ...narrowestFirst(lines.filter((line) => !alone(line))),
    ...narrowestFirst(lines.filter(alone)),
  ]) {
    const under = columns.filter((column) => overlap(phrase, column) > 0)
    if (under.length === 0) columns.push(extentOf([phrase]))
    if (under.length === 1) Object.assign(under[0]!, extentOf([phrase, under[0]!]))
  }
  return runsOf(
    columns.sort((a, b) => a.left - b.left),
    (column, _, run) => areOne(extentOf(run), column, lines),
  ).map(extentOf)
}
