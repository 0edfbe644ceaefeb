// The text of a page, from the places of its words and rules: in reading order, with its tables as Markdown.
import { markdownTable, withoutHeadings } from '../markdown.js'
import { RIGHT_TO_LEFT, runsRightToLeft } from './direction.js'
import { mergedRules } from './grids.js'
import { Hyphens } from './hyphens.js'
import { joined, linesOf, markedPhrase, phrasesOf } from './lines.js'
import { withOpenTables } from './open-tables.js'
import { inReadingOrder } from './reading-order.js'
import { ruledTables } from './ruled-tables.js'
import { type Line, type Phrase, type Rules, runsOf, type Word } from './shapes.js'
import type { Row } from './table-rows.js'

export interface Layout {
  lines: string[]
  /** The lines outside tables, with the size of their type. */
  prose: { text: string; size: number }[]
  /** See `Text.splitWords`. */
  splitWords: string[]
}

/** Puts a backslash before a line that could pass for a table's row, or for a heading or remark of ours. */
export function asOwnText(line: string): string {
  return withoutHeadings(line).replace(
    /^[\p{Zs}\p{Cf}]*(?=\||\[(comment|attached file)\b|\(This page )/gmu,
    '$&\\',
  )
}

const wholeLine = ({ phrases }: Line): Phrase => (phrases.length > 1 ? joined(phrases) : phrases[0]!)

/** Changes `words`. Lengths are in points. */
export function layOut(words: Word[], drawn: Rules): Layout {
  const rules = { across: mergedRules(drawn.across), down: mergedRules(drawn.down) }
  const phrases = phrasesOf(words, rules.down)
  const isRightToLeft = phrases.some(({ text }) => RIGHT_TO_LEFT.test(text)) && runsRightToLeft(words)
  const hyphens = new Hyphens(() => phrases.map(({ text }) => text).join('\n'))
  const textsOf = (lines: Line[]): string[] =>
    hyphens.join(lines.map((line) => markedPhrase(wholeLine(line))))
  const cellsOf = (rows: Row[]): string[][] =>
    rows.map((row) =>
      (isRightToLeft ? row.toReversed() : row).map((cell) => textsOf(linesOf(cell)).join(' ')),
    )

  const { tables, rest } = ruledTables(phrases, rules)
  const standIns = tables.map(({ box: { left, right, top }, rows }): Phrase => {
    const { size } = rows.flat(2)[0]!
    return { left, right, baseline: top + size, size, words: [], text: '', table: cellsOf(rows) }
  })
  const blocks = inReadingOrder(linesOf([...rest, ...standIns]), isRightToLeft)
    .flatMap((lines) => withOpenTables(lines, rules.across))
    .flatMap((block): (Line | string[][])[] => {
      if (Array.isArray(block)) return [cellsOf(block)]
      const beside = block.phrases.filter(({ table }) => !table)
      const own = block.phrases.flatMap(({ table }) => (table ? [table] : []))
      return beside.length > 0 ? [{ ...block, phrases: beside }, ...own] : own
    })

  const isLine = (block: Line | string[][]): block is Line => !Array.isArray(block)
  // An empty line parts a table from what surrounds it.
  const lines = runsOf(blocks, (block, last) => isLine(block) && isLine(last)).flatMap((run, at) => [
    ...(at > 0 ? [''] : []),
    ...(run.every(isLine) ? textsOf(run).map(asOwnText) : markdownTable(run[0] as string[][])),
  ])
  return { lines, prose: blocks.filter(isLine).map(wholeLine), splitWords: [...hyphens.guessed] }
}
