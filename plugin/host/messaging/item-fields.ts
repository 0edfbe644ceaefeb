import type { Admission, Item, ItemField, Principal } from '../../contract.js'
import { XmsgError } from '../../wire/errors.js'
import { check } from '../../wire/validate.js'
import type { Wire } from '../../wire/types.js'
import type { Extras } from '../store/items.js'

/** The fields that plugins add to a send or reply, by name. */
export type FieldValues = Record<string, unknown>

/** What has changed about each field while its item was held, in its plugin's own words. */
export type FieldUpdates = Record<string, string | undefined>

/** Runs the plugins' hooks on their fields of send and reply. */
export class ItemFields {
  constructor(private readonly fields: readonly ItemField[]) {}

  /**
   * Validates a request, apart from the plugins' fields. The schemas describe the whole wire, so `ownFields` says
   * what the host itself takes: any other field is unknown unless a plugin has registered it.
   */
  parse<Name extends keyof Wire>(
    name: Name,
    request: object,
    ownFields: readonly (keyof Wire[Name])[],
  ): { request: Wire[Name]; given: FieldValues } {
    const own: Record<string, unknown> = { ...request }
    const given: FieldValues = {}
    for (const field of this.fields) {
      given[field.name] = own[field.name]
      delete own[field.name]
    }
    const unknown = Object.keys(own).filter((key) => !(ownFields as readonly string[]).includes(key))
    if (unknown.length > 0) {
      throw new XmsgError(
        'bad_request',
        `unknown field${unknown.length > 1 ? 's' : ''} ${unknown.join(', ')}`,
      )
    }
    return { request: check(name, own), given }
  }

  /** The plugins' fields of a peer's record. */
  pick(record: Readonly<FieldValues>): FieldValues {
    return Object.fromEntries(this.#present(record).map(({ name }) => [name, record[name]]))
  }

  areAbsent(given: FieldValues): boolean {
    return this.#present(given).length === 0
  }

  /** For `check_send`, where a field is true if the send would have it. Gives what the plugins add to the answer. */
  async foresee(asked: FieldValues, kind: Item['kind'], admission: Admission): Promise<object> {
    const facts = {}
    for (const field of this.fields)
      if (asked[field.name]) Object.assign(facts, await field.foresee?.(kind, admission))
    return facts
  }

  normalise(given: FieldValues, updates: FieldUpdates = {}): FieldValues {
    const values: FieldValues = {}
    for (const field of this.#present(given))
      values[field.name] = field.normalise(given[field.name], updates[field.name])
    return values
  }

  async prepare(values: FieldValues, sender: Principal): Promise<void> {
    for (const field of this.#present(values)) await field.prepare?.(values[field.name], sender)
  }

  admit(values: FieldValues, admission: Admission): void {
    for (const field of this.#present(values)) field.admit(values[field.name], admission)
  }

  /** Runs commit, then describe. */
  commit(values: FieldValues, item: Item): Extras {
    const extras: Extras = { envelopeLines: [], fields: {} }
    for (const field of this.#present(values)) {
      field.commit(values[field.name], item)
      const { envelopeLines, value } = field.describe(values[field.name], item)
      extras.envelopeLines.push(...envelopeLines)
      extras.fields[field.name] = value
    }
    return extras
  }

  /** Whether `values` are those that were stored with the item. */
  match(values: FieldValues, item: Item, stored: Extras): boolean {
    const described = this.#present(values).map((field) => [
      field.name,
      field.describe(values[field.name], item).value,
    ])
    return JSON.stringify(Object.fromEntries(described)) === JSON.stringify(stored.fields)
  }

  leaving(stored: Extras, item: Item): FieldUpdates {
    return Object.fromEntries(
      this.#present(stored.fields).map((field) => [field.name, field.leaving?.(item)]),
    )
  }

  settled(stored: Extras, item: Item): void {
    for (const field of this.#present(stored.fields)) field.settled?.(item)
  }

  removed(stored: Extras, item: Item): void {
    for (const field of this.#present(stored.fields)) field.removed?.(item)
  }

  /** A peer's refusal, with what the plugins know of its cause. */
  explain(values: FieldValues, refusal: XmsgError): XmsgError {
    const causes = this.#present(values).flatMap(
      (field) => field.explain?.(values[field.name], refusal) ?? [],
    )
    return new XmsgError(refusal.code, [refusal.detail, ...causes].join('. '))
  }

  #present(values: FieldValues): ItemField[] {
    return this.fields.filter((field) => values[field.name] !== undefined)
  }
}
