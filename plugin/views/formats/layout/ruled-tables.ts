// Finds the tables whose rules form a grid.
import { linesOf, phrasesIn } from './lines.js'
import {
  type Box,
  count,
  type Extent,
  heightOf,
  holds,
  type Line,
  middleOf,
  overlap,
  type Phrase,
  type Rule,
  type Rules,
  runsOf,
  share,
} from './shapes.js'
import { columnsOf } from './table-columns.js'
import { bodyRows, type Row, rowsOf } from './table-rows.js'
import { beginsSmall, isFigure, isListMark } from './wording.js'

/** In points. Rules that are closer are one, as the two strokes of a double rule are. */
const NEAR = 3
/** More rules than these are a drawing. */
const MAX_RULES = 2000
const MAX_CELL_LINES = 40

export interface RuledTable {
  box: Box
  rows: Row[]
}

/** Makes one rule of those that go on from each other. */
export function mergedRules(rules: Rule[]): Rule[] {
  const levels = runsOf(
    rules.toSorted((a, b) => a.at - b.at),
    (rule, _, [first]) => rule.at - first!.at < NEAR / 2,
  )
  const merged: Rule[] = []
  for (const level of levels) {
    let last: Rule | undefined
    for (const rule of level.sort((a, b) => a.from - b.from)) {
      if (last && rule.from < last.to + NEAR) last.to = Math.max(last.to, rule.to)
      else merged.push((last = { ...rule }))
    }
  }
  const long = merged.filter(({ from, to }) => to - from > 1.5 * NEAR)
  return long.length > MAX_RULES ? [] : long
}

const reaches = ({ from, to }: Rule, at: number): boolean => at > from - NEAR && at < to + NEAR

/** The sets of rules that touch each other. */
function networksOf({ across, down }: Rules): Rules[] {
  const [unseenAcross, unseenDown] = [new Set(across), new Set(down)]
  const takeCrossing = (rule: Rule, unseen: Set<Rule>): Rule[] =>
    [...unseen].filter((other) => reaches(rule, other.at) && reaches(other, rule.at) && unseen.delete(other))
  const networks: Rules[] = []
  for (const first of unseenDown) {
    unseenDown.delete(first)
    const network: Rules = { across: [], down: [] }
    for (let found = [first]; found.length > 0;) {
      const crossing = found.flatMap((rule) => takeCrossing(rule, unseenAcross))
      network.down.push(...found)
      network.across.push(...crossing)
      found = crossing.flatMap((rule) => takeCrossing(rule, unseenDown))
    }
    if (network.across.length > 0) networks.push(network)
  }
  return networks
}

/** Where `rules` lie, and where those that cross them end: a table may be open at its sides. */
function edgesOf(rules: Rule[], crossing: Rule[]): number[] {
  const ends = [Math.min(...crossing.map(({ from }) => from)), Math.max(...crossing.map(({ to }) => to))]
  const places = [...rules.map(({ at }) => at), ...ends].sort((a, b) => a - b)
  return runsOf(places, (at, last) => at - last < 1.5 * NEAR).map((run) => (run[0]! + run.at(-1)!) / 2)
}

const slotOf = (edges: number[], at: number): number =>
  Math.min(
    Math.max(
      edges.findLastIndex((edge) => edge <= at),
      0,
    ),
    edges.length - 2,
  )

class Grid {
  readonly xs: number[]
  readonly ys: number[]
  readonly box: Box

  constructor(readonly rules: Rules) {
    this.xs = edgesOf(rules.down, rules.across)
    this.ys = edgesOf(rules.across, rules.down)
    this.box = { left: this.xs[0]!, right: this.xs.at(-1)!, top: this.ys[0]!, bottom: this.ys.at(-1)! }
  }

  get columns(): Extent[] {
    return this.xs.slice(1).map((right, at) => ({ left: this.xs[at]!, right }))
  }

