// Tells a grid's rows of data from its titles, totals and footnotes, and notes each row that it leaves out.
import type { Cell } from '../../tree.js'
import { Tally } from '../wording.js'
import { filledIn, type NumberedRow, rowText, textOf, valueOf } from './cells.js'
import { fitOf, type Layout } from './header.js'

/** In a form that RE2 reads too. */
export const TOTAL_WORDS =
  '(?:grand |sub-? ?|sous-)?total(?:s|e|es|en)?|totaal|sum|summa|suma|(?:zwischen|gesamt)?summe|(?:ins)?gesamt|gesamtergebnis|overall|razem|итого|всего|[合小総总][計计]|합계'
const TOTAL_ALONE = new RegExp(String.raw`^(?:${TOTAL_WORDS}) ?:?$`, 'i')
const TOTAL_AMONG_WORDS = new RegExp(String.raw`^(?:${TOTAL_WORDS})(?:[ :(]|$)| (?:${TOTAL_WORDS}):?$`, 'i')
const STATISTIC = /^(?:average|avg|mean|median|count|min|max)(?:imum)?:?$/i
const FOOTNOTE = /^(?:[*†#]|\/\/|```|(?:notes?|sources?)\b|\(\d+ rows?\)$)|:$/i
const DIGITS = /^-?\d[-\d.,]*$/
const RULE = /^[-=+:| ]{3,}$/
/** A total of rounded numbers may be off by this share. */
export const ROUNDING = 0.001

/** By column: its value with a decimal point, and then with a decimal comma. */
type Sums = Float64Array

export class Body {
  readonly #out: Record<'above' | 'labels' | 'totals' | 'notes' | 'below', Tally>
  readonly #doubts: Record<'totals' | 'lone', Tally>
  readonly #numberColumns: number[]
  /** Those that usually hold something other than a number. */
  readonly #labelColumns: number[]
  readonly #width: number
  /** Of all rows so far, and of those before the last total. */
  readonly #sums: Sums
  #sumsAtTotal?: Sums
  #rows = 0
  #lastPlace = 0
  /** How many rows of data follow an empty one. */
  #gaps = 0
  #firstRow?: NumberedRow
  #lastRow?: NumberedRow
  #followsTotal = false
  /** The places of the rows that are no data, and where the table ends. */
  readonly #leftOut = new Set<number>()
  #end = Infinity

  constructor(
    private readonly layout: Layout,
    unit: string,
  ) {
    const tally = (): Tally => new Tally(unit)
    this.#out = { above: tally(), labels: tally(), totals: tally(), notes: tally(), below: tally() }
    this.#doubts = { totals: tally(), lone: tally() }
    this.#numberColumns = [...layout.kinds.keys()].filter((index) => layout.kinds[index] === 'number')
    this.#labelColumns = [...layout.kinds.keys()].filter(
      (index) => layout.kinds[index] !== 'number' && layout.usual[index],
    )
    this.#width = layout.usual.filter(Boolean).length
    this.#sums = new Float64Array(2 * layout.kinds.length)
    this.#lastPlace = layout.firstPlace - 1
  }

  /** Takes each row that is not empty, in order, and tells whether it is data. */
  judge(row: NumberedRow): boolean {
    const { header, groups } = this.layout
    if (row.place === header?.place || row.place === groups?.place) return false
    const tally = this.#whyLeftOut(row)
    tally?.add(row.place, rowText(row))
    this.#followsTotal = tally === this.#out.totals
    if (this.#followsTotal) this.#sumsAtTotal = this.#sums.slice()
    if (tally) {
      if (row.place < this.#end) this.#leftOut.add(row.place)
      return false
    }
    this.#rows++
    if (row.place > this.#lastPlace + 1) this.#gaps++
    this.#firstRow ??= row
    this.#lastRow = row
    this.#lastPlace = row.place
    for (const index of this.#numberColumns) {
      const [withPoint, withComma] = numbersOf(row.cells[index])
      this.#sums[2 * index]! += withPoint || 0
      this.#sums[2 * index + 1]! += withComma || 0
    }
    return true
  }

  /** Whether a row that has been judged was data. */
  holds({ place }: NumberedRow): boolean {
    return place >= this.layout.firstPlace && place < this.#end && !this.#leftOut.has(place)
  }

  /** Call it once, after the last row. */
  finish(): string[] {
    // A total may have a label that we don't know, or one in another language.
    for (const row of [this.#lastRow!, this.#firstRow!])
      if (this.#rows > 2 && this.#doubts.totals.count === 0 && this.#addsUp(row, 2))
        this.#doubts.totals.add(row.place, rowText(row))
    return [
      ...this.#out.above.note('Left out above the table'),
      ...this.#out.labels.note('Left out as units or repeated headers'),
      ...this.#out.totals.note('Left out as totals'),
      ...this.#out.notes.note('Left out as headings or footnotes'),
      ...this.#out.below.note('Left out as another table below the first'),
      ...this.#doubts.totals.note('Kept, but may be totals that a sum would count twice'),
      ...this.#doubts.lone.note('Kept, but may be headings or footnotes'),
    ]
  }

  #whyLeftOut(row: NumberedRow): Tally | undefined {
    const { header, firstPlace, kinds } = this.layout
    if (row.place < firstPlace) return this.#out.above
    if (row.place >= this.#end) return this.#out.below
    if (header?.cells.every((cell, index) => cell === (row.cells[index] ?? null))) return this.#out.labels
    if (this.#isTotal(row)) return this.#out.totals
    if (this.#width < 2 || this.#numberColumns.some((index) => isPlainNumber(row.cells[index])))
      return undefined
    const filled = filledIn(row)
    const { fits, misfits } = fitOf(row, kinds)
    if (fits > 0) return undefined
    // Some files have an empty row after every row.
    const isAfterGap = row.place > this.#lastPlace + 1 && this.#gaps * 2 <= this.#rows
    if (filled.every((cell) => RULE.test(textOf(cell)))) return this.#out.notes
    if (misfits > 0 && (filled.length > 1 || row.cells[0] === null) && this.#isUnits(row, misfits))
      return this.#out.labels
    if (filled.length === 1) {
      if (misfits > 0 || row.cells.length === 1 || FOOTNOTE.test(textOf(filled[0]!))) return this.#out.notes
      if (valueOf(filled[0]!).kind === 'text') this.#doubts.lone.add(row.place, rowText(row))
      return undefined
    }
    if (misfits === 0) return undefined
    if (!isAfterGap) return undefined
    if (FOOTNOTE.test(textOf(filled[0]!))) return this.#out.notes
    this.#end = row.place
    return this.#out.below
  }

  /** A row under the header gives units, unless it is data whose one number is a word such as `TBD`. */
  #isUnits({ cells }: NumberedRow, misfits: number): boolean {
    const isName = (cell: Cell, index: number): boolean =>
      this.layout.kinds[index] === 'text' && /^\p{L}/u.test(textOf(cell))
    return this.#rows === 0 && this.layout.header !== undefined && (misfits > 1 || !cells.some(isName))
  }

  /** A firm may be called Total, so the word alone is not enough: the row must add up, or lack what the others have. */
  #isTotal(row: NumberedRow): boolean {
    if (this.#numberColumns.length === 0) return false
    const { cells } = row
    const isLacking = (index: number): boolean => cells[index] == null
    const at = cells.findIndex(
      (cell) =>
        typeof cell === 'string' &&
        !DIGITS.test(cell) &&
        (TOTAL_AMONG_WORDS.test(cell) || (this.#followsTotal && STATISTIC.test(cell))),
    )
    if (at < 0) {
      const isUnlabelled = this.#labelColumns.length > 0 && this.#labelColumns.every(isLacking)
      return isUnlabelled && this.#rows > 1 && this.#addsUp(row)
    }
    const label = cells[at] as string
    const isAlone = TOTAL_ALONE.test(label)
    const isSparse = this.#labelColumns.some(isLacking)
    if (STATISTIC.test(label) || this.layout.kinds[at] !== 'text' || (isAlone && isSparse)) return true
    // Where other cells name a row too, a sum may come out by chance.
    const isOnlyLabel = this.#labelColumns.every((index) => index === at)
    const addsUp = this.#addsUp(row)
    if (addsUp && (isSparse || isOnlyLabel || (isAlone && this.#rows > 1))) return true
    if (addsUp || isAlone || isSparse || isOnlyLabel) this.#doubts.totals.add(row.place, rowText(row))
    return false
  }

  /**
   * Whether half of its numbers are the sums of all rows above, or of those since the last total. `times` is 2 for a
   * row that has itself been added.
   */
  #addsUp({ cells }: NumberedRow, times = 1): boolean {
    const given = this.#numberColumns.filter((index) => numbersOf(cells[index]).some(Boolean))
    const sums = given.filter((index) =>
      numbersOf(cells[index]).some((value, way) => {
        const [all = 0, earlier = 0] = [this.#sums[2 * index + way], this.#sumsAtTotal?.[2 * index + way]]
        return [all, all - earlier].some((sum) => Math.abs(sum - times * value) <= Math.abs(value) * ROUNDING)
      }),
    )
    return sums.length > 0 && sums.length >= given.length / 2
  }
}

const isPlainNumber = (cell: Cell | undefined): boolean =>
  typeof cell === 'number' || (typeof cell === 'string' && DIGITS.test(cell))

function numbersOf(cell: Cell | undefined): number[] {
  if (typeof cell === 'number') return [cell, cell]
  const number = cell == null ? undefined : valueOf(cell).number
  return number ? [Number(number.point), Number(number.comma)] : []
}
