// What one cell holds, before its column has had a say.
import type { Cell } from '../../tree.js'
import { parseDate, type WrittenDate } from './dates.js'
import { parseNumber, plainNumber, storedNumber, type WrittenNumber } from './numbers.js'

export interface NumberedRow {
  /** Its line, row or record in the file, from 1. */
  place: number
  cells: Cell[]
}

export interface Value {
  /** `missing` is a mark such as `n/a`, which stands for no value unless its column is one of text. */
  kind: 'number' | 'date' | 'boolean' | 'missing' | 'text'
  number?: WrittenNumber
  date?: WrittenDate
}

const MISSING =
  /^(?:|n\/?a|n\.a\.|nan|null|none|nil|\\N|[-–—?.]{1,3}|\p{Sc} ?-|#(?:N\/A|NAME\?|[A-Z/0]{3,6}!))$/iu
/** A longer text is not tried as a number or a date. */
const MAX_VALUE_CHARACTERS = 120
const MAX_KNOWN = 10_000
const BOOLEAN = /^(?:true|false)$/i

export function textOf(cell: Cell): string {
  if (cell === null) return ''
  if (typeof cell !== 'object') return String(cell)
  return 'date' in cell ? cell.date : cell.unknown
}

function valueOfText(text: string): Value {
  const date = parseDate(text)
  if (date) return { kind: 'date', date }
  const number = parseNumber(text)
  if (number) return { kind: 'number', number }
  return { kind: BOOLEAN.test(text) ? 'boolean' : MISSING.test(text) ? 'missing' : 'text' }
}

/** Labels and dates come again and again. */
const known = new Map<string, Value>()

export function valueOf(cell: Exclude<Cell, null>): Value {
  if (typeof cell === 'number') return { kind: 'number', number: storedNumber(cell) }
  if (typeof cell === 'object' && 'unknown' in cell) return { kind: 'missing' }
  const text = textOf(cell)
  if (text.length > MAX_VALUE_CHARACTERS) return { kind: 'text' }
  const number = plainNumber(text)
  if (number) return { kind: 'number', number }
  let value = known.get(text)
  if (!value) {
    if (known.size === MAX_KNOWN) known.clear()
    known.set(text, (value = valueOfText(text.trim())))
  }
  return value
}

export const filledIn = ({ cells }: NumberedRow): Cell[] => cells.filter((cell) => cell !== null)

/** As a note quotes it. */
export const rowText = (row: NumberedRow): string => filledIn(row).map(textOf).join(', ')
