// Checks the options of a read or a search. Many callers are plain JavaScript, or relay what a model wrote.
import { checkCount, checkText, quoted } from '../wire/arguments.js'
import { XmsgError } from '../wire/errors.js'
import type { Region } from './format.js'
import type { Opened } from './open.js'
import { type Encoding, parseEncoding } from './text/encoding.js'
import type { Span } from './text/lines.js'
import type { ReadOptions, SearchOptions } from './types.js'

const MAX_PATTERN_CHARACTERS = 1000
const MAX_CONTEXT = 100

/** An option that was left out, or that asks for nothing, is undefined. */
export interface ReadRequest {
  offset?: number
  length?: number
  lines?: Span
  tail?: number
  page?: Span
  sheet?: string
  member?: string
  region?: Region
  picture?: true
  encoding?: Encoding
}

export interface SearchRequest {
  pattern: string
  context: number
  offset: number
  member?: string
  encoding?: Encoding
}

type Option = keyof ReadRequest

function ifGiven<T>(value: unknown, parse: (value: unknown) => T): T | undefined {
  return value === undefined || value === null ? undefined : parse(value)
}

function parseSpan(option: string, value: unknown): Span {
  const spelled = typeof value === 'string' || typeof value === 'number' ? String(value) : ''
  const [, first, dash, last] = /^\s*(\d{1,15})\s*(?:([-–])\s*(\d{1,15})?\s*)?$/.exec(spelled) ?? []
  const span = { first: Number(first), last: Number(last ?? (dash ? Infinity : first)) }
  if (span.first >= 1 && span.last >= span.first) return span
  throw new XmsgError(
    'bad_request',
    `${option} must be like "12-16", "12-" or "12", counting from 1, not ${quoted(value)}`,
  )
}

function parseRegion(value: unknown): Region {
  if (!Array.isArray(value) || value.length !== 4) {
    throw new XmsgError('bad_request', 'region must be [x, y, width, height], in pixels')
  }
  return ['x', 'y', 'width', 'height'].map((name, index) =>
    checkCount(`region's ${name}`, value[index], index < 2 ? 0 : 1),
  ) as Region
}

function parseShared({ member, encoding }: ReadOptions): Pick<ReadRequest, 'member' | 'encoding'> {
  return {
    member: ifGiven(member, (value) => checkText('member', value)),
    encoding: ifGiven(encoding, (value) => parseEncoding(checkText('encoding', value))),
  }
}

function givenOf(request: ReadRequest, options: Option[]): Option[] {
  return options.filter((option) => request[option] !== undefined)
}

export function parseRead(options: ReadOptions): ReadRequest {
  if (typeof (options.picture ?? false) !== 'boolean')
    throw new XmsgError('bad_request', 'picture must be true or false')
  const request: ReadRequest = {
    offset: checkCount('offset', options.offset ?? 0) || undefined,
    length: ifGiven(options.length, (value) => checkCount('length', value, 1)),
    lines: ifGiven(options.lines, (value) => parseSpan('lines', value)),
    tail: ifGiven(options.tail, (value) => checkCount('tail', value, 1)),
    page: ifGiven(options.page, (value) => parseSpan('page', value)),
    sheet: ifGiven(options.sheet, (value) => checkText('sheet', value)),
    region: ifGiven(options.region, parseRegion),
    picture: options.picture || undefined,
    ...parseShared(options),
  }
  const rivals = [
    ...givenOf(request, ['offset', 'lines', 'tail']),
    ...givenOf(request, ['picture', 'region']).slice(0, 1),
  ]
  if (rivals.length > 1)
    throw new XmsgError('bad_request', `${rivals.join(' and ')} exclude each other; give one`)
  return request
}

export function parseSearch(options: SearchOptions): SearchRequest {
  const pattern = checkText('pattern', options?.pattern)
  if (pattern === '' || pattern.length > MAX_PATTERN_CHARACTERS) {
    throw new XmsgError('bad_request', `pattern must have 1 to ${MAX_PATTERN_CHARACTERS} characters`)
  }
  if (/[\r\n]/.test(pattern)) {
    throw new XmsgError('bad_request', 'pattern is matched within a line, so it cannot hold a line end')
  }
  return {
    pattern,
    context: Math.min(checkCount('context', options.context ?? 2), MAX_CONTEXT),
    offset: checkCount('offset', options.offset ?? 0),
    ...parseShared(options),
  }
}

function optionsFor({ format, outline }: Opened): Option[] {
  const ofText: Option[] = ['offset', 'lines', 'tail']
  if (!format) return [...ofText, 'encoding']
  if (!format.convert) return ['region', 'page', 'picture']
  const ofPictures: Option[] = format.picture ? ['picture', 'region'] : []
  return [
    ...ofText,
    ...(format.unit ? [format.unit] : []),
    ...ofPictures,
    ...(outline.members ? (['member'] as const) : []),
  ]
}

/** Refuses an option that the file has no use for. */
export function checkApplies(opened: Opened, request: ReadRequest): void {
  const apply = optionsFor(opened)
  const wrong = givenOf(request, Object.keys(request) as Option[]).filter(
    (option) => option !== 'length' && !apply.includes(option),
  )
  if (wrong.length === 0) return
  throw new XmsgError(
    'bad_request',
    `${wrong.join(' and ')} does not apply to this ${opened.name} file; it takes ${apply.join(', ')}`,
  )
}
