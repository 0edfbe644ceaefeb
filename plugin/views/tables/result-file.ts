// A statement's result on disk: a header and then a line for each row, as CSV in JSON strings.
import { createReadStream } from 'node:fs'
import { TextFile } from '../text/text-file.js'

/** Rows past this many characters are counted, but not kept. */
const MAX_CHARACTERS = 64 * 1024 ** 2

export type Row = (string | null)[]

export interface Result {
  rows: number
  /** How many of them are in the file. */
  keptRows: number
}

/** NULL is an empty field, and an empty text is `""`. */
export function csvLine(row: Row): string {
  const field = (value: string | null): string =>
    value !== null && /^$|[",\r\n]/.test(value) ? `"${value.replaceAll('"', '""')}"` : (value ?? '')
  return row.map(field).join(',')
}

/** Rows that are only spelled out if there is room for them. */
export interface Batch {
  count: number
  rows(): Row[]
}

export async function writeResult(
  path: string,
  header: string[],
  batches: AsyncIterable<Batch> | Iterable<Batch>,
): Promise<Result> {
  const result = { rows: 0, keptRows: 0 }
  let characters = 0
  await TextFile.write(path, async (file) => {
    file.add(JSON.stringify(csvLine(header)))
    for await (const batch of batches) {
      result.rows += batch.count
      if (characters > MAX_CHARACTERS) continue
      const lines = batch.rows().map((row) => JSON.stringify(csvLine(row)))
      for (const line of lines) file.add(line)
      characters += lines.reduce((sum, line) => sum + line.length, 0)
      result.keptRows += batch.count
    }
  })
  return result
}

/** The header, and then the rows from `offset` on. */
export async function* resultLines(path: string, offset: number): AsyncGenerator<string, void> {
  let row = -1
  let pieces: Buffer[] = []
  for await (const chunk of createReadStream(path) as AsyncIterable<Buffer>) {
    for (let start = 0; start < chunk.length; row++) {
      const end = chunk.indexOf('\n', start)
      const isWanted = row < 0 || row >= offset
      if (isWanted) pieces.push(chunk.subarray(start, end < 0 ? undefined : end))
      if (end < 0) break
      if (isWanted) yield JSON.parse(Buffer.concat(pieces).toString()) as string
      pieces = []
      start = end + 1
    }
  }
}
