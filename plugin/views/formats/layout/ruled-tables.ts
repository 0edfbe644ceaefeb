// Finds the tables whose rules form a grid.
import { isChart } from './charts.js'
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
  widthOf,
} from './shapes.js'
import { columnsOf } from './table-columns.js'
import { bodyRows, type Row, tableRows } from './table-rows.js'
import { beginsSmall, isFigure, isFull, isListMark } from './wording.js'

/** In points. Rules that are closer are one, as the two strokes of a double rule are. */
const NEAR = 3
/** In points, between the borders of cells that are set apart. */
const MAX_GUTTER = 9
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

/**
 * Where `rules` lie, and where those that cross them end: a table may be open at its sides. Rules with no room for
 * text between them are one edge, unless one of `texts` stands there.
 */
function edgesOf(rules: Rule[], crossing: Rule[], texts: number[]): number[][] {
  const ends = [Math.min(...crossing.map(({ from }) => from)), Math.max(...crossing.map(({ to }) => to))]
  const places = [...rules.map(({ at }) => at), ...ends].sort((a, b) => a - b)
  return runsOf(
    places,
    (at, last) =>
      at - last < NEAR || (at - last < MAX_GUTTER && !texts.some((text) => text > last && text < at)),
  )
}

const middleOfEdge = (edge: number[]): number => (edge[0]! + edge.at(-1)!) / 2

function isRuled(rules: Rule[], edge: number[], middle: number): boolean {
  return rules.some(
    ({ at, from, to }) => at >= edge[0]! && at <= edge.at(-1)! && from < middle && to > middle,
  )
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
  readonly columns: Extent[]
  readonly #sides: number[][]
  readonly #tops: number[][]

  constructor(
    readonly rules: Rules,
    phrases: Phrase[],
  ) {
    this.#sides = edgesOf(rules.down, rules.across, phrases.map(middleOf))
    this.#tops = edgesOf(rules.across, rules.down, phrases.map(heightOf))
    this.xs = this.#sides.map(middleOfEdge)
    this.ys = this.#tops.map(middleOfEdge)
    this.box = { left: this.xs[0]!, right: this.xs.at(-1)!, top: this.ys[0]!, bottom: this.ys.at(-1)! }
    this.columns = this.xs.slice(1).map((right, at) => ({ left: this.xs[at]!, right }))
  }

  /** The lines between each two rules across. */
  bandsOf(phrases: Phrase[]): Line[][] {
    const bands = this.ys.slice(1).map((): Phrase[] => [])
    for (const phrase of phrases) bands[slotOf(this.ys, heightOf(phrase))]!.push(phrase)
    return bands.map(linesOf)
  }

  hasTop(band: number, column: number): boolean {
    return band === 0 || isRuled(this.rules.across, this.#tops[band]!, middleOf(this.columns[column]!))
  }

  hasLeft(band: number, column: number): boolean {
    return (
      column === 0 ||
      isRuled(this.rules.down, this.#sides[column]!, (this.ys[band]! + this.ys[band + 1]!) / 2)
    )
  }
}

/** The rows of a band in which several records stand without rules between them. */
function recordsIn(lines: Line[], grid: Grid, isFirst: boolean, bands: number): Row[] | undefined {
  if (lines.length < 2) return undefined
  const { columns } = grid
  const valuesOf = ({ phrases }: Line): Phrase[] =>
    phrases.filter(({ left }) => left > columns[0]!.right - NEAR)
  const labelled = lines.filter((line) => ![0, line.phrases.length].includes(valuesOf(line).length))
  const hasFigures = (line: Line): boolean => share(valuesOf(line), ({ text }) => isFigure(text)) >= 0.5
  const isMany =
    count(labelled, hasFigures) > (isFirst ? 2 : 1) ||
    (!isFirst && count(lines, (line) => valuesOf(line).length > 1 && hasFigures(line)) > 2)
  // Nothing but a new row explains why each line of the first column should end early.
  const breaksEarly = ({ phrases: [label] }: Line, at: number): boolean =>
    at === 0 ||
    (!isListMark(label!.words[0]!.text) &&
      !isFull(labelled[at - 1]!.phrases[0]!, label!, 0.8 * widthOf(columns[0]!)))
  const isList = !isFirst && labelled.length > 3 && labelled.every(breaksEarly)
  const followsBlank = (line: Line): boolean => {
    const above = lines[lines.indexOf(line) - 1]
    return (
      !!above &&
      line.baseline - above.baseline > 1.9 * line.size &&
      !line.phrases.some(({ text }) => beginsSmall(text))
    )
  }
  const isSpaced = !isFirst && labelled.length > 1 && labelled.slice(1).every(followsBlank)
  if (isMany || isList || isSpaced) return bodyRows(lines, columns, [])
  // With hardly a rule across, the text alone must tell the rows.
  const rows = bands <= 3 && (!isFirst || bands === 1) ? bodyRows(lines, columns, []) : []
  return count(rows, (row) => count(row, ({ length }) => length) > 1) > 2 ? rows : undefined
}

/** A cell that spans others has its text in the first of them. */
function gridRows(grid: Grid, bands: Line[][]): Row[] {
  const { columns } = grid
  const filled = count(bands, ({ length }) => length)
  const firstFilled = bands.findIndex(({ length }) => length > 0)
  const placed = bands.map((lines) => {
    const row: Row = columns.map(() => [])
    for (const phrase of phrasesIn(lines)) row[slotOf(grid.xs, middleOf(phrase))]!.push(phrase)
    return row
  })
  const inCell = (band: number, column: number): Phrase[] => placed[band]![column]!
  /** Whether a column has just one text between the rules above and below a band. */
  function isOneText(band: number, column: number): boolean {
    let [first, last] = [band, band]
    while (!grid.hasTop(first, column)) first--
    while (last + 1 < bands.length && !grid.hasTop(last + 1, column)) last++
    const texts = bands
      .slice(first, last + 1)
      .map((_, at) => inCell(first + at, column))
      .filter(({ length }) => length > 0)
    const readsOn = texts.length <= 2 || share(texts, ([own]) => beginsSmall(own!.text)) > 0.3
    return readsOn && texts.every(([own], at) => at === 0 || goesOn(texts[at - 1]!.at(-1)!, own!))
  }
  let above: Phrase[][] = []
  return bands.flatMap((lines, band) => {
    const records = recordsIn(lines, grid, band === firstFilled, filled)
    if (records) {
      above = []
      return records
    }
    const row: Row = columns.map(() => [])
    const owners: Phrase[][] = []
    const inColumn = (column: number): Phrase[] => inCell(band, column)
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
      else if (upper && !grid.hasTop(band, column) && isOneText(band, column)) owners[column] = upper
      else owners[column] = row[column]!
      owners[column].push(...own)
    })
    above = owners
    return [row]
  })
}

