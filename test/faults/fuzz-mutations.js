// Ways to spoil a valid request. Every choice comes from `draw`, so a seed repeats a run.

/** JSON text for a value that JSON.stringify can't write. */
class Literal {
  constructor(text) {
    this.text = text
  }
  toString() {
    return this.text
  }
}

const ODD_NUMBERS = [0, -1, 1, 2, 0.5, 2 ** 31, 2 ** 32, 2 ** 53 - 1, 2 ** 53, -(2 ** 63), 1e308, 5e-324]
const ODD_STRINGS = [
  ...[
    '',
    ' ',
    '0',
    '-1',
    '1e3',
    'NaN',
    'null',
    'true',
    '.',
    '..',
    '@',
    'a@',
    '@b',
    'a@b@c',
    'bob@far',
    ':',
    ',',
  ],
  ...[
    '%',
    '%00',
    '%ff',
    '%c0%80',
    "'",
    '"',
    '\\',
    '*',
    '\0',
    'a\0b',
    '\r\n',
    '\u001b[2J',
    '\ud800',
    'a\udc00',
  ],
  ...[
    'é',
    'ı',
    '\u202e',
    '\ufeff',
    '😀',
    '__proto__',
    'constructor',
    'toString',
    'xmsg_',
    'a/b; c="',
    '====',
  ],
  ...['a'.repeat(129), 'é'.repeat(300), '9'.repeat(400), '\u0301'.repeat(5000), 'a'.repeat(70_000)],
]
const ODD_VALUES = [
  ...[
    null,
    true,
    false,
    [],
    {},
    [null],
    [[]],
    [{}],
    { toString: null },
    { length: 1e9 },
    Array(2000).fill({}),
  ],
  ...['1e999', '-0', '{"__proto__":{"a":1}}', '['.repeat(20_000) + ']'.repeat(20_000)].map(
    (text) => new Literal(text),
  ),
  ...ODD_NUMBERS,
  ...ODD_STRINGS,
]
const ODD_KEYS = [
  '',
  '__proto__',
  'constructor',
  'toJSON',
  'status',
  'as_agent',
  'schema_version',
  'from',
  'session',
]
const ODD_BYTES = [0x00, 0x0a, 0x0d, 0x20, 0x22, 0x25, 0x2c, 0x3a, 0x5b, 0x5c, 0x7b, 0x7d, 0x80, 0xc3, 0xff]

export function pick(draw, choices) {
  return choices[draw(choices.length)]
}

const isContainer = (value) => typeof value === 'object' && value !== null && !(value instanceof Literal)

/** A copy of `value` with one thing changed, at any depth. `donor` is another request, whose fields it may get. */
export function mutate(draw, value, donor) {
  const entries = Object.entries(value)
  const at = draw(entries.length + 1)
  const [key, old] = entries[at] ?? []
  const [donorKey, donorValue] = pick(draw, [
    ...Object.entries(donor),
    [pick(draw, ODD_KEYS), pick(draw, ODD_VALUES)],
  ])
  const choice = draw(8)

  if (key === undefined) entries.push([donorKey, donorValue])
  else if (isContainer(old) && choice > 1) entries[at] = [key, mutate(draw, old, donor)]
  else if (choice === 0) entries.splice(at, 1)
  else if (choice === 1 || choice === 2) entries[at] = [key, pick(draw, ODD_VALUES)]
  else if (choice === 3) entries[at] = [key, donorValue]
  // A value of the right type passes the schema, and so reaches the code behind it.
  else if (typeof old === 'number') entries[at] = [key, pick(draw, ODD_NUMBERS)]
  else entries[at] = [key, (choice === 4 && typeof old === 'string' ? old : '') + pick(draw, ODD_STRINGS)]

  return Array.isArray(value) ? entries.map(([, entry]) => entry) : Object.fromEntries(entries)
}

export function toJson(value) {
  if (value instanceof Literal) return value.text
  if (!isContainer(value)) return JSON.stringify(value)
  if (Array.isArray(value)) return `[${value.map(toJson)}]`
  return `{${Object.entries(value).map(([key, entry]) => `${JSON.stringify(key)}:${toJson(entry)}`)}}`
}

/** Cuts the bytes short, or overwrites or inserts one. */
export function garble(draw, bytes) {
  const at = draw(bytes.length)
  const odd = Buffer.of(pick(draw, ODD_BYTES))
  return Buffer.concat([
    bytes.subarray(0, at),
    ...pick(draw, [[], [odd, bytes.subarray(at)], [odd, bytes.subarray(at + 1)]]),
  ])
}
