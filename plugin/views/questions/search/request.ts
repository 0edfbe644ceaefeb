// Checks the options of a search.
import { checkCount, checkText } from '../../../argument-checks.js'
import { XmsgError } from '../../../wire/errors.js'
import { ifGiven, parsePlace, type PlaceRequest } from '../../options.js'
import type { SearchOptions } from './index.js'
import { type Cursor, parseCursor } from './resume.js'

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
