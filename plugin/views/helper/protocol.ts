// What a helper process and its parent say to each other, and the bound on memory.
import type { HttpError } from '../../wire/types.js'

export const MAX_MEMORY_BYTES = 1024 ** 3

export const OUT_OF_MEMORY = 'Reading it takes more than 1 GiB of memory, the limit.'

/** Native code and WebAssembly meet a failed allocation by crashing, so the two can't be told apart. */
export const crashed = (how: string): string =>
  `It crashes its parser (${how}): it is damaged, or takes more than 1 GiB of memory, the limit.`

/** A helper says this once its parser is loaded. A crash before then can't be the file's fault. */
export const BEGUN = 'begun'

export interface Job {
  /** The URL of a module, and the name of the function to call in it. */
  module: string
  name: string
  args: unknown[]
}

export type Outcome = { value: unknown } | { unreadable: string } | { refusal: HttpError }

export interface Answer {
  outcome: Outcome
  /** False when the helper holds much memory, or a parser failed in a way that may have left it unsound. */
  reusable: boolean
}
