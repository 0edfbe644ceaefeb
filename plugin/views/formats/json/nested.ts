// The type of a column that holds objects or lists. DuckDB's own guess would make every fraction a DOUBLE.
import { NumberRange, storedNumber } from '../../tables/reading/numbers.js'
import { isObject } from './records.js'

/** An object with more keys than this is a map rather than a record, and stays JSON. */
const MAX_KEYS = 200
const MAX_DEPTH = 12
/** A number that was quoted because it is long. */
const LONG_NUMBER = /^-?[1-9](?=[\d.]{15})\d*(?:\.\d+)?$/

export class NestedType {
  readonly #kinds = new Set<string>()
  readonly #range = new NumberRange()
  readonly #fields = new Map<string, NestedType>()
  #items?: NestedType

  add(value: unknown, depth = 0): void {
    if (value === null || this.#kinds.has('any')) return
    if (depth > MAX_DEPTH || this.#fields.size > MAX_KEYS) return void this.#kinds.add('any')
    this.#kinds.add(
      Array.isArray(value)
        ? 'list'
        : typeof value === 'string' && LONG_NUMBER.test(value)
          ? 'long'
          : typeof value,
    )
    if (typeof value === 'number' && Number.isFinite(value)) this.#range.add(storedNumber(value).point!)
    if (typeof value === 'string' && LONG_NUMBER.test(value)) this.#range.add(value)
    if (Array.isArray(value))
      for (const item of value) (this.#items ??= new NestedType()).add(item, depth + 1)
    if (!isObject(value)) return
    for (const [key, field] of Object.entries(value)) {
      if (!this.#fields.has(key)) this.#fields.set(key, new NestedType())
      this.#fields.get(key)!.add(field, depth + 1)
    }
  }

  /** As `json_transform` takes it. */
  get structure(): unknown {
    const kinds = [...this.#kinds].sort().join(' ')
    if (kinds === 'list') return [this.#items?.structure ?? 'JSON']
    if (kinds === 'boolean') return 'BOOLEAN'
    if (/^(long )?number$/.test(kinds)) return this.#range.type ?? 'VARCHAR'
    if (!/any|list|object/.test(kinds)) return 'VARCHAR'
    // A STRUCT's names must not be empty, nor differ only in case.
    const names = new Set([...this.#fields.keys()].filter(Boolean).map((key) => key.toLowerCase()))
    if (kinds !== 'object' || names.size === 0 || names.size < this.#fields.size || names.size > MAX_KEYS)
      return 'JSON'
    return Object.fromEntries([...this.#fields].map(([key, field]) => [key, field.structure]))
  }
}
