// What one cell holds, before its column has had a say.
import type { Cell } from '../../tree.js'
import { parseDate, type WrittenDate } from './dates.js'
import { parseNumber, storedNumber, type WrittenNumber } from './numbers.js'

export interface NumberedRow {
  /** Its line, row or record in the file, from 1. */
  place: number
  cells: Cell[]
}

export type Value =
  | { kind: 'number'; number: WrittenNumber }
  | { kind: 'date'; date: WrittenDate }
  /** `missing` is a mark such as `n/a`, which stands for no value unless its column is one of text. */
  | { kind: 'boolean' | 'missing' | 'text' }

const MISSING =
  /^(?:|n\/?a|n\.a\.|nan|null|none|nil|\\N|[-–—?.]{1,3}|\p{Sc} ?-|#(?:N\/A|NAME\?|[A-Z/0]{3,6}!))$/iu
const SHORTEST_DATE = '1/1/2026'.length
const BOOLEAN = /^(?:true|false)$/i

export function textOf(cell: Cell): string {
  if (cell === null) return ''
  if (typeof cell !== 'object') return String(cell)
  return 'date' in cell ? cell.date : cell.unknown
}

export function valueOf(cell: Exclude<Cell, null>): Value {
  if (typeof cell === 'number') return { kind: 'number', number: storedNumber(cell) }
  if (typeof cell === 'object' && 'unknown' in cell) return { kind: 'missing' }
  const text = textOf(cell).trim()
  const date = text.length >= SHORTEST_DATE ? parseDate(text) : undefined
  if (date) return { kind: 'date', date }
  const number = parseNumber(text)
  if (number) return { kind: 'number', number }
  return { kind: BOOLEAN.test(text) ? 'boolean' : MISSING.test(text) ? 'missing' : 'text' }
}

export const filledIn = ({ cells }: NumberedRow): Cell[] => cells.filter((cell) => cell !== null)

/** As a note quotes it. */
export const rowText = (row: NumberedRow): string => filledIn(row).map(textOf).join(', ')
