// What a document's text leaves out, so that its notes can say so.
import { someOf } from '../../advice.js'
import { oneLine } from '../markdown.js'

const MAX_LIST_BYTES = 200

/** Counts things for a sentence, as in `2 pictures, 1 text box`. */
export class Tally {
  readonly #counts = new Map<string, number>()

  /** `thing` has its plural's ending in brackets, as in `text box(es)`. It is never a document's own words. */
  count(thing: string, times = 1): void {
    if (times > 0) this.#counts.set(thing, (this.#counts.get(thing) ?? 0) + times)
  }

  list(): string {
    return [...this.#counts]
      .map(([thing, count]) => `${count} ${thing.replace(/\((e?s)\)/g, count === 1 ? '' : '$1')}`)
      .join(', ')
  }
}

export class Omissions extends Tally {
  /** The cause for each part that could not be read. */
  readonly #losses = new Map<string, string>()
  #hasMembers = false

  /** Counts a thing that can be read as a member. */
  countMember(thing: string): void {
    this.count(thing)
    this.#hasMembers = true
  }

  /** `cause` is a sentence. */
  lose(part: string, cause: string): void {
    this.#losses.set(oneLine(part), cause)
  }

  notes(): string[] {
    const things = this.list()
    const parts = someOf([...this.#losses.keys()], MAX_LIST_BYTES)
    const [cause] = this.#losses.values()
    return [
      cause ? `These parts could not be read, so what they hold is missing: ${parts}. ${cause}` : [],
      things ? `Not rendered in the text: ${things}.` : [],
      this.#hasMembers ? 'Where the text names a member, read that with member: PATH.' : [],
    ].flat()
  }
}
