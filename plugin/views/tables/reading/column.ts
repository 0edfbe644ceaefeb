// Settles a column's type from all of its values. What stays in doubt stays text.
import type { Cell } from '../../tree.js'
import { excerpt, nameInSql, Tally } from '../wording.js'
import { textOf, valueOf } from './cells.js'
import type { WrittenDate } from './dates.js'
import { NumberRange, type WrittenNumber } from './numbers.js'

export type Filled = Exclude<Cell, null>

export interface Typed {
  type: string
  /** A value as DuckDB reads it; undefined for NULL. */
  spell: (cell: Filled) => string | undefined
  notes: string[]
  /** True when it is text only for want of any value. */
  isBlank?: boolean
}

/** Two ways to read the same texts, such as with a decimal point or a decimal comma. */
class Readings<Way extends string> {
  /** A text that each way can't read. */
  readonly against: Partial<Record<Way, string>> = {}
  /** A text for which they disagree. */
  doubt?: string

  constructor(private readonly ways: [Way, Way]) {}

  add(text: Filled, values: Partial<Record<Way, string>>): void {
    const [one, other] = this.ways
    if (values[one] === values[other]) return
    if (values[one] === undefined) this.against[one] ??= textOf(text)
    else if (values[other] === undefined) this.against[other] ??= textOf(text)
    else this.doubt ??= textOf(text)
  }

  /** The way that reads them all, unless both or neither do and it matters. */
  get settled(): Way | undefined {
    const possible = this.ways.filter((way) => this.against[way] === undefined)
    return possible.length === 1 || this.doubt === undefined ? possible[0] : undefined
  }

  get conflict(): string | undefined {
    const texts = Object.values<string | undefined>(this.against)
    return texts.length === 2 ? texts.map((text) => excerpt(text!)).join(' and ') : undefined
  }
}

/** Accents are stored in two ways, which look the same. */
const composed = (text: string): string => (/[\u0300-\uffff]/.test(text) ? text.normalize('NFC') : text)

const SHORT_DATE = /^"\d\d?([-/])\w{1,3}\1\d\d[" ]|^"\d\d\.\d\d\.\d\d[" ]/

const isUnknown = (cell: Filled): boolean => typeof cell === 'object' && 'unknown' in cell

export class Column {
  readonly #counts = { number: 0, date: 0, boolean: 0, text: 0 }
  /** The first value of each kind, and where it is. */
  readonly #first: Record<string, string> = {}
  readonly #missing: Tally
  readonly #unknown: Tally
  readonly #marks = new Readings(['point', 'comma'])
  readonly #orders = new Readings(['dayFirst', 'monthFirst'])
  readonly #ranges = { point: new NumberRange(), comma: new NumberRange() }
  /** The first number with each unit. */
  readonly #units = new Map<string | undefined, string>()
  readonly #dateTypes = new Set<WrittenDate['type']>()
  #dressed?: Filled
  #isLikeSerialDates = true
  /** Whether it has numbers such as `950`, and such as `1.200`. Decimals are not written both short and padded. */
  readonly #has = { whole: false, padded: false }

  constructor(private readonly unit: string) {
    this.#missing = new Tally(unit)
    this.#unknown = new Tally(unit)
  }

  get hasDecimalCommas(): boolean {
    return this.#counts.text === 0 && this.#marks.settled === 'comma'
  }

