import type { Text } from '../tree.js'
import { runsOf } from './runs.js'

const MAX_CHARACTERS = 1000

/** Gives `take` the start of each line, without blanks at its end, and its number. */
export async function linesIn(
  text: Text,
  signal: AbortSignal,
  take: (line: string, number: number) => void,
): Promise<void> {
  for await (const run of runsOf(text, { afterChunk: () => signal.throwIfAborted() })) {
    const lines = run.inUtf8().toString().split('\n', run.count)
    lines.forEach((line, at) => take(line.slice(0, MAX_CHARACTERS).trimEnd(), run.number + at))
  }
}
