// What a document's text leaves out, so that its notes can say so.
import { someOf } from '../../advice.js'
import { oneLine } from '../markdown.js'

const MAX_LIST_BYTES = 200

/** `thing` is in the singular, with its plural's ending as `(s)` or `(es)`. */
export function counted(count: number, thing: string): string {
  return `${count} ${thing.replace(/\((e?s)\)/g, count === 1 ? '' : '$1')}`
}

export class Omissions {
  readonly #counts = new Map<string, number>()
  /** The cause for each part that could not be read. */
  readonly #losses = new Map<string, string>()
  #members = 0

  /** `thing` is as `counted` takes it, and never the document's own words. */
  count(thing: string, times = 1): void {
    if (times > 0) this.#counts.set(thing, (this.#counts.get(thing) ?? 0) + times)
  }

  /** The same, for a thing that can be read as a member. */
  countMember(thing: string): void {
    this.count(thing)
    this.#members++
  }

  /** `cause` is a sentence. */
  lose(part: string, cause: string): void {
    this.#losses.set(oneLine(part), cause)
  }

  notes(): string[] {
    const things = [...this.#counts].map(([thing, count]) => counted(count, thing))
    const parts = someOf([...this.#losses.keys()], MAX_LIST_BYTES)
    const [cause] = this.#losses.values()
    return [
      cause ? `These parts could not be read, so what they hold is missing: ${parts}. ${cause}` : [],
      things.length > 0 ? `Not rendered in the text: ${things.join(', ')}.` : [],
      this.#members > 0 ? 'Where the text names a member, read that with member: PATH.' : [],
    ].flat()
  }
}
