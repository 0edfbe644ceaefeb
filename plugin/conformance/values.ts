// The two small languages in a case: `${…}` in any value, and the patterns in `expect`.

export type Fields = Record<string, unknown>

const REFERENCE = /\$\{([^}]+)\}/g
const ONLY_REFERENCE = /^\$\{([^}]+)\}$/

function isFields(value: unknown): value is Fields {
  return typeof value === 'object' && value !== null && !Array.isArray(value) && !Buffer.isBuffer(value)
}

function lookUp(path: string, scope: Fields): unknown {
  const value = path.split('.').reduce<unknown>((parent, key) => (parent as Fields | undefined)?.[key], scope)
  if (value === undefined) throw new Error(`\${${path}} has no value`)
  return value
}

/** Replaces references. One that is a whole string keeps its type; the key `...` spreads an object. */
export function fill(value: unknown, scope: Fields): unknown {
  if (typeof value === 'string') {
    const path = ONLY_REFERENCE.exec(value)?.[1]
    if (path) return lookUp(path, scope)
    return value.replace(REFERENCE, (_, inner: string) => String(lookUp(inner, scope)))
  }
  if (Array.isArray(value)) return value.map((entry) => fill(entry, scope))
  if (!isFields(value)) return value
  const entries = Object.entries(value).map(([key, entry]) => [key, fill(entry, scope)])
  const { '...': spread, ...own } = Object.fromEntries(entries) as Fields
  return { ...(spread as Fields | undefined), ...own }
}

const OPERATORS: Record<string, (operand: never, actual: unknown) => boolean> = {
  $any: (choices: unknown[], actual) => choices.some((choice) => !difference(choice, actual)),
  $all: (demands: unknown[], actual) => demands.every((demand) => !difference(demand, actual)),
  $not: (pattern: unknown, actual) => difference(pattern, actual) !== undefined,
  $absent: (absent: boolean, actual) => (actual === undefined) === absent,
  $contains: (part: string, actual) => typeof actual === 'string' && actual.includes(part),
  $matches: (source: string, actual) => typeof actual === 'string' && new RegExp(source, 'u').test(actual),
  $length: (pattern: unknown, actual) => Array.isArray(actual) && !difference(pattern, actual.length),
  $includes: (pattern: unknown, actual) =>
    Array.isArray(actual) && actual.some((entry) => !difference(pattern, entry)),
  $below: (limit: number, actual) => typeof actual === 'number' && actual < limit,
}

/** The first place where `actual` does not fit `expected`. Objects may hold more; arrays may not. */
export function difference(expected: unknown, actual: unknown, place = 'answer'): string | undefined {
  if (Array.isArray(expected)) {
    if (!Array.isArray(actual) || actual.length !== expected.length) return place
    return expected.map((entry, index) => difference(entry, actual[index], `${place}.${index}`)).find(Boolean)
  }
  if (isFields(expected)) {
    return Object.entries(expected)
      .map(([key, entry]) => {
        if (!key.startsWith('$'))
          return isFields(actual) ? difference(entry, actual[key], `${place}.${key}`) : place
        const fits = OPERATORS[key]
        if (!fits) throw new Error(`a case may not use ${key}`)
        return fits(entry as never, actual) ? undefined : place
      })
      .find(Boolean)
  }
  if (Buffer.isBuffer(actual) && (typeof expected === 'string' || Buffer.isBuffer(expected))) {
    return actual.equals(Buffer.from(expected)) ? undefined : place
  }
  return expected === actual ? undefined : place
}

/** A pattern that names no error or status asks for a success. */
export function withOutcome(expected: Fields): Fields {
  if (Array.isArray(expected.$any)) return { $any: (expected.$any as Fields[]).map(withOutcome) }
  return 'error' in expected || 'status' in expected ? expected : { error: { $absent: true }, ...expected }
}
