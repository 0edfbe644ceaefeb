// Splits lines into fields. It forgives what people's files have: spaces around quotes, stray quotes and ragged rows.
import type { NumberedRow } from '../../tables/reading/cells.js'
import { Unreadable } from '../../tree.js'

/** In a tie, the earlier wins: a comma is also found in numbers and prose. */
const SEPARATORS = ['\t', ';', '|', ',']
const SAMPLE_LINES = 200
/** A first line by which Excel is told the separator. */
const SEPARATOR_LINE = /^"?sep=(.)"?\s*$/i
/** How an export keeps Excel from dropping an id's zeros. */
const KEPT_AS_TEXT = /^="(.*)"$/

/** Where the quote is that ends a field's text, from `from` on; -1 if this line has none. */
function closingQuote(line: string, from: number): number {
  let at = line.indexOf('"', from)
  while (at >= 0 && line[at + 1] === '"') at = line.indexOf('"', at + 2)
  return at
}

export interface CsvRecord extends NumberedRow {
  cells: string[]
  /** Whether a quote ended a field's text before the field's end. */
  hasStrayQuote?: boolean
}

export function* recordsOf(source: Iterable<string>, separator: string): Generator<CsvRecord, void> {
  let place = 0
  /** A record whose last field goes on in the next line. */
  let open: CsvRecord | undefined
  for (const line of source) {
    if (++place === 1 && SEPARATOR_LINE.test(line)) continue
    if (!open && !line.includes('"')) {
      yield { place, cells: line.split(separator) }
      continue
    }
    const record: CsvRecord = open ?? { place, cells: [] }
    for (let at = 0; at <= line.length;) {
      let text = ''
      let start = at
      while (!open && line[start] === ' ') start++
      const isQuoted = open !== undefined || line[start] === '"'
      if (isQuoted) {
        const from = open ? 0 : start + 1
        const end = closingQuote(line, from)
        text =
          (open ? `${record.cells.pop()}\n` : '') +
          line.slice(from, end < 0 ? undefined : end).replaceAll('""', '"')
        open = end < 0 ? record : undefined
        at = end < 0 ? line.length : end + 1
      }
      const next = line.indexOf(separator, at)
      const rest = line.slice(at, next < 0 ? undefined : next)
      if (isQuoted && rest.trim()) record.hasStrayQuote = true
      record.cells.push(
        !isQuoted ? rest.replace(KEPT_AS_TEXT, '$1') : rest.trim() ? `"${text}"${rest}` : text,
      )
      at += rest.length + 1
    }
    if (!open) yield record
  }
  if (open)
    throw new Unreadable(
      `A quote in line ${open.place} is never closed, so the rows after it can't be told apart.`,
    )
}

/** The separator that gives the most lines the same number of fields. Undefined if most lines have none. */
export function separatorOf(lines: string[]): string | undefined {
  const declared = SEPARATOR_LINE.exec(lines[0] ?? '')?.[1]
  if (declared) return declared
  const sample = lines
    .join('\n')
    .replace(/(?<![^\n\t;|, ])"[^"]*(?:""[^"]*)*(?:"|$)/g, 'x')
    .split('\n')
  const filled = sample.filter((line) => line.trim()).slice(0, SAMPLE_LINES)
  const scores = SEPARATORS.map((separator) => {
    const counts = filled.map((line) => line.split(separator).length).filter((count) => count > 1)
    const most = Math.max(0, ...counts.map((count) => counts.filter((other) => other === count).length))
    // One column of numbers with decimal commas has a header without any.
    const isOneColumn =
      !filled[0]?.includes(separator) && filled.slice(1).every((line) => /^-?[\d.]+(,\d+)?$/.test(line))
    return counts.length * 3 < filled.length || isOneColumn ? 0 : most
  })
  const best = Math.max(...scores)
  return best > 0 ? SEPARATORS[scores.indexOf(best)] : undefined
}
