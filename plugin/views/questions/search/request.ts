// Checks the options of a search.
import { checkCount, checkText } from '../../../argument-checks.js'
import { XmsgError } from '../../../wire/errors.js'
import { ifGiven, parsePlace, type PlaceRequest } from '../../options.js'
import type { PlaceOptions } from '../../types.js'
import { type Cursor, parseCursor } from './resume.js'

export interface SearchOptions extends PlaceOptions {
  /** A regular expression in RE2's syntax. It ignores case unless it has a capital. */
  pattern: string
  /** How many lines to show before and after each match. By default 2. */
  context?: number
  /** How many matching lines to skip: the last result's `next`. */
  offset?: number
  /** The last result's `resume`. The pattern and the place must be the same. */
  resume?: string
}

/** A search is complete when it has `matches`, and neither `resume` nor `unsearched`. */
export interface SearchFacts {
  /** How many matches there are, where `matches` counts lines. */
  occurrences: number
  /** Where to go on, if the search ran out of time, or a line's matches out of room. */
  resume: string
  /** How many files, pages and lines could not be looked into. */
  unsearched: number
}

const MAX_PATTERN_CHARACTERS = 1000
const MAX_CONTEXT = 100

export interface SearchRequest extends PlaceRequest {
  pattern: string
  context: number
  offset: number
  resume?: Cursor
}

/** What must stay the same for a search to go on. */
export function fixedOptions(request: SearchRequest): unknown[] {
  const { pattern, member, page, sheet, encoding, rendered, ocr } = request
  return [pattern, member, page, sheet, encoding?.name, rendered, ocr]
}

export function parseSearch(options: SearchOptions): SearchRequest {
  const pattern = checkText('pattern', options?.pattern)
  if (pattern === '' || pattern.length > MAX_PATTERN_CHARACTERS) {
    throw new XmsgError('bad_request', `pattern must have 1 to ${MAX_PATTERN_CHARACTERS} characters`)
  }
  if (/[\r\n]/.test(pattern)) {
    throw new XmsgError('bad_request', 'pattern is matched within a line, so it cannot hold a line end')
  }
  const request = {
    pattern,
    context: Math.min(checkCount('context', options.context ?? 2), MAX_CONTEXT),
    offset: checkCount('offset', options.offset ?? 0),
    ...parsePlace(options),
  }
  const parse = (value: unknown): Cursor => parseCursor(checkText('resume', value), fixedOptions(request))
  return { ...request, resume: ifGiven(options.resume, parse) }
}
