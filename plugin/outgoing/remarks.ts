// What a sender is told about the files that went.
import type { LeftOut } from './folder.js'
import type { StagedFile } from './stage.js'

/** The list goes to a terminal or into a model's context, so it has an end. */
const MAX_NAMED = 30

/** Names what was left out, as `.env (looks like a secret)`. A long list is cut, and ends with a count of the rest. */
export function describeLeftOut(leftOut: readonly LeftOut[], maxNamed = MAX_NAMED): string[] {
  const named = leftOut.slice(0, maxNamed).map(({ path, reason }) => `${path} (${reason})`)
  return leftOut.length > maxNamed ? [...named, `and ${leftOut.length - maxNamed} more`] : named
}

export interface Remarks {
  warnings: string[]
  leftOut: string[]
}

/** `remedy` gives the words that end a warning about a secret: how to take back the file at that index. */
export function remarksOn(
  files: readonly StagedFile[],
  { remedy, maxNamed }: { remedy: (index: number) => string; maxNamed?: number },
): Remarks {
  return {
    warnings: files.flatMap(({ ref, looksSecret }, index) =>
      looksSecret ? [`${ref.name} looks like a secret, and was sent${remedy(index)}`] : [],
    ),
    leftOut: files.flatMap(({ ref, leftOut }) =>
      describeLeftOut(leftOut, maxNamed).map((line) => `${ref.name}: ${line}`),
    ),
  }
}
