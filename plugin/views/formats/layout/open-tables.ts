// Finds the tables that no grid of rules marks out, by how the phrases of neighbouring lines stand in columns.
import { isChart } from './charts.js'
import { joined, phrasesIn } from './lines.js'
import {
  count,
  type Extent,
  extentOf,
  heightOf,
  type Line,
  median,
  middleOf,
  overlap,
  type Phrase,
  type Rule,
  runsOf,
  share,
  widthOf,
} from './shapes.js'
import { columnsOf, spanOf } from './table-columns.js'
import { areRuledApart, type Row, tableRows } from './table-rows.js'
import { beginsSmall, isFigure, isListMark, wordCount } from './wording.js'

/** Of lines with one phrase, between two rows with more. */
const MAX_LONE_LINES = 8
/** In sizes of their type, between rows whose cells are in line. */
const MAX_ROW_DISTANCE = 5
const FORMULA = /^[=\ufffd]( |$)| =$/
const CODE = /^(\/\/|\/\*|# |:?=[ >])|[;{]$/

/** A rule that is typed, as in a program's report. */
const isTypedRule = ({ phrases }: Line): boolean =>
  phrases.every(({ text }) => /^[-_=─━═][-_=─━═ +]{3,}$/.test(text))
const isSplit = (line: Line): boolean =>
  line.phrases.length > 1 && !line.phrases.some(({ table }) => table) && !isTypedRule(line)
const distance = (above: Line, below: Line): number =>
  (below.baseline - above.baseline) / Math.max(above.size, below.size)

/** Joins what is set apart without being a column: a list's mark and its item, or a currency's sign and its amount. */
function tidied(line: Line): Line {
  const { phrases } = line
  if (!isSplit(line)) return line
  const isItem = phrases.length === 2 && !isFigure(phrases[1]!.text)
  const belongs = (phrase: Phrase, last: Phrase): boolean =>
    (isItem && (isListMark(last.text) || last.words.every(({ raised }) => raised))) ||
    (/^\p{Sc}$/u.test(last.text) && isFigure(phrase.text) && phrase.text.length > 1)
  return { ...line, phrases: runsOf(phrases, belongs).map((run) => (run.length > 1 ? joined(run) : run[0]!)) }
}

const covered = (phrase: Phrase, { phrases }: Line): number =>
  count(phrases, (other) => overlap(phrase, other) > 0)

/** How many of the gaps in `line` are open in `other` too. */
function sharedGaps({ phrases }: Line, other: Line): number {
  return count(phrases, ({ left: right }, at) => {
    const left = phrases[at - 1]?.right
    return (
      left !== undefined &&
      !other.phrases.some((phrase) => phrase.left < left + 1 && phrase.right > right - 1)
    )
  })
}

/** Whether `phrase` is set flush left, flush right or centred with one of the line's. */
const isInColumnWith = ({ phrases }: Line, phrase: Phrase): boolean =>
  phrases.some((other) =>
    [other.left - phrase.left, other.right - phrase.right, middleOf(other) - middleOf(phrase)].some(
      (shift) => Math.abs(shift) < 0.1 * phrase.size,
    ),
  )

/** A line of bold words below plain ones is the header of another table, if its columns are others. */
function beginsTable(above: Line, below: Line): boolean {
  const isHeavy = ({ words }: Phrase): unknown => words[0]?.heavy
  return (
    below.phrases.every(isHeavy) &&
    !above.phrases.some(isHeavy) &&
    distance(above, below) > 1.5 &&
    !below.phrases.some(({ text }) => isFigure(text) && !/^(19|20)\d\d$/.test(text)) &&
    !above.phrases.slice(1).some((phrase) => isInColumnWith(below, phrase))
  )
}

/** Whether two lines with several phrases, and the lone ones between them, are of one table, which begins with `head`. */
function areOneTable(lines: Line[], head: Line, across: Rule[]): boolean {
  const [above, below, between] = [lines[0]!, lines.at(-1)!, lines.slice(1, -1)]
  if (between.length > MAX_LONE_LINES || phrasesIn(between).some(({ table }) => table)) return false
  if (beginsTable(above, below)) return false
  const extent = extentOf(phrasesIn([above, below]))
  const fuller = above.phrases.length > below.phrases.length ? above : below
  const isProse = (phrase: Phrase): boolean =>
    phrase.size > 1.25 * fuller.size ||
    /^(Tab(le|elle|leau|la|ella)|Figure|Exhibit|Source|Note)s?\b.{0,8}[\d:]/i.test(phrase.text) ||
    (covered(phrase, fuller) > 1 &&
      phrase.left < fuller.phrases[0]!.right &&
      widthOf(phrase) > 0.6 * widthOf(extent))
  if (phrasesIn(between.filter((line) => !isTypedRule(line))).some(isProse)) return false
  const agreement = Math.min(
    sharedGaps(above, below) / (above.phrases.length - 1),
    sharedGaps(below, above) / (below.phrases.length - 1),
  )
  const widest = Math.max(...lines.slice(1).map((line, at) => distance(lines[at]!, line)))
  if (widest <= 2.1) return sharedGaps(above, below) > 0 && sharedGaps(below, above) > 0
  const isInColumns =
    between.length === 0 &&
    Math.min(above.phrases.length, below.phrases.length) + fuller.phrases.length > 4 &&
    agreement === 1 &&
    count(below.phrases, (phrase) => isInColumnWith(head, phrase)) > 1
  if (isInColumns && widest <= MAX_ROW_DISTANCE) return true
  const isAlike = agreement === 1 && above.phrases.length === below.phrases.length
  const isRuled = areRuledApart(above, below, extent, across)
  return widest <= (isAlike || (isRuled && agreement > 0.7) ? 3.6 : isRuled || agreement > 0.7 ? 2.9 : 0)
}

/** Whether a lone line next to a table is part of it: a heading above its values, the rest of a cell, or a last row. */
function adjoins(line: Line, edge: Line, pitch: number, columns: Extent[], across: Rule[]): boolean {
  const [phrase] = line.phrases
  if (
    line.phrases.length > 1 ||
    phrase!.table ||
    isTypedRule(line) ||
    Math.abs(line.size - edge.size) > 0.15 * edge.size
  )
    return false
  const [first, last] = spanOf(phrase!, columns)
  const table = extentOf(columns)
  if (overlap(phrase!, table) < 0.7 * widthOf(phrase!)) return false
  if (line.baseline > edge.baseline) {
    const goesOn = first > 0 || beginsSmall(phrase!.text)
    if (first !== last) return false
    const isRuledOff = areRuledApart(edge, line, table, across)
    if (goesOn && distance(edge, line) < 1.45 && !isRuledOff) return true
    const isInStep = Math.abs(distance(edge, line) - pitch) < 0.05
    const isLabel =
      wordCount(phrase!) < 4 &&
      !/[:.]/.test(phrase!.text) &&
      phrase!.words[0]!.heavy === edge.phrases[0]!.words[0]?.heavy
    const isFramed = areRuledApart(line, { ...line, baseline: line.baseline + 3 * line.size }, table, across)
    return isInStep && (first > 0 || isLabel) && (!isRuledOff || isFramed)
  }
  const isUnderlined = across.some(
    ({ at, from, to }) =>
      at > line.baseline &&
      at < edge.baseline &&
      from > columns[0]!.right &&
      to > phrase!.right - 1 &&
      from < phrase!.left + 1,
  )
  if (isUnderlined) return distance(line, edge) < 2.5
  const isTitle =
    last > first && Math.abs(phrase!.left - table.left - (table.right - phrase!.right)) < 2 * line.size
  return first > 0 && !isTitle && distance(line, edge) < 1.7 && !areRuledApart(line, edge, table, across)
}

/** The wide spaces of justified prose line up only by chance. */
function isJustified(lines: Line[]): boolean {
  const phrases = phrasesIn(lines)
  const { left, right } = extentOf(phrases)
  const fillsWidth = (line: Line): boolean =>
    line.phrases[0]!.left - left + right - line.phrases.at(-1)!.right < 0.5 * line.size
  return (
    share(lines, fillsWidth) > 0.7 &&
    share(phrases, ({ text }) => beginsSmall(text)) > 0.5 &&
    share(phrases, ({ text }) => isFigure(text)) < 0.2
  )
}

function isTable(lines: Line[], columns: Extent[], rows: Row[]): boolean {
  const split = lines.filter(isSplit)
  const phrases = phrasesIn(split)
  const fullRows = count(rows, (row) => count(row, ({ length }) => length) > 1)
  const usedColumns = count(columns, (_, at) => count(rows, (row) => row[at]!.length) > 1)
  if (fullRows < 2 || usedColumns < Math.max(2, columns.length / 3) || isChart(rows) || isJustified(lines))
    return false
  if (share(phrases, (phrase) => new Set(spanOf(phrase, columns)).size > 1) > 0.3) return false
  if (share(split, (line) => line.phrases.some(({ text }) => CODE.test(text))) > 0.5) return false
  if (share(split, (line) => line.phrases.some(({ text }) => FORMULA.test(text))) > 0.5) return false
  // Entries with a tag at the margin, each followed by its explanation.
  if (
    columns.length === 2 &&
    count(
      lines,
      ({ phrases: [first, second] }) =>
        !second && first!.left < columns[0]!.right && /\p{L}\.$|\d\.$/u.test(first!.text),
    ) >
      0.3 * split.length
  )
    return false
  // Labels with their values read best as they stand.
  if (columns.length === 2 && share(split, ({ phrases: [label] }) => label!.text.endsWith(':')) > 0.6)
    return false
  return fullRows > 2 || (columns.length > 2 && phrases.some((phrase) => wordCount(phrase) < 4))
}

/** The lines in order, with the rows of each table in place of its lines. */
export function withOpenTables(given: Line[], drawn: Rule[]): (Line | Row[])[] {
  const typed = phrasesIn(given.filter(isTypedRule))
  const across = [...drawn, ...typed.map((rule) => ({ at: heightOf(rule), from: rule.left, to: rule.right }))]
  const lines = given.map(tidied)
  const groups = runsOf(
    [...lines.keys()].filter((at) => isSplit(lines[at]!)),
    (at, last, [head]) => areOneTable(lines.slice(last, at + 1), lines[head!]!, across),
  )
  const blocks: (Line | Row[])[][] = []
  let done = 0
  for (const group of groups.filter(({ length }) => length > 1)) {
    let [start, end] = [group[0]!, group.at(-1)! + 1]
    const ownLines = (): Line[] => lines.slice(start, end).filter((line) => !isTypedRule(line))
    const core = columnsOf(ownLines())
    const pitch = median(group.slice(1).map((at) => distance(lines[at - 1]!, lines[at]!)))
    while (start > done && adjoins(lines[start - 1]!, lines[start]!, pitch, core, across)) start--
    while (end < lines.length && adjoins(lines[end]!, lines[end - 1]!, pitch, core, across)) end++
    const own = ownLines()
    const rows = tableRows(own, core, across)
    if (!isTable(own, core, rows)) continue
    blocks.push(lines.slice(done, start), [rows])
    done = end
  }
  return [...blocks, lines.slice(done)].flat()
}
