// The place from which a search goes on. A caller gets it as `resume`, and gives that back.
import { crc32 } from 'node:zlib'
import { XmsgError } from '../../../wire/errors.js'

/** A place in a text. */
export interface Position {
  number: number
  /** The byte offset of the line, or of a piece of it. */
  offset: number
  /** For a piece that is not the line's first: where the line starts. */
  lineOffset?: number
  /** How many shown characters from there have been dealt with. */
  skip: number
}

export interface Cursor {
  /** From the outermost in: which file of a message, and which part or member of each node, counted from 0. */
  steps: number[]
  /** Absent for the start. */
  position?: Position
}

/** With other options, the same numbers would name another place, and lines would be passed over unseen. */
function sealed(numbers: string, options: unknown[]): string {
  return `${numbers}:${crc32(JSON.stringify([numbers, options])).toString(36)}`
}

/** `options` are those that decide what is searched. */
export function spellCursor({ steps, position }: Cursor, options: unknown[]): string {
  const { number, offset, skip, lineOffset } = position ?? {}
  const numbers = [number, offset, skip, lineOffset].filter((value) => value !== undefined)
  return sealed(`${steps.join('.')}:${numbers.join('.')}`, options)
}

export function parseCursor(given: string, options: unknown[]): Cursor {
  const [numbers = '', ...lists] = /^([\d.]*):([\d.]*)(?=:)/.exec(given) ?? []
  if (sealed(numbers, options) !== given) {
    throw new XmsgError(
      'bad_request',
      'resume must be that of an earlier search, with the same pattern and place; to search anew, leave it out',
    )
  }
  const [steps = [], position = []] = lists.map((list) => list.match(/\d+/g)?.map(Number))
  const [number, offset = 0, skip = 0, lineOffset] = position
  return { steps, ...(number !== undefined && { position: { number, offset, skip, lineOffset } }) }
}
