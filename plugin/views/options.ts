// The options that several questions take. Many callers are plain JavaScript, or relay what a model wrote.
import { checkText, quoted } from '../argument-checks.js'
import { XmsgError } from '../wire/errors.js'
import { type Encoding, parseEncoding } from './text/encoding.js'
import type { Span } from './text/lines.js'
import type { Node } from './tree.js'
import type { PlaceOptions } from './types.js'

/** An option that was left out, or that asks for nothing, is undefined. */
export interface PlaceRequest {
  member?: string
  page?: Span
  sheet?: string
  encoding?: Encoding
  rendered?: true
  ocr?: true
}

export function ifGiven<T>(value: unknown, parse: (value: unknown) => T): T | undefined {
  return value === undefined || value === null ? undefined : parse(value)
}

export function parseSpan(option: string, value: unknown): Span {
  const spelled = typeof value === 'string' || typeof value === 'number' ? String(value) : ''
  const [, first, dash, last] = /^\s*(\d{1,15})\s*(?:([-–])\s*(\d{1,15})?\s*)?$/.exec(spelled) ?? []
  const span = { first: Number(first), last: Number(last ?? (dash ? Infinity : first)) }
  if (span.first >= 1 && span.last >= span.first) return span
  throw new XmsgError(
    'bad_request',
    `${option} must be like "12-16", "12-" or "12", counting from 1, not ${quoted(value)}`,
  )
}

export function parseSwitch(option: string, value: unknown): true | undefined {
  if (typeof (value ?? false) !== 'boolean')
    throw new XmsgError('bad_request', `${option} must be true or false`)
  return value ? true : undefined
}

export function parsePlace({ member, page, sheet, encoding, rendered, ocr }: PlaceOptions): PlaceRequest {
  return {
    page: ifGiven(page, (value) => parseSpan('page', value)),
    sheet: ifGiven(sheet, (value) => checkText('sheet', value)),
    member: ifGiven(member, (value) => checkText('member', value)),
    encoding: ifGiven(encoding, (value) => parseEncoding(checkText('encoding', value))),
    rendered: parseSwitch('rendered', rendered),
    ocr: parseSwitch('ocr', ocr),
  }
}

function optionsFor(node: Node): string[] {
  if (node.kind === 'image')
    return ['region', 'page', 'picture', ...(node.text ? ['offset', 'lines', 'tail'] : [])]
  return [
    ...(node.text ? ['offset', 'lines', 'tail'] : []),
    ...(node.kind === 'text' ? ['encoding'] : []),
    ...(node.holds ? [node.holds] : []),
    ...(node.picture ? ['picture', 'region'] : []),
    ...(node.members ? ['member'] : []),
  ]
}

/** Refuses an option that is given, but that the file has no use for. */
export function checkApplies(node: Node, options: object): void {
  const apply = optionsFor(node)
  const wrong = Object.entries(options).filter(
    ([name, value]) => value !== undefined && !apply.includes(name),
  )
  if (wrong.length === 0) return
  // Most documents have no members, and the others name theirs in their text.
  const offered = apply.filter((name) => name !== 'member' || node.kind === 'archive')
  throw new XmsgError(
    'bad_request',
    `${wrong.map(([name]) => name).join(' and ')} does not apply to this ${node.name} file; it takes ${offered.join(', ')}`,
  )
}
