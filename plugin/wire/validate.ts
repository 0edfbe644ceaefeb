import { readdirSync, readFileSync } from 'node:fs'
import { Ajv2020, type ErrorObject, type ValidateFunction } from 'ajv/dist/2020.js'
import { XmsgError } from './errors.js'
import type { Wire } from './types.js'

const FOLDER = new URL('../../schema/', import.meta.url)
const MAX_FAULTS = 5
/** Finding every fault takes quadratic time, so of a value with more parts than this only the first is named. */
const MAX_PARTS_FOR_ALL_FAULTS = 1000
const MAX_FIELD_CHARACTERS = 100

interface SchemaFile {
  $id: string
  $defs?: Record<string, unknown>
}

const files = readdirSync(FOLDER)
  .filter((name) => name.endsWith('.json'))
  .map((name) => JSON.parse(readFileSync(new URL(name, FOLDER), 'utf8')) as SchemaFile)

const addresses = new Map(
  files.flatMap(({ $id, $defs = {} }) => Object.keys($defs).map((name) => [name, `${$id}#/$defs/${name}`])),
)

function hasFewParts(value: unknown): boolean {
  const parts = [value]
  for (const part of parts) {
    if (typeof part !== 'object' || part === null) continue
    const children: unknown[] = Object.values(part)
    if (parts.length + children.length > MAX_PARTS_FOR_ALL_FAULTS) return false
    parts.push(...children)
  }
  return true
}

/** Compiles each definition at its first use, so that a short command pays only for what it needs. */
function compiler(options: { coerceTypes: boolean; allErrors: boolean }): (name: string) => ValidateFunction {
  let ajv: Ajv2020 | undefined
  return (name) => {
    ajv ??= new Ajv2020({
      ...options,
      schemas: files,
      allowUnionTypes: true,
      verbose: true,
      meta: false,
      validateSchema: false,
    })
    const validate = ajv.getSchema(addresses.get(name) ?? name)
    if (!validate) throw new TypeError(`schema/ has no definition named ${name}`)
    return validate
  }
}

function checker(coerceTypes: boolean): (name: string, value: unknown) => string | undefined {
  const untilFirstFault = compiler({ coerceTypes, allErrors: false })
  const withAllFaults = compiler({ coerceTypes, allErrors: true })
  return (name, value) => {
    const first = faults(untilFirstFault(name), value)
    return first !== undefined && hasFewParts(value) ? faults(withAllFaults(name), value) : first
  }
}

const faultsInJson = checker(false)
const faultsInQuery = checker(true)

function fieldOf(error: ErrorObject, child?: unknown): string {
  const path = error.instancePath.split('/').slice(1)
  const field = (typeof child === 'string' ? [...path, child] : path).join('.') || 'the value'
  return field.length > MAX_FIELD_CHARACTERS
    ? `${field.slice(0, MAX_FIELD_CHARACTERS).toWellFormed()}…`
    : field
}

function explain(error: ErrorObject): string {
  const field = fieldOf(error)
  switch (error.keyword) {
    case 'required':
      return `missing field ${fieldOf(error, error.params.missingProperty)}`
    case 'pattern':
      return `${field} must be ${String(error.parentSchema?.description ?? error.schema)}`
    case 'const':
    case 'enum':
      return `${field} must be ${[error.schema]
        .flat()
        .map((value) => JSON.stringify(value))
        .join(' or ')}`
    default:
      return `${field} ${error.message}`
  }
}

/** How `value` departs from a compiled schema, in words; undefined when it fits. */
export function faults(validate: ValidateFunction, value: unknown): string | undefined {
  if (validate(value)) return undefined
  const errors = validate.errors ?? []
  const isUnknown = (error: ErrorObject): boolean => error.keyword === 'additionalProperties'
  const unknown = errors.filter(isUnknown).map((error) => fieldOf(error, error.params.additionalProperty))
  const others = errors
    .filter((error) => !isUnknown(error))
    .slice(0, MAX_FAULTS)
    .map(explain)
  if (unknown.length > 0)
    others.unshift(`unknown field${unknown.length > 1 ? 's' : ''} ${unknown.join(', ')}`)
  return others.join('; ')
}

function accept<T>(value: unknown, detail: string | undefined): T {
  if (detail !== undefined) throw new XmsgError('bad_request', detail)
  return value as T
}

/** How `value` departs from a definition (or a whole file, by its `$id`) in schema/; undefined when it fits. */
export function mismatch(name: string, value: unknown): string | undefined {
  return faultsInJson(name, value)
}

/** Returns `value` as the named wire type, or throws `bad_request` naming every unknown field. */
export function check<Name extends keyof Wire>(name: Name, value: unknown): Wire[Name] {
  return accept(value, faultsInJson(name, value))
}

/** As `check`, for a parsed query string, whose numbers arrive as text. */
export function checkQuery<Name extends keyof Wire>(name: Name, query: object): Wire[Name] {
  const converted = { ...query }
  return accept(converted, faultsInQuery(name, converted))
}

/** An idempotency key or an upload id. Its limit is in bytes, which a schema can't express. */
export function checkKey(field: string, key: string): void {
  if (key === '' || Buffer.byteLength(key) > 128 || /\p{Cc}/u.test(key)) {
    throw new XmsgError('bad_request', `${field} must be 1 to 128 bytes with no control character`)
  }
}