  /** The lines between each two rules across. */
  bandsOf(phrases: Phrase[]): Line[][] {
    const bands = this.ys.slice(1).map((): Phrase[] => [])
    for (const phrase of phrases) bands[slotOf(this.ys, heightOf(phrase))]!.push(phrase)
    return bands.map(linesOf)
  }

  #isRuled(rules: Rule[], edge: number, from: number, to: number): boolean {
    const middle = (from + to) / 2
    return rules.some(
      (rule) => Math.abs(rule.at - edge) < 1.5 * NEAR && rule.from < middle && rule.to > middle,
    )
  }

  hasTop(row: number, column: number): boolean {
    return (
      row === 0 || this.#isRuled(this.rules.across, this.ys[row]!, this.xs[column]!, this.xs[column + 1]!)
    )
  }

  hasLeft(row: number, column: number): boolean {
    return column === 0 || this.#isRuled(this.rules.down, this.xs[column]!, this.ys[row]!, this.ys[row + 1]!)
  }
}

/** The rows of a band in which several records stand without rules between them. */
function recordsIn(lines: Line[], grid: Grid, isFirst: boolean, bands: number): Row[] | undefined {
  const { columns } = grid
  const valuesOf = ({ phrases }: Line): Phrase[] =>
    phrases.filter(({ left }) => left > columns[0]!.right - NEAR)
  const labelled = lines.filter((line) => ![0, line.phrases.length].includes(valuesOf(line).length))
  const hasFigures = (line: Line): boolean => share(valuesOf(line), ({ text }) => isFigure(text)) >= 0.5
  const isMany =
    count(labelled, hasFigures) > (isFirst ? 2 : 1) ||
    (!isFirst && count(lines, (line) => valuesOf(line).length > 1 && hasFigures(line)) > 2) ||
    (bands <= 3 && count(labelled, ({ phrases }) => !phrases.some(({ text }) => beginsSmall(text))) > 3)
  return isMany ? bodyRows(lines, columns, []) : undefined
}

/** A cell that spans others has its text in the first of them. */
function gridRows(grid: Grid, bands: Line[][]): Row[] {
  const { columns } = grid
  const filled = count(bands, ({ length }) => length)
  const firstFilled = bands.findIndex(({ length }) => length > 0)
  let above: Phrase[][] = []
  return bands.flatMap((lines, band) => {
    const records = recordsIn(lines, grid, band === firstFilled, filled)
    if (records) {
      above = []
      return records
    }
    const row: Row = columns.map(() => [])
    const phrases = phrasesIn(lines)
    const owners: Phrase[][] = []
    const inColumn = (column: number): Phrase[] =>
      phrases.filter((phrase) => slotOf(grid.xs, middleOf(phrase)) === column)
    // A rule may be left out between two cells that each have a text of their own.
    const standsAlone = (column: number, owner: Phrase[]): boolean =>
      owner.length > 0 &&
      inColumn(column).length > 0 &&
      [...owner, ...inColumn(column)].every(
        (phrase) => overlap(phrase, { left: grid.xs[column]! - 1, right: grid.xs[column]! + 1 }) < 2,
      )
    columns.forEach((_, column) => {
      const own = inColumn(column)
      const [left, upper] = [owners[column - 1], above[column]]
      if (left && !grid.hasLeft(band, column) && !standsAlone(column, left)) owners[column] = left
      else if (upper && !grid.hasTop(band, column) && !beginsCell(upper, own, phrases)) owners[column] = upper
      else owners[column] = row[column]!
      owners[column].push(...own)
    })
    above = owners
    return [row]
  })
}

/** Whether `own` is a new cell although no rule parts it from `upper`: it is level with the cells beside it. */
function beginsCell(upper: Phrase[], [own]: Phrase[], band: Phrase[]): boolean {
  const last = upper.at(-1)
  if (!last || !own) return false
  if (own.baseline - last.baseline > 1.7 * own.size || (isFigure(last.text) && isFigure(own.text)))
    return true
  return (
    !beginsSmall(own.text) &&
    band.some((other) => other !== own && isFigure(other.text) && Math.abs(other.baseline - own.baseline) < 1)
  )
}

