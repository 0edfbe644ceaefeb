// Right-to-left text. A page has its letters as they are seen, and a text has them as they were typed.
import type { Span } from '../markdown.js'
import { runsOf } from './shapes.js'

export const RIGHT_TO_LEFT = /[\u0590-\u065f\u066e-\u06ef\u06fa-\u08ff\ufb1d-\ufdff\ufe70-\ufefc]/
const MIRRORED: Record<string, string> = { '(': ')', ')': '(', '[': ']', ']': '[', '{': '}', '}': '{' }

type Kind = 'right' | 'left' | 'digit' | 'neutral'

function kindOf({ text }: Span): Kind {
  if (RIGHT_TO_LEFT.test(text)) return 'right'
  if (/\p{L}/u.test(text)) return 'left'
  return /\p{N}/u.test(text) ? 'digit' : 'neutral'
}

/** Whether more of the letters are of a script that runs from right to left. */
export function runsRightToLeft(spans: Span[]): boolean {
  let lead = 0
  for (const { text } of spans) {
    if (RIGHT_TO_LEFT.test(text)) lead += text.length
    else if (/\p{L}/u.test(text)) lead -= text.length
  }
  return lead > 0
}

/** Counts as digits the signs that are part of a number, as in `1,200.50` and `15%`. */
function kindsOf(spans: Span[]): Kind[] {
  const kinds = spans.map(kindOf)
  return kinds.map((kind, at) => {
    const digits = Number(kinds[at - 1] === 'digit') + Number(kinds[at + 1] === 'digit')
    const { text } = spans[at]!
    const isPart = (digits === 2 && /^[-.,:/٫٬]$/.test(text)) || (digits > 0 && /^[%\p{Sc}]$/u.test(text))
    return isPart ? 'digit' : kind
  })
}

/** For each item, the nearest letter's kind before it. */
function lettersBefore(kinds: Kind[]): (Kind | undefined)[] {
  let letter: Kind | undefined
  return kinds.map((kind) => (kind === 'left' || kind === 'right' ? (letter = kind) : letter))
}

/** Makers differ in which of a pair of brackets they name for a mirrored one, so the first must open. */
function withBracketsRighted(spans: Span[]): Span[] {
  const brackets = spans.filter(({ text }) => Object.hasOwn(MIRRORED, text))
  if (brackets.length < 2 || !')]}'.includes(brackets[0]!.text) || !'([{'.includes(brackets.at(-1)!.text))
    return spans
  return spans.map((span) => (brackets.includes(span) ? { ...span, text: MIRRORED[span.text]! } : span))
}

/** Takes the glyphs and spaces of a line from left to right. */
export function inTypedOrder(spans: Span[]): Span[] {
  const kinds = kindsOf(spans)
  const [onLeft, onRight] = [lettersBefore(kinds), lettersBefore(kinds.toReversed()).reverse()]
  const isMainlyRight = runsRightToLeft(spans) || (onRight[0] === 'right' && onLeft.at(-1) === 'right')
  const goesRight = (at: number): boolean => {
    if (!isMainlyRight) return onLeft[at] === 'right' && onRight[at] === 'right'
    if (onLeft[at] === 'left' && onRight[at] === 'left') return false
    // A number that follows a Latin word, as in "Windows 11", is read with it.
    return !(onLeft[at] === 'left' && (kinds[at] === 'digit' || kinds[at + 1] === 'digit'))
  }
  const stretches = runsOf([...spans.keys()], (at, last) => goesRight(at) === goesRight(last)).map(
    (places) =>
      goesRight(places[0]!)
        ? runsOf(places, (at, last) => kinds[at] === 'digit' && kinds[last] === 'digit')
            .reverse()
            .flat()
        : places,
  )
  return withBracketsRighted((isMainlyRight ? stretches.reverse() : stretches).flat().map((at) => spans[at]!))
}