  add(cell: Filled, place: number): void {
    const value = valueOf(cell)
    if (value.kind === 'missing')
      return (isUnknown(cell) ? this.#unknown : this.#missing).add(place, textOf(cell))
    if (this.#counts[value.kind]++ === 0)
      this.#first[value.kind] = `${excerpt(textOf(cell))} in ${this.unit} ${place}`
    if (value.number) this.#addNumber(cell, value.number)
    if (!value.date) return
    this.#orders.add(cell, value.date)
    this.#dateTypes.add(value.date.type)
  }

  #addNumber(cell: Filled, number: WrittenNumber): void {
    this.#marks.add(cell, number)
    if (number.point) this.#ranges.point.add(number.point)
    if (number.comma && !this.#marks.against.comma) this.#ranges.comma.add(number.comma)
    if (this.#units.size < 3 && !this.#units.has(number.unit)) this.#units.set(number.unit, textOf(cell))
    if (typeof cell === 'string') {
      this.#has.whole ||= !cell.includes('.')
      this.#has.padded ||= /\.\d\d0(?!\d)/.test(cell)
    }
    if (number.isDressed) this.#dressed ??= cell
    this.#isLikeSerialDates &&= /^[2-5]\d{4}(\.|$)/.test(number.point ?? '')
  }

  /** With `pointsMayGroup`, the file gives reason to think that `1.200` could be 1200. */
  settle(name: string, pointsMayGroup: boolean): Typed {
    const column = nameInSql(name)
    const unknown = this.#unknown.note(`${column} is NULL where a formula has no true value`)
    const typed = this.#typed(column, pointsMayGroup)
    if (typeof typed === 'object') {
      const missing = this.#missing.note(`${column} is NULL for marks of no value`)
      return { ...typed, notes: [...typed.notes, ...missing, ...unknown] }
    }
    return {
      type: 'VARCHAR',
      isBlank: Object.keys(this.#first).length === 0,
      spell: (cell) => (isUnknown(cell) ? undefined : composed(textOf(cell))),
      notes: [...(typed ? [`${column} stays text: ${typed}.`] : []), ...unknown],
    }
  }

  /** Or else why it stays text, unless that is plain. */
  #typed(column: string, pointsMayGroup: boolean): Typed | string | undefined {
    const [most, next] = Object.entries(this.#counts)
      .filter(([, count]) => count > 0)
      .sort(([, a], [, b]) => b - a)
    if (!most || most[0] === 'text')
      return SHORT_DATE.test(this.#first.text ?? '')
        ? `its dates have no century, as ${this.#first.text}`
        : undefined
    if (next) {
      const odd = this.#first[next[0]]!
      if (/^"0\d+"/.test(odd)) return `not all of it is a number, since ${odd} keeps its zeros as an id does`
      return `not all of it is a ${most[0]}, such as ${odd}. It sorts as text, and TRY_CAST makes such values NULL`
    }
    if (most[0] === 'number') return this.#numbers(column, pointsMayGroup)
    if (most[0] === 'date') return this.#dates(column)
    const spell = (cell: Filled): string | undefined =>
      valueOf(cell).kind === 'boolean' ? textOf(cell).trim() : undefined
    return { type: 'BOOLEAN', spell, notes: [] }
  }

  #numbers(column: string, pointsMayGroup: boolean): Typed | string {
    const { settled, conflict, doubt = '' } = this.#marks
    if (conflict) return `it mixes decimal points and commas, as in ${conflict}`
    if (/(?:^|[^a-z])(?:version|release)"?$/i.test(column) && this.#marks.against.comma)
      return 'as a version, 1.10 is not 1.1'
    const units = [...this.#units.keys()].filter((unit) => unit !== undefined)
    // A currency is often written on only some of a column's numbers.
    const isCurrency = units.length === 1 && /\p{Sc}|^[A-Z]{3}$/u.test(units[0]!)
    if (this.#units.size > 1 && !isCurrency)
      return `its units differ, as in ${[...this.#units.values()].map(excerpt).join(' and ')}`
    const mayGroup = pointsMayGroup || (this.#has.whole && this.#has.padded)
    const mark = settled ?? (doubt.includes('.') && !mayGroup ? 'point' : undefined)
    if (!mark) {
      const sign = doubt.includes('.') ? '.' : ','
      return `in ${excerpt(doubt)} the "${sign}" may mark thousands or decimals. For thousands, use replace(${column}, '${sign}', '')::BIGINT`
    }
    const { type } = this.#ranges[mark]
    if (!type) return 'its numbers have more digits than any type holds'
    const spell = (cell: Filled): string | undefined => valueOf(cell).number?.[mark]
    const examples = [
      ...(settled ? [] : [doubt]),
      mark === 'comma' ? this.#marks.against.point : undefined,
      this.#units.get(units[0] ?? '') ?? this.#dressed,
    ]
    const example = examples.find((text) => text !== undefined)
    const caution = settled ? '' : ', which is wrong if its point marks thousands'
    const notes =
      example === undefined
        ? []
        : [`In ${column}, ${excerpt(textOf(example))} is read as ${spell(example)}${caution}.`]
    if (this.#isLikeSerialDates && /date|datum|day/i.test(column))
      notes.push(
        `${column} may count days as spreadsheets do; then the date is DATE '1899-12-30' + floor(${column})::INT.`,
      )
    return { type, spell, notes }
  }

  #dates(column: string): Typed | string {
    const { settled: order, conflict, doubt = '', against } = this.#orders
    if (conflict) return `it mixes day-first and month-first dates, as in ${conflict}`
    if (!order) return `in ${excerpt(doubt)} the day or the month may come first. Use strptime once you know`
    const types = [...this.#dateTypes]
    if (types.length > 1 && types.some((type) => type === 'TIME' || type === 'TIMESTAMPTZ'))
      return 'only some of its times have a date or a time zone'
    const type = types.length > 1 ? 'TIMESTAMP' : types[0]!
    const spell = (cell: Filled): string | undefined => valueOf(cell).date?.[order]
    const proof = against.dayFirst ?? against.monthFirst
    const notes = [
      ...(proof ? [`In ${column}, ${excerpt(proof)} is read as ${spell(proof)}.`] : []),
      ...(type === 'TIMESTAMPTZ' ? [`Times in ${column} are given in UTC.`] : []),
    ]
    return { type, spell, notes }
  }
}
