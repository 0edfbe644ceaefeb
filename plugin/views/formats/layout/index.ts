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
import { isFigure } from './wording.js'

export interface Layout {
  lines: string[]
  /** The lines outside tables, with the size of their type. */
  prose: { text: string; size: number }[]
  /** See `Text.splitWords`. */
  splitWords: string[]
}

/** Puts a backslash before a line that could pass for a table's row, or for a heading or remark of ours. */
function asOwnText(line: string): string {
  return withoutHeadings(line).replace(
    /^[\p{Zs}\p{Cf}]*(?=\||\[(comment|attached file)\b|\(This page )/gmu,
    '$&\\',
  )
}

const wholeLine = ({ phrases }: Line): Phrase => (phrases.length > 1 ? joined(phrases) : phrases[0]!)

/** A wrapped cell is one line, except where two figures would pass for one, as `12` above `140` would. */
const cellText = (lines: string[]): string =>
  lines.reduce(
    (text, line, at) =>
      text +
      (at === 0 ? '' : isFigure(line) && /\d$/.test(text) && isFigure(lines[at - 1]!) ? '\n' : ' ') +
      line,
    '',
  )

/** Gives each ruled table a line of its own, after the lines that stand beside it. */
function withTablesApart(lines: Line[]): Line[] {
  const placed = lines.flatMap((line): [number, Line][] => {
    if (!line.phrases.some(({ table }) => table)) return [[line.baseline, line]]
    const beside = line.phrases.filter(({ table }) => !table)
    const tables = line.phrases.filter(({ table }) => table)
    const bottom = Math.min(...tables.map(({ table }) => table!.bottom))
    const own = tables.map((table): [number, Line] => [bottom, { ...line, phrases: [table] }])
    return beside.length > 0 ? [[line.baseline, { ...line, phrases: beside }], ...own] : own
  })
  return placed.sort(([a], [b]) => a - b).map(([, line]) => line)
}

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
      (isRightToLeft ? row.toReversed() : row).map((cell) => cellText(textsOf(linesOf(cell)))),
    )

  const { tables, rest } = ruledTables(phrases, rules)
  const standIns = tables.map(({ box: { left, right, top, bottom }, rows }): Phrase => {
    const { size } = rows.flat(2)[0]!
    return {
      left,
      right,
      baseline: top + size,
      size,
      words: [],
      text: '',
      table: { cells: cellsOf(rows), bottom },
    }
  })
  const blocks = inReadingOrder(linesOf([...rest, ...standIns]), isRightToLeft)
    .flatMap((lines) => withOpenTables(tables.length > 0 ? withTablesApart(lines) : lines, rules.across))
    .map((block) => (Array.isArray(block) ? cellsOf(block) : (block.phrases[0]!.table?.cells ?? block)))

  const isLine = (block: Line | string[][]): block is Line => !Array.isArray(block)
  // An empty line parts a table from what surrounds it.
  const lines = runsOf(blocks, (block, last) => isLine(block) && isLine(last)).flatMap((run, at) => [
    ...(at > 0 ? [''] : []),
    ...(run.every(isLine) ? textsOf(run).map(asOwnText) : markdownTable(run[0] as string[][])),
  ])
  return { lines, prose: blocks.filter(isLine).map(wholeLine), splitWords: [...hyphens.guessed] }
}
