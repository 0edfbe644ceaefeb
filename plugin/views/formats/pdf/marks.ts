// Gives a page's words the links and strokes that lie over them, and puts a form's values beside their labels.
import { type Box, heightOf, holds, overlap, type Rule, widthOf, type Word } from '../layout/shapes.js'
import type { Annotations, Comment } from './annotations.js'

/** Where a mark can end within a word: beside punctuation, or anywhere in a script without spaces. */
const PIECES = /[\p{sc=Han}\p{sc=Hiragana}\p{sc=Katakana}]|[\p{L}\p{M}\p{N}]+|./gsu
const MAX_QUOTED_CHARACTERS = 200
const MAX_NEAR_CHARACTERS = 60

const isLevel = (box: Box, word: Word): boolean => heightOf(word) >= box.top && heightOf(word) <= box.bottom

/** The word in pieces, if `box` covers only some of it. Their widths are estimates. */
function cutAt(box: Box, word: Word): Word[] {
  const covered = overlap(box, word)
  if (covered < 0.2 * word.size || covered > widthOf(word) - 0.2 * word.size || word.field) return [word]
  const weightOf = (text: string): number => text.length - 0.5 * (text.match(/[.,:;!()'’]/g)?.length ?? 0)
  const placeOf = (index: number): number =>
    word.left + (widthOf(word) * weightOf(word.text.slice(0, index))) / weightOf(word.text)
  return [...word.text.matchAll(PIECES)].map(({ 0: text, index }) => ({
    ...word,
    text,
    left: placeOf(index),
    right: placeOf(index + text.length),
    from: word.from + index,
    to: word.from + index + text.length,
  }))
}

function mark(words: Word[], box: Box, look: Partial<Word>): void {
  for (let at = words.length - 1; at >= 0; at--) {
    if (!isLevel(box, words[at]!) || overlap(box, words[at]!) <= 0) continue
    const [first, ...others] = cutAt(box, words[at]!).map((piece) =>
      holds(box, piece) ? { ...piece, ...look } : piece,
    )
    words[at] = first!
    for (const piece of others) words.push(piece)
  }
}

/** What a rule strikes out: it runs through the middle of words, and ends with them, as a table's or a chart's would not. */
function struckBy({ at, from, to, isEdge }: Rule, words: Word[]): Box | undefined {
  if (isEdge) return undefined
  const stroke = { left: from, right: to }
  const crossed = words.filter(
    (word) =>
      word.baseline - at > 0.15 * word.size &&
      word.baseline - at < 0.5 * word.size &&
      overlap(stroke, word) > 0.1 * word.size &&
      !word.field,
  )
  if (crossed.length === 0) return undefined
  const { size } = crossed[0]!
  const covered = crossed.reduce((sum, word) => sum + overlap(stroke, word), 0)
  const endsAtWord = (x: number): boolean =>
    crossed.some(({ left, right }) => x > left - size && x < right + size)
  const strikes = covered > 0.5 * (to - from) && covered > 0.4 * size && endsAtWord(from) && endsAtWord(to)
  return strikes ? { ...stroke, top: at - 0.3 * size, bottom: at + 0.3 * size } : undefined
}

/** A field's box is seldom exactly level with its label. */
function besideLabel(field: Word & Box, words: Word[]): Word {
  const level = words.filter((word) => isLevel(field, word) && overlap(word, field) < field.size)
  const away = (word: Word): number => 10 * Math.abs(word.baseline - field.baseline) - overlap(word, field)
  const [label] = level.sort((a, b) => away(a) - away(b))
  return label ? { ...field, baseline: label.baseline, size: label.size } : field
}

/** Also gives the rules that are left when those that strike words out are taken away. */
export function withMarks(
  given: Word[],
  across: Rule[],
  { links, struck, words: fields }: Annotations,
): [Word[], Rule[]] {
  const words = [...given]
  const rules: Rule[] = []
  for (const rule of across) {
    const box = struckBy(rule, words)
    if (box) mark(words, box, { struck: true })
    else rules.push(rule)
  }
  for (const box of struck) mark(words, box, { struck: true })
  for (const { box, address } of links) mark(words, box, { link: address })
  return [[...words, ...fields.map((field) => besideLabel(field, given))], rules]
}

function quoted(words: Word[], most: number): string {
  const text = words
    .map((word, at) => (at > 0 && word.from !== words[at - 1]!.to ? ' ' : '') + word.text)
    .join('')
  return text.length > most ? `"${text.slice(0, most)}…"` : `"${text}"`
}

/** One line, which names the words that the comment marks or stands nearest to. */
export function commentLine({ kind, author, text, boxes, marksWords }: Comment, words: Word[]): string {
  const marked = marksWords ? words.filter((word) => boxes.some((box) => holds(box, word))) : []
  const box = boxes[0]!
  const away = (word: Word): number =>
    4 * Math.abs(heightOf(word) - (box.top + box.bottom) / 2) + Math.max(-overlap(box, word), 0)
  const nearest = words.reduce<Word | undefined>(
    (best, word) => (best && away(best) <= away(word) ? best : word),
    undefined,
  )
  const line = words.filter(
    (word) =>
      nearest &&
      Math.abs(word.baseline - nearest.baseline) < 0.3 * word.size &&
      Math.abs(word.from - nearest.from) < MAX_NEAR_CHARACTERS,
  )
  const place =
    marked.length > 0
      ? ` on ${quoted(marked, MAX_QUOTED_CHARACTERS)}`
      : nearest
        ? ` near ${quoted(line, 2 * MAX_NEAR_CHARACTERS)}`
        : ''
  return `[${kind}${author && ` by ${author}`}${place}${text && `: ${text}`}]`
}
