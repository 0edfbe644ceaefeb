// A chart's labels stand in rows and columns too, but they are no table.
import { share } from './shapes.js'
import type { Row } from './table-rows.js'

const MIN_TICKS = 4

/** Whether the numbers fall in equal steps, as those beside an axis do. */
function isScale(cells: Row): boolean {
  const numbers = cells
    .flat()
    .filter(({ text }) => /^[-−\p{Sc}]?\d[\d., ]*%?$/u.test(text))
    .map(({ text }) =>
      parseFloat(
        text
          .replace('−', '-')
          .replace(/[, ](?=\d{3})|\p{Sc}/gu, '')
          .replace(',', '.'),
      ),
    )
  const steps = numbers.slice(1).map((number, at) => numbers[at]! - number)
  const areYears = steps.includes(1) && numbers.every((number) => number > 1800 && number < 2200)
  if (areYears) return false
  const isEven = (step: number, at: number): boolean =>
    step > 0 && Math.abs(step - steps[Math.max(at - 1, 0)]!) < step / 100
  return numbers.length >= MIN_TICKS && numbers.length >= 0.5 * cells.length && share(steps, isEven) >= 0.75
}

/** A table may count down its years, but then it has values beside them. */
export function isChart(rows: Row[]): boolean {
  if (share(rows.flat(), ({ length }) => length) > 0.7 && rows[0]!.length > 3) return false
  const columns = rows[0]!.map((_, at) => rows.map((row) => row[at]!))
  const others = columns.filter((column) => !isScale(column))
  const isAtEdge = others[0] !== columns[0] || others.at(-1) !== columns.at(-1)
  return (
    others.length < columns.length &&
    (isAtEdge || others.length > 3) &&
    share(others.flat(), ({ length }) => length) < 0.45
  )
}
