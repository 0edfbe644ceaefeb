// Checks the options of a read.
import { checkCount } from '../../../argument-checks.js'
import { XmsgError } from '../../../wire/errors.js'
import { ifGiven, parsePlace, parseSpan, parseSwitch, type PlaceRequest } from '../../options.js'
import type { Span } from '../../text/lines.js'
import type { Region } from '../../tree.js'
import type { PlaceOptions } from '../../types.js'

export interface ReadOptions extends PlaceOptions {
  /** Where to start, in bytes of the text: the last result's `next`. */
  offset?: number
  /** The most bytes of UTF-8 in the text that is shown; never more than `maxResultBytes`. */
  length?: number
  /** `"120-160"`, `"120-"` or `"120"`, from 1. */
  lines?: string | number
  /** How many of the last lines to show. */
  tail?: number
  region?: Region
  /** Shows a PDF's page as an image. */
  picture?: boolean
}

export interface ReadRequest extends PlaceRequest {
  offset?: number
  length?: number
  lines?: Span
  tail?: number
  region?: Region
  picture?: true
}

function parseRegion(value: unknown): Region {
  if (!Array.isArray(value) || value.length !== 4) {
    throw new XmsgError('bad_request', 'region must be [x, y, width, height], in pixels')
  }
  return ['x', 'y', 'width', 'height'].map((name, index) =>
    checkCount(`region's ${name}`, value[index], index < 2 ? 0 : 1),
  ) as Region
}

export function parseRead(options: ReadOptions): ReadRequest {
  const request: ReadRequest = {
    offset: checkCount('offset', options.offset ?? 0) || undefined,
    length: ifGiven(options.length, (value) => checkCount('length', value, 1)),
    lines: ifGiven(options.lines, (value) => parseSpan('lines', value)),
    tail: ifGiven(options.tail, (value) => checkCount('tail', value, 1)),
    region: ifGiven(options.region, parseRegion),
    picture: parseSwitch('picture', options.picture),
    ...parsePlace(options),
  }
  const given = (...names: (keyof ReadRequest)[]): string[] =>
    names.filter((name) => request[name] !== undefined)
  const rivals = [...given('offset', 'lines', 'tail'), ...given('picture', 'region').slice(0, 1)]
  if (rivals.length > 1)
    throw new XmsgError('bad_request', `${rivals.join(' and ')} exclude each other; give one`)
  return request
}
