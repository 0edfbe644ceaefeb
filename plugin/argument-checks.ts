// Checks of what a library's callers pass. Many are plain JavaScript, or relay what a model wrote.
import { XmsgError } from './wire/errors.js'

export function quoted(value: unknown): string {
  return typeof value === 'string' ? JSON.stringify(value.slice(0, 200)) : String(value)
}

export function checkText(field: string, value: unknown): string {
  if (typeof value !== 'string') throw new XmsgError('bad_request', `${field} must be a string`)
  return value
}

export function checkCount(field: string, value: unknown, min = 0): number {
  if (!Number.isSafeInteger(value) || (value as number) < min) {
    throw new XmsgError(
      'bad_request',
      `${field} must be a whole number, ${min} or more, not ${quoted(value)}`,
    )
  }
  return value as number
}

/** Fills in numeric options from their defaults. Each must be positive, and no more than its ceiling. */
export function settle<Name extends string>(
  defaults: Readonly<Record<Name, number>>,
  given: Partial<Record<NoInfer<Name>, number>>,
  ceilings: Partial<Record<NoInfer<Name>, number>> = {},
): Record<Name, number> {
  const settled = {} as Record<Name, number>
  for (const name of Object.keys(defaults) as Name[]) {
    const value = given[name] ?? defaults[name]
    const ceiling = ceilings[name] ?? Number.MAX_SAFE_INTEGER
    if (typeof value !== 'number' || !(value > 0 && value <= ceiling)) {
      throw new XmsgError(
        'bad_request',
        `${name} must be a number above 0 and at most ${ceiling}, not ${value}`,
      )
    }
    settled[name] = value
  }
  return settled
}
