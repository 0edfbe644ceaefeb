// What the words of a phrase tell about its part on the page.
import type { Phrase } from './shapes.js'

const BULLET = /^[•‣∙·♦§\u25a0-\u25ff\u2700-\u27bf\u2b00-\u2bff\u{1f780}-\u{1f8ff}\p{Co}\ufffd]$/u
const LIST_MARK = /^([-–—*†‡¶o]|\(?(\d{1,3}|\p{L}|[ivx]{1,5})[.)]|\[\d{1,3}\]|\d{1,2}(\.\d{1,2})+\.)$/u
const FIGURE = /^[^\p{L}]*\d[^\p{L}]*\p{L}{0,2}$/u
const NO_VALUE = /^([-–—−.…:*†‡#]+|n\.?\/?a\.?|\(\p{Lu}{1,2}\))$/iu
const UNFINISHED =
  /\p{L}[-,/]$| (&|and|or|of|the|for|in|to|with|by|from|und|oder|der|für|von|mit|zur|zum|et|de|des|du|la|les|pour|di|del|y|van)$/u
const UNSPACED_SCRIPT = /[\u0e00-\u0e7f\u3040-\u30ff\u3400-\u9fff]/g

export const isBullet = (text: string): boolean => BULLET.test(text)
/** Such as `•`, `3.` or `(b)`. */
export const isListMark = (text: string): boolean => isBullet(text) || LIST_MARK.test(text)
/** A number, a date or a range, or a sign that stands for a missing one. */
export const isFigure = (text: string): boolean => FIGURE.test(text) || NO_VALUE.test(text)
export const beginsSmall = (text: string): boolean => /^\p{Ll}/u.test(text)
export const beginsCapital = (text: string): boolean => /^\p{Lu}/u.test(text)

export const isUnfinished = (text: string): boolean => UNFINISHED.test(text)

/** In scripts without spaces, two characters count as a word. */
export function wordCount({ text }: Phrase): number {
  let words = 1
  for (let at = text.indexOf(' '); at >= 0; at = text.indexOf(' ', at + 1)) words++
  return words + (text.match(UNSPACED_SCRIPT)?.length ?? 0) / 2
}

/** Whether `above` must have been broken where it ends, since the first word of `below` would have passed `limit`. */
export function isFull(above: Phrase, below: Phrase, limit: number): boolean {
  const word = below.words[0]
  return word !== undefined && above.right - above.left + word.right - word.left + 0.3 * above.size > limit
}