const goesOn = (above: Phrase, below: Phrase): boolean =>
  below.baseline - above.baseline < 1.6 * below.size && !(isFigure(above.text) && isFigure(below.text))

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
    return split.length > 2 && split.length > 0.4 * own.length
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

/** Whether many cells hold phrases that stand side by side, so that the rules are not those of its cells. */
function isCrowded(rows: Row[], lines: Line[]): boolean {
  const hasGap = ({ phrases }: Line): boolean =>
    (phrases.length > 1 || phrases[0]!.words.length > 1) &&
    phrases
      .flatMap(({ words }) => words)
      .filter(({ text }) => !isListMark(text) && !/^[\p{Sc}%]$/u.test(text))
      .some(
        (word, at, words) =>
          at > 0 && word.left - words[at - 1]!.right > 2 * word.size && !beginsSmall(word.text),
      )
  const crowded = count(rows.flat().flatMap(linesOf), hasGap)
  return crowded > 2 && crowded > 0.25 * lines.length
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
      ? tableRows(lines, columnsOf(lines), grid.rules.across)
      : gridRows(grid, bands),
  )
  const cells = rows.flat()
  const filled = count(cells, ({ length }) => length)
  const isTable =
    count(rows, (row) => count(row, ({ length }) => length) > 1) > (filled > rows[0]!.length + 1 ? 0 : 1) &&
    rows.length > 1 &&
    !isCrowded(rows, lines) &&
    !isChart(rows) &&
    filled > 0.15 * cells.length &&
    // A chart's grid lines make many cells, of which few hold a label.
    rows.length * rows[0]!.length > 0.2 * (last - first + 1) * grid.columns.length &&
    cells.every(
      ({ length }) =>
        length <= MAX_CELL_LINES && length <= Math.max(MAX_CELL_LINES / 4, 0.4 * phrases.length),
    )
  return isTable
    ? { box: { ...grid.box, top: grid.ys[first]!, bottom: grid.ys[last + 1]! }, rows }
    : undefined
}

const areaOf = ({ box }: Grid): number => (box.right - box.left) * (box.bottom - box.top)

/** The tables, and the phrases that are in none. */
export function ruledTables(phrases: Phrase[], rules: Rules): { tables: RuledTable[]; rest: Phrase[] } {
  const grids = networksOf(rules)
    .map(
      (network) =>
        new Grid(
          network,
          phrases.filter((phrase) => network.down.some((rule) => reaches(rule, heightOf(phrase)))),
        ),
    )
    .filter(({ xs, ys }) => xs.length > 2 && ys.length > 2)
  const tables: RuledTable[] = []
  let rest = phrases
  for (const grid of grids.sort((a, b) => areaOf(a) - areaOf(b))) {
    // A frame around a table is part of the page's design.
    if (tables.some(({ rows }) => holds(grid.box, rows.flat(2)[0]!))) continue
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
