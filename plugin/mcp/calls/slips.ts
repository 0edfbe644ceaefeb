// Mends the slips that models make in arguments, where a slip has one meaning. What is still wrong afterwards is
// left as it is, for the tool's schema to refuse by name. The walk follows the schema, so input can't make it deep.

/** The part of JSON Schema that says what a value should be. */
export interface Shape {
  type?: string
  properties?: Record<string, Shape>
  required?: string[]
  items?: Shape
}

type Fields = Record<string, unknown>

const FILE_ID = /^(attachment:)?[0-9a-f]{64}$/

/** White space around these is never meant. */
const NAMING_FIELDS = ['id', 'fromAttachment', 'message_id', 'to', 'since']

function isFields(value: unknown): value is Fields {
  return typeof value === 'object' && value !== null && !Array.isArray(value)
}

/** The value that a text spells in JSON. Any other text stays as it is. */
export function spelled(text: string): unknown {
  try {
    return JSON.parse(text)
  } catch {
    return text
  }
}

/** What a model puts into a field that it must fill but has no use for, as in OpenAI's strict mode. */
function isFiller(value: unknown): boolean {
  return Array.isArray(value) ? value.every((entry) => entry === 0) : !value
}

/** The few places where such a value is meant. */
function isMeant(name: string, fields: Fields): boolean {
  switch (name) {
    case 'index':
      return fields.index === 0 && !isFiller(fields.message_id)
    case 'context':
      return fields.context === 0
    case 'text':
      return (
        fields.text === '' &&
        !isFiller(fields.name) &&
        ['path', 'id', 'project', 'message_id'].every((other) => isFiller(fields[other]))
      )
    default:
      return false
  }
}

/** A filler counts as left out, except in the fields that are `required` or named in `neverDropped`. */
export function mendFields(given: Fields, shape: Shape, neverDropped: string[] = []): Fields {
  const { properties = {}, required = [] } = shape
  const isOptional = (name: string): boolean =>
    Object.hasOwn(properties, name) && !required.includes(name) && !neverDropped.includes(name)
  const mended = Object.entries(given)
    .filter(([, value]) => value !== null)
    .map(([name, value]): [string, unknown] => {
      if (!Object.hasOwn(properties, name) || (isOptional(name) && isFiller(value))) return [name, value]
      const isName = NAMING_FIELDS.includes(name) && typeof value === 'string'
      return [name, isName ? value.trim() : mend(value, properties[name]!)]
    })
  const fields = Object.fromEntries(mended)
  return Object.fromEntries(
    mended.filter(([name, value]) => !isOptional(name) || !isFiller(value) || isMeant(name, fields)),
  )
}

function mendList(given: unknown, items: Shape = {}): unknown {
  const parsed = typeof given === 'string' ? spelled(given) : given
  if (Array.isArray(parsed)) return parsed.map((entry) => mend(entry, items))
  if (items.type !== 'object' && typeof given === 'string') return mendList(given.split(','), items)
  const isOneEntry = items.type === 'object' && (typeof given === 'string' || isFields(given))
  return isOneEntry ? [mend(given, items)] : given
}

function mendObject(given: unknown, shape: Shape): unknown {
  const parsed = typeof given === 'string' ? spelled(given) : given
  if (isFields(parsed)) return mendFields(parsed, shape)
  if (typeof given !== 'string' || !shape.properties?.path) return given
  return FILE_ID.test(given) ? { id: given } : { path: given }
}

function mend(given: unknown, shape: Shape): unknown {
  switch (shape.type) {
    case 'object':
      return mendObject(given, shape)
    case 'array':
      return mendList(given, shape.items)
    case 'string':
      return typeof given === 'number' ? String(given) : given
    default: {
      const parsed = typeof given === 'string' ? spelled(given.toLowerCase()) : given
      return typeof parsed === (shape.type === 'boolean' ? 'boolean' : 'number') ? parsed : given
    }
  }
}

/** A path without the quotes and the white space that a model put around it. */
export function cleanPath(path: string): string {
  return path
    .trim()
    .replace(/^(["'`])(.*)\1$/s, '$2')
    .trim()
}
