// What a sender is told about the files that went.
import { describeLeftOut } from './left-out.js'
import type { StagedFile } from './stage.js'

export interface Remarks {
  warnings: string[]
  leftOut: string[]
  compressed: string[]
}

/** `remedy` gives the words that end a warning about a secret: how to take back the file at that index. */
export function remarksOn(
  files: readonly StagedFile[],
  { remedy, maxNamed }: { remedy: (index: number) => string; maxNamed?: number },
): Remarks {
  return {
    warnings: [
      ...files.flatMap(({ secret }, index) => (secret ? [secret + remedy(index)] : [])),
      ...files.flatMap(({ warning }) => warning ?? []),
    ],
    leftOut: files.flatMap(({ ref, leftOut }) =>
      describeLeftOut(leftOut, maxNamed).map((line) => `${ref.name}: ${line}`),
    ),
    compressed: files.flatMap(({ ref, compressedFrom: from }) =>
      from
        ? [
            `${from.name} (${from.size} bytes) was over the limit, and went as ${ref.name} (${ref.size} bytes)`,
          ]
        : [],
    ),
  }
}
