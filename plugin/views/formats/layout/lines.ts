// From words to phrases, and from phrases to lines.
import { markedText, type Span } from '../markdown.js'
import { inTypedOrder, RIGHT_TO_LEFT } from './direction.js'
import {
  extentOf,
  heightOf,
  type Line,
  overlap,
  type Phrase,
  type Placed,
  type Rule,
  runsOf,
  widthOf,
  type Word,
} from './shapes.js'
import { isBullet, isFigure, isListMark } from './wording.js'

// These are shares of the type's size.
const SAME_BASELINE = 0.06
const SAME_LINE = 0.35
const WORD_GAP = 0.15
const PHRASE_GAP = 0.8
const RUN_GAP = 0.65
/** Justified text stretches its spaces, but rarely further. */
const STRETCHED_SPACE = 1.4
const FIGURE_GAP = 0.4
const TYPEWRITER_WIDTH = 0.6

const MAX_SCRIPT_CHARACTERS = 24

const SPACE: Span = { text: ' ' }

/** Groups items by their baselines, from the top, and each group from the left. */
function rowsOf<T extends Placed>(items: T[], tolerance: number): T[][] {
  if (items.length === 1) return [items]
  return runsOf(
    items.toSorted((a, b) => a.baseline - b.baseline),
    (item, _, [first]) => item.baseline - first!.baseline <= tolerance * Math.min(item.size, first!.size),
  ).map((row) => row.sort((a, b) => a.left - b.left))
}

/** Whether one space was drawn between them. */
const followsSpace = (a: Word, b: Word): boolean => b.from === a.to + 1 || a.from === b.to + 1

/** The word of `row` on whose line `script` is raised or lowered. */
function hostOf(script: Word[], row: Word[]): Word | undefined {
  const [{ baseline, size }, extent] = [script[0]!, extentOf(script)]
  const host = row.find((word) => {
    const [gap, rise] = [-overlap(word, extent) / word.size, (word.baseline - baseline) / word.size]
    if (gap < -0.25 || gap > 0.6 || rise > 0.65 || rise < -0.4 || word.field) return false
    if (size < 0.9 * word.size) return size > 0.4 * word.size && (rise > 0.15 || rise < -0.07)
    return (
      size <= word.size &&
      !RIGHT_TO_LEFT.test(word.text) &&
      gap < 0.1 &&
      word.left < extent.left &&
      Math.abs(rise) > 0.2
    )
  })
  return row.some((word) => overlap(word, extent) > 0.25 * word.size) ? undefined : host
}

/** Marks the words that are raised or lowered, and moves them to their line. Says whether any two rows were close. */
function settleScripts(rows: Word[][]): boolean {
  let areClose = false
  const sizes = rows.map((row) => row.reduce((most, { size }) => Math.max(most, size), 0))
  const baselines = rows.map((row) => row[0]!.baseline)
  const isNear = (at: number, other: number): boolean =>
    Math.abs(baselines[other]! - baselines[at]!) < 0.65 * sizes[other]!
  rows.forEach((row, at) => {
    if (!isNear(at, at - 1) && !isNear(at, at + 1) && !isNear(at, at - 2) && !isNear(at, at + 2)) return
    areClose = true
    const near = [1, -1, 2, -2, 3, -3, 4, -4].map((step) => at + step).filter((other) => isNear(at, other))
    const isClose = (word: Word, last: Word): boolean =>
      word.left - last.right < 0.5 * word.size && Math.abs(word.size - last.size) < 0.1 * word.size
    for (const script of runsOf(row, isClose)) {
      if (script[0]!.field || script.reduce((sum, { text }) => sum + text.length, 0) > MAX_SCRIPT_CHARACTERS)
        continue
      for (const other of near) {
        const host = hostOf(script, rows[other]!)
        if (!host || ((host.raised || host.lowered) && host.size < 1.1 * script[0]!.size)) continue
        const look = script[0]!.baseline < host.baseline ? { raised: true } : { lowered: true }
        for (const word of script) Object.assign(word, look, { baseline: host.baseline })
        break
      }
    }
  })
  return areClose
}

function hasSpaceBetween(a: Word, b: Word): boolean {
  const gap = (b.left - a.right) / Math.max(a.size, b.size)
  if (a.field || b.field) return true
  if (a.from === b.to && RIGHT_TO_LEFT.test(a.text)) return gap > PHRASE_GAP
  if (gap < -0.6) return true
  // A note's number, which would run into its first word.
  if (a.raised && !b.raised && /^\p{L}{3}/u.test(b.text)) return true
  if (b.from === a.to) return gap > 2 * WORD_GAP
  // A slanted letter may reach over the space that follows it.
  return (
    gap > WORD_GAP || (b.from === a.to + 1 && gap > -2 * WORD_GAP && !RIGHT_TO_LEFT.test(a.text + b.text))
  )
}

/** A space has the marks that the words on both sides of it have. */
function spaceBetween(a: Word, b: Word): Span {
  if (!a.link && !a.struck && !a.raised && !a.lowered) return SPACE
  return {
    text: ' ',
    link: a.link === b.link ? a.link : undefined,
    struck: a.struck && b.struck,
    raised: a.raised && b.raised,
    lowered: a.lowered && b.lowered,
  }
}

