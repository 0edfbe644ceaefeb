// Formulas. A stacked fraction is put on one line, since its parts would pass for other numbers.
import { joined, markedPhrase, phrasesOf } from '../layout/lines.js'
import {
  extentOf,
  heightOf,
  middleOf,
  overlap,
  type Rule,
  type Rules,
  widthOf,
  type Word,
} from '../layout/shapes.js'
import { isFigure } from '../layout/wording.js'

/** In points. */
const MAX_BAR = 350
/** More short rules than these are a drawing. */
const MAX_BARS = 1000
/** Roots, sums, products and integrals, the pieces of tall brackets, and the letters of fonts for mathematics. */
const SIGNS = /[∏∑√-∜∫-∳\u239b-\u23b7\u{1d400}-\u{1d7ff}]/u

export const hasFormulaSigns = (text: string): boolean => SIGNS.test(text)

function termOf(words: Word[]): string {
  const text = markedPhrase(
    joined(
      phrasesOf(
        words.map((word) => ({ ...word })),
        [],
      ).sort((a, b) => a.left - b.left),
    ),
  )
  return /^([\d.,]+|\p{L}+)$/u.test(text) ? text : `(${text})`
}

/** The words above and below a rule, if they stand as a fraction's do: centred on it, and one of them as wide. */
function partsAround({ at, from, to }: Rule, words: Word[]): [Word[], Word[]] | undefined {
  const bar = { left: from, right: to }
  const near = words.filter(
    (word) => Math.abs(heightOf(word) - at) < 1.25 * word.size && overlap(bar, word) > 1,
  )
  const parts = [near.filter((word) => heightOf(word) < at), near.filter((word) => heightOf(word) >= at)]
  if (parts.some(({ length }) => length === 0)) return undefined
  const { size } = near[0]!
  const extents = parts.map(extentOf)
  const isFraction =
    extents.every((extent) => Math.abs(middleOf(extent) - middleOf(bar)) < 0.25 * size) &&
    Math.abs(widthOf(bar) - Math.max(...extents.map(widthOf))) < 0.8 * size
  return isFraction ? [parts[0]!, parts[1]!] : undefined
}

/** The words with each fraction as one, such as `3/4` or `(a + 1)/2`, and the rules without their bars. */
export function withFractions(given: Word[], { across, down }: Rules): [Word[], Rules] {
  const bars = across.filter(({ from, to, isEdge }) => !isEdge && to - from < MAX_BAR)
  const taken = new Set<Rule>()
  let words = given
  // The shortest first, since a fraction may stand in another.
  for (const bar of bars.length > MAX_BARS ? [] : bars.sort((a, b) => a.to - a.from - (b.to - b.from))) {
    const { at, from: left, to: right } = bar
    if (
      down.some((rule) => rule.at > left - 2 && rule.at < right + 2 && rule.from < at + 2 && rule.to > at - 2)
    )
      continue
    const parts = partsAround(bar, words)
    if (!parts) continue
    const own = new Set(parts.flat())
    const others = words.filter((word) => !own.has(word))
    const beside = others.find(
      (word) =>
        Math.abs(heightOf(word) - at) < 0.25 * word.size && overlap({ left, right }, word) > -word.size,
    )
    const { baseline, size } = parts[0][0]!
    const text = parts.map(termOf).join('/')
    // By itself, it could also be an underlined word, or the line above a column's total.
    const isInRowOrColumn = (word: Word): boolean =>
      overlap({ left, right }, word) > 0
        ? Math.abs(word.baseline - baseline) < 1.6 * size && isFigure(word.text)
        : Math.abs(word.baseline - baseline) < 0.1 * size && /\p{L}/u.test(word.text)
    if (!beside && (others.some(isInRowOrColumn) || /\p{L}{3}/u.test(text))) continue
    const line = beside ?? { baseline: at + 0.3 * size, size }
    words = [
      ...others,
      { text, field: 'value', left, right, baseline: line.baseline, size: line.size, from: NaN, to: NaN },
    ]
    taken.add(bar)
  }
  return [words, { across: across.filter((rule) => !taken.has(rule)), down }]
}