/** Whether the rules part only groups of columns. */
function hasUnruledColumns(grid: Grid, lines: Line[]): boolean {
  return grid.columns.some((column) => {
    const own = lines
      .map(({ phrases }) =>
        phrases.filter((phrase) => middleOf(phrase) > column.left && middleOf(phrase) < column.right),
      )
      .filter(({ length }) => length > 0)
    const split = own.filter(
      (phrases) =>
        count(phrases, ({ text }) => !isListMark(text) && !/^[\p{Sc}%]$/u.test(text)) > 1 &&
        phrases.some(({ text }) => isFigure(text)),
    )
    return split.length > 2 && split.length > 0.5 * own.length
  })
}

function withoutEmpty(rows: Row[]): Row[] {
  const isUsed = rows[0]!.map((_, column) => rows.some((row) => row[column]!.length > 0))
  return rows
    .filter((row) => row.some(({ length }) => length > 0))
    .map((row) => row.filter((_, column) => isUsed[column]))
}

/** A title or notes inside the table's frame. */
function isCaption(grid: Grid, band: number, lines: Line[]): boolean {
  return (
    lines.length === 0 ||
    (lines.every(({ phrases }) => phrases.length <= 2) &&
      grid.columns.every((_, column) => column === 0 || !grid.hasLeft(band, column)) &&
      share(lines, ({ phrases }) => phrases.length === 1) >= 0.5)
  )
}

function tableIn(grid: Grid, phrases: Phrase[]): RuledTable | undefined {
  const all = grid.bandsOf(phrases)
  const isOwn = (lines: Line[], band: number): boolean => !isCaption(grid, band, lines)
  const [first, last] = [all.findIndex(isOwn), all.findLastIndex(isOwn)]
  if (first < 0) return undefined
  const bands = all.map((lines, band) => (band < first || band > last ? [] : lines))
  const lines = bands.flat()
  const rows = withoutEmpty(
    hasUnruledColumns(grid, lines)
      ? rowsOf(lines, columnsOf(lines), grid.rules.across)
      : gridRows(grid, bands),
  )
  const cells = rows.flat()
  const filled = count(cells, ({ length }) => length)
  const isTable =
    count(rows, (row) => count(row, ({ length }) => length) > 1) > (filled > rows[0]!.length + 1 ? 0 : 1) &&
    rows.length > 1 &&
    filled > 0.15 * cells.length &&
    // A chart's grid lines make many cells, of which few hold a label.
    rows.length * rows[0]!.length > 0.2 * (last - first + 1) * grid.columns.length &&
    cells.every(({ length }) => length <= MAX_CELL_LINES)
  return isTable
    ? { box: { ...grid.box, top: grid.ys[first]!, bottom: grid.ys[last + 1]! }, rows }
    : undefined
}

const areaOf = ({ box }: Grid): number => (box.right - box.left) * (box.bottom - box.top)

/** The tables, and the phrases that are in none. */
export function ruledTables(phrases: Phrase[], rules: Rules): { tables: RuledTable[]; rest: Phrase[] } {
  const grids = networksOf(rules)
    .map((network) => new Grid(network))
    .filter(({ xs, ys }) => xs.length > 2 && ys.length > 2)
  const tables: RuledTable[] = []
  let rest = phrases
  for (const grid of grids.sort((a, b) => areaOf(a) - areaOf(b))) {
    const table = tableIn(
      grid,
      rest.filter((phrase) => holds(grid.box, phrase)),
    )
    if (!table) continue
    const taken = new Set(table.rows.flat(2).flatMap(({ words }) => words))
    tables.push(table)
    rest = rest.filter(({ words }) => !taken.has(words[0]!))
  }
  return { tables, rest }
}
