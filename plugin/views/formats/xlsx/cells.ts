// What a stored cell shows, and what its true value is.
import type { Cell } from '../../tree.js'
import { markedText } from '../markdown.js'
import type { Omissions } from '../office/omissions.js'
import { inUnicode } from '../office/symbols.js'
import { isTrue } from '../office/xml.js'
import { isWithin, movedFormula, type Range, rangeOf } from './references.js'
import type { StoredCell } from './stored-rows.js'
import { bareText, type CellText, unescaped } from './strings.js'
import type { Style, Tables } from './workbook.js'

/** Stands for a text that was in a damaged table of strings. */
export const LOST = '#LOST!'
const OBJECT = '#OBJECT!'
/** Stands for a formula that the sheet does not spell out. */
const UNKNOWN_FORMULA = '?'

/** Reads the cells of one sheet. They must come in order, since a formula may cover the cells after its own. */
export class CellReader {
  /** How many cells gave a formula for want of a value, and how many formulas gave their stored 0. */
  uncalculated = 0
  zeros = 0
  readonly #shared = new Map<string | undefined, { formula: string; row: number; column: number }>()
  #arrays: { formula: string; range: Range }[] = []

  /** `distrustsZeros` is for a file in which a stored 0 only holds a formula's place. */
  constructor(
    private readonly tables: Tables,
    private readonly distrustsZeros: boolean,
    private readonly omissions: Omissions,
  ) {}

  styleOf({ style }: StoredCell): Style {
    return this.tables.styles[style] ?? this.tables.styles[0]!
  }

  shown(cell: StoredCell, row: number): string {
    const formula = this.#formulaWithoutValue(cell, row)
    if (formula) return formula
    const { font, shown } = this.styleOf(cell)
    const text = cell.type === 'n' ? shown(cell.value ?? '') : this.#textOf(cell)
    if (typeof text === 'string' && !font) return text
    const runs = typeof text === 'string' ? [{ text, font }] : text
    return markedText(
      runs.map(({ text, font: own = font }) => ({
        ...own,
        text: inUnicode(text, own?.name, this.omissions),
      })),
    )
  }

  value(cell: StoredCell, row: number): Cell {
    const formula = this.#formulaWithoutValue(cell, row)
    if (formula) return { unknown: formula }
    const { type, value, text: inline } = cell
    if (!value && !inline) return null
    if (type === 'n') return this.styleOf(cell).value(value ?? '')
    if (type === 'b') return isTrue(value)
    const text = this.#textOf(cell)
    if (type === 'd') return { date: bareText(text).replace(/Z$/, '') }
    if (type === 'e' || type === 'object' || (type === 's' && text === LOST))
      return { unknown: bareText(text) }
    // Without its marks, 10^3 would read as 103.
    const isPlain = typeof text === 'string' && !this.styleOf(cell).font
    return (isPlain ? text : this.shown({ ...cell, formula: undefined }, row)) || null
  }

  #textOf({ type, value, text }: StoredCell): CellText {
    if (text !== undefined || !value) return text ?? ''
    switch (type) {
      case 's':
        return this.tables.strings.at(Number(value)) ?? LOST
      case 'b':
        return isTrue(value) ? 'TRUE' : 'FALSE'
      case 'd':
        return value.replace(/T00:00:00(\.0+)?Z?$/, '')
      case 'object':
        this.omissions.count(`picture(s) or linked record(s) in a cell (shown as ${OBJECT})`)
        return OBJECT
      default:
        return unescaped(value)
    }
  }

  /** A program that writes workbooks may leave its formulas for Excel to work out. */
  #formulaWithoutValue(cell: StoredCell, row: number): string | undefined {
    const { formula, value, type, text, column } = cell
    if (!formula && this.#arrays.length === 0) return undefined
    const { t: kind, si, ref } = formula?.attributes ?? {}
    if (kind === 'shared' && formula?.text) this.#shared.set(si, { formula: formula.text, row, column })

    const isZero = Boolean(value) && type !== 's' && Number(value) === 0
    const isEmptyText = type === 'str' && value === ''
    const hasValue = text !== undefined || (isZero || isEmptyText ? !this.distrustsZeros : Boolean(value))
    if (hasValue && isZero) this.zeros++
    if (hasValue) return undefined

    const spelled = formula?.text || (kind === 'shared' && this.#sharedAt(si, row, column))
    const range = kind === 'array' && rangeOf(ref)
    if (range && spelled && ref!.includes(':')) this.#arrays.push({ formula: `{=${spelled}}`, range })
    this.#arrays = this.#arrays.filter(({ range: [, , lastRow] }) => lastRow >= row)
    const array = this.#arrays.find(({ range }) => isWithin(range, row, column))
    if (!array && !formula) return undefined
    this.uncalculated++
    return array?.formula ?? `=${spelled || UNKNOWN_FORMULA}`
  }

  #sharedAt(id: string | undefined, row: number, column: number): string | undefined {
    const first = this.#shared.get(id)
    return first && movedFormula(first.formula, row - first.row, column - first.column)
  }
}