function spansOf(words: Word[]): Span[] {
  const spans: Span[] = []
  words.forEach((word, at) => {
    if (at > 0 && hasSpaceBetween(words[at - 1]!, word)) spans.push(spaceBetween(words[at - 1]!, word))
    spans.push(word)
  })
  return spans
}

const plainText = (spans: Span[]): string => spans.reduce((all, { text }) => all + text, '')

export function phraseOf(words: Word[]): Phrase {
  let largest = words[0]!
  let { text } = largest
  for (let at = 1; at < words.length; at++) {
    const word = words[at]!
    if (word.size > largest.size) largest = word
    text += hasSpaceBetween(words[at - 1]!, word) ? ` ${word.text}` : word.text
  }
  const { left, right } = extentOf(words)
  return {
    left,
    right,
    baseline: largest.baseline,
    size: largest.size,
    words,
    text: RIGHT_TO_LEFT.test(text) ? plainText(inTypedOrder(spansOf(words))) : text,
  }
}

/** With the marks of links, and of raised, lowered and struck-out words. */
export function markedPhrase({ words, text }: Phrase): string {
  if (!words.some((word) => word.link || word.struck || word.raised || word.lowered)) return text
  return markedText(RIGHT_TO_LEFT.test(text) ? inTypedOrder(spansOf(words)) : spansOf(words))
}

function standTogether(a: Word, b: Word): boolean {
  const size = Math.max(a.size, b.size)
  const gap = (b.left - a.right) / size
  const isParted = b.beginsCell && !a.raised && !b.raised && !a.lowered && !b.lowered
  if (gap < (isParted ? WORD_GAP : FIGURE_GAP)) return true
  if ((isBullet(a.text) || a.field === 'box') && /^[^[]?\p{L}/u.test(b.text)) return gap < 3
  if (isParted && !a.field && !isListMark(a.text)) return false
  // In typewriter type, a space is as wide as any letter.
  const space = widthOf(a) / a.text.length / size
  if (isFigure(a.text) && isFigure(b.text)) return followsSpace(a, b) && gap < 1.05 * space
  if (a.run !== b.run) return gap < Math.max(RUN_GAP, Math.min(1.1 * space, PHRASE_GAP))
  const isTyped = [a, b].every(
    (word) => Math.abs(widthOf(word) / word.text.length / size - TYPEWRITER_WIDTH) < 0.01,
  )
  const mayStretch = followsSpace(a, b) && (!isTyped || /[.!?]$/.test(a.text))
  return gap < (mayStretch ? STRETCHED_SPACE : PHRASE_GAP)
}

/** Drops the rows of dots that lead the eye from a label to its value. */
function withoutLeaders(row: Word[]): Word[] {
  if (!row.some(({ text }) => text === '.' || text === '·' || text.includes('..') || text.includes('…')))
    return row
  const isDots = ({ text }: Word): boolean => /^[.…·]+$/.test(text)
  const isLeader = (dots: string): boolean => dots.replaceAll('…', '...').length > 3 && dots.length > 1
  const pieces = row.flatMap((word) => {
    if (word.text.length < 5) return word
    const step = widthOf(word) / word.text.length
    return [...word.text.matchAll(/[.…·]{5,}|(?:(?![.…·]{5}).)+/gs)].map(({ 0: text, index }) => ({
      ...word,
      text,
      left: word.left + index * step,
      right: word.left + (index + text.length) * step,
    }))
  })
  return runsOf(pieces, (word, last) => isDots(word) && isDots(last) && word.left - last.right < word.size)
    .filter((run) => !isDots(run[0]!) || !isLeader(plainText(run)))
    .flat()
}

/** Bold type and shadows are sometimes made by drawing a text twice. */
function isOverprint(word: Word, last?: Word): boolean {
  return word.text === last?.text && word.left - last.left < Math.min(0.1 * word.size, 0.3 * widthOf(word))
}

/** A phrase ends at a wide gap, and at a rule that runs `down` between two words. */
export function phrasesOf(words: Word[], down: Rule[]): Phrase[] {
  const rows = rowsOf(words, SAME_BASELINE)
  return (settleScripts(rows) ? rowsOf(words, SAME_LINE) : rows).flatMap((row) => {
    const y = heightOf(row[0]!)
    const walls = down.filter(({ from, to }) => from < y && y < to)
    const isWalled = (a: Word, b: Word): boolean =>
      walls.length > 0 &&
      b.left - a.right > 0.1 * b.size &&
      walls.some(({ at }) => at > a.right - 1 && at < b.left + 1)
    return runsOf(
      withoutLeaders(row.filter((word, at) => !isOverprint(word, row[at - 1]))),
      (word, last) => standTogether(last, word) && !isWalled(last, word),
    ).map(phraseOf)
  })
}

export function linesOf(phrases: Phrase[]): Line[] {
  return rowsOf(phrases, SAME_LINE).map((row) => ({
    baseline: row[0]!.baseline,
    size: row.reduce((most, { size }) => Math.max(most, size), 0),
    phrases: row,
  }))
}

/** `flatMap` takes several times as long. */
export function phrasesIn(lines: Line[]): Phrase[] {
  const all: Phrase[] = []
  for (const { phrases } of lines) for (const phrase of phrases) all.push(phrase)
  return all
}

export const joined = (phrases: Phrase[]): Phrase => phraseOf(phrases.flatMap(({ words }) => words))
