// Pages for `pdf` in documents.js, with text and rules at chosen places. Places are in points from the top left corner.
import { pdf } from './documents.js'

const HEIGHT = 792

/** One line in Helvetica, on the baseline `y`. */
export function text(x, y, words, size = 10) {
  return `BT /F1 ${size} Tf ${x} ${HEIGHT - y} Td (${words.replace(/[\\()]/g, '\\$&')}) Tj ET`
}

export const lines = (x, y, all) => all.map((words, at) => text(x, y + 12 * at, words))
export const rule = (x1, y1, x2, y2) => `0.5 w ${x1} ${HEIGHT - y1} m ${x2} ${HEIGHT - y2} l S`
export const rect = (x, y, width, height) => `[${x} ${HEIGHT - y - height} ${x + width} ${HEIGHT - y}]`
export const page = (...parts) => ({ content: parts.flat(Infinity).join('\n') })

/** `rules` is `grid`, `across` or `none`. A line feed in a cell wraps it. Gives what is drawn, cell by cell. */
export function table(rows, { left = 50, top = 100, width = 90, rules = 'grid', toRight = false } = {}) {
  const right = left + width * rows[0].length
  const tops = [top]
  const cells = rows.flatMap((row) => {
    const y = tops.at(-1)
    tops.push(y + 6 + 12 * Math.max(...row.map((cell) => cell.split('\n').length)))
    return row.flatMap((cell, column) => {
      // Helvetica's digits are 0.556 of its size.
      const indent = toRight && /^\d+$/.test(cell) ? width - 4 - 5.56 * cell.length : 4
      return cell ? lines(left + width * column + indent, y + 12, cell.split('\n')) : []
    })
  })
  const xs = Array.from({ length: rows[0].length + 1 }, (_, column) => left + width * column)
  return [
    ...cells,
    ...(rules === 'none' ? [] : tops.map((y) => rule(left, y, right, y))),
    ...(rules === 'grid' ? xs.map((x) => rule(x, top, x, tops.at(-1))) : []),
  ]
}

/** The cells of the Markdown tables in a text, row by row. */
export function cellsIn(markdown) {
  const rows = markdown.split('\n').filter((line) => line.startsWith('|') && !line.startsWith('| --- '))
  return rows.map((row) =>
    row
      .split(/(?<!\\)\|/)
      .slice(1, -1)
      .map((cell) => cell.trim()),
  )
}

/** Each page has 30 lines of prose and a table of 10 lots, which is ruled on every second one. */
export function reportPdf(pages) {
  const clause = (number, line) =>
    `Clause ${number}.${line}: the supplier shall deliver lot ${(number * 7919 + line * 31) % 10_000} to the place that the buyer names.`
  const lot = (number, row) => [
    `Lot ${row}`,
    ...[3, 5, 7, 11].map((factor) => String((number * row * factor) % 9973)),
  ]
  const from1 = (length, make) => Array.from({ length }, (_, index) => make(index + 1))
  return pdf(
    from1(pages, (number) =>
      page(
        lines(
          54,
          50,
          from1(30, (line) => clause(number, line)),
        ),
        table([['Name', 'North', 'South', 'East', 'West'], ...from1(10, (row) => lot(number, row))], {
          top: 450,
          rules: number % 2 ? 'grid' : 'none',
        }),
      ),
    ),
  )
}
