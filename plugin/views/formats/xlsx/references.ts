// The names of cells and ranges, such as `B7` and `A1:C3`.

/** Excel's own limits. */
export const MAX_ROWS = 1_048_576
export const MAX_COLUMNS = 16_384

/** Rows and columns count from 1. */
export type Range = [firstRow: number, firstColumn: number, lastRow: number, lastColumn: number]

const QUOTED = /"[^"]*"|'[^']*'|\[[^\]]*\]/
const COLUMN = /\$?[A-Z]{1,3}/.source
const ROW = /\$?\d+/.source
/** A cell, or whole columns or rows. It is no part of a longer name, and not that of a function or a sheet. */
const REFERENCE = `(?<![\\p{L}\\d_.$])(${COLUMN}${ROW}|${COLUMN}:${COLUMN}|${ROW}:${ROW})(?![\\p{L}\\d_.(![])`
const QUOTED_OR_REFERENCE = new RegExp(`${QUOTED.source}|${REFERENCE}`, 'gu')

/** 28 for `AB7`. */
export function columnOf(reference: string): number {
  let column = 0
  for (let at = 0; at < reference.length; at++) {
    const letter = (reference.charCodeAt(at) | 0x20) - 0x60
    if (letter >= 1 && letter <= 26) column = column * 26 + letter
  }
  return column
}

export function columnName(column: number): string {
  return column > 0
    ? columnName(Math.floor((column - 1) / 26)) + String.fromCharCode(65 + ((column - 1) % 26))
    : ''
}

export const cellName = (row: number, column: number): string => `${columnName(column)}${row}`

/** Undefined for what names no cells of a sheet. */
export function rangeOf(reference = ''): Range | undefined {
  const [, left, top, right = left, bottom = top] =
    /^([A-Z]{1,3})(\d{1,7})(?::([A-Z]{1,3})(\d{1,7}))?$/i.exec(reference.replaceAll('$', '')) ?? []
  return left ? [Number(top), columnOf(left), Number(bottom), columnOf(right!)] : undefined
}

export const isWithin = ([top, left, bottom, right]: Range, row: number, column: number): boolean =>
  row >= top && row <= bottom && column >= left && column <= right

/** A formula as it reads when copied that many rows down and columns to the right. */
export function movedFormula(formula: string, rows: number, columns: number): string {
  const moved = (place: string): string => {
    if (place.startsWith('$')) return place
    return /\d/.test(place) ? String(Number(place) + rows) : columnName(columnOf(place) + columns)
  }
  return formula.replace(QUOTED_OR_REFERENCE, (quoted, reference?: string) =>
    reference ? reference.replace(/\$?[A-Z]+|\$?\d+/g, moved) : quoted,
  )
}

/** Gathers rising numbers into runs, such as `3, 7-9`. */
export class Runs {
  readonly #runs: [first: number, last: number][] = []
  count = 0

  add(first: number, last = first): void {
    const latest = this.#runs.at(-1)
    if (latest?.[1] === first - 1) latest[1] = last
    else this.#runs.push([first, last])
    this.count += last - first + 1
  }

  names(nameOf: (place: number) => string = String): string[] {
    return this.#runs.map(([first, last]) =>
      first === last ? nameOf(first) : `${nameOf(first)}-${nameOf(last)}`,
    )
  }
}
