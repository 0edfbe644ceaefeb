// How large a result may be. An agent program cuts a larger one without telling us, so reading on would skip data.
import type { Program } from '../programs.js'

/** The least --max-result-bytes. */
export const MIN_RESULT_BYTES = 2000

/** What a result may hold beside its excerpt or list: the JSON block of a view, or a note. */
const HEAD_BYTES = 1500
const DEFAULT_EXCERPT_BYTES = 32_000
/** opencode cuts at 2,000. */
const MAX_LINES = 1900

const RESULT_BYTES_BY_PROGRAM: Partial<Record<Program, number>> = {
  // It cuts past about 25,000 tokens, and in dense data a byte can be a token.
  'claude-code': 24_000,
  // It cuts past about 10 KB, unless it knows the model.
  codex: 8000,
}

export interface LimitFlags {
  maxResultBytes?: number
  maxImageBytes?: number
}

export interface Limits {
  /** All of a result's text. */
  maxResultBytes: number
  /** The excerpt or the list in it. */
  maxBytes: number
  maxLines: number
  maxImageBytes?: number
}

export function limitsFor(program: Program | undefined, flags: LimitFlags): Limits {
  const maxResultBytes =
    flags.maxResultBytes ??
    (program && RESULT_BYTES_BY_PROGRAM[program]) ??
    DEFAULT_EXCERPT_BYTES + HEAD_BYTES
  const { maxImageBytes } = flags
  return { maxResultBytes, maxBytes: maxResultBytes - HEAD_BYTES, maxLines: MAX_LINES, maxImageBytes }
}

export function jsonBytes(value: unknown): number {
  return Buffer.byteLength(JSON.stringify(value))
}

/** As many of the first items as fit into `maxBytes` of JSON. */
export function fitting<Item>(items: readonly Item[], maxBytes: number): Item[] {
  let bytes = '['.length
  const firstLeft = items.findIndex((item) => (bytes += jsonBytes(item) + ','.length) > maxBytes)
  return items.slice(0, firstLeft === -1 ? undefined : firstLeft)
}

/** The longest start of a text that fits into `maxBytes` of JSON, in whole characters. */
export function fittingText(text: string, maxBytes: number): string {
  let bytes = '""'.length
  let end = 0
  for (const character of text) {
    if ((bytes += jsonBytes(character) - '""'.length) > maxBytes) break
    end += character.length
  }
  return text.slice(0, end)
}
