import { XmsgError } from './errors.js'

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
