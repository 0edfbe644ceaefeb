// Finds matches without holding up other calls: in this process while that is quick, and from then on in a helper.
import { Helper } from '../../helper/index.js'
import { eitherSpelling } from '../../text/split-words.js'
import {
  type Engine,
  engineFor,
  type EngineName,
  findWithin,
  type Found,
  type Haystack,
  rulesOutUndecoded,
} from './engines.js'
import { type Pattern, readPattern } from './pattern.js'

/** How long one haystack may keep this process from its other calls. */
const MAX_BLOCKING_MS = 100
const MAX_LINE_MS = 2000
const ENGINES = new URL('./engines.js', import.meta.url)

/** A helper of its own, so that no document waits for a slow pattern. */
const helper = new Helper()

type Attempt = [engine: EngineName, ms: number]

export class Matcher {
  /** V8 comes first in case the machine was only busy, and last for the large patterns on which RE2 is slow. */
  private attempts: Attempt[] = [
    ['v8', 2 * MAX_BLOCKING_MS],
    ['re2', MAX_LINE_MS],
    ['v8', MAX_LINE_MS],
  ]

  private respelled?: Matcher

  private constructor(
    readonly pattern: Pattern,
    private readonly signal: AbortSignal,
    private here?: Engine,
  ) {}

  static async of(pattern: Pattern, signal: AbortSignal): Promise<Matcher> {
    return new Matcher(pattern, signal, (await engineFor('v8', pattern)) ?? (await engineFor('re2', pattern)))
  }

  /** For a text in which a line's end split these words. */
  async forSplit(words?: string[]): Promise<Matcher> {
    const source = eitherSpelling(this.pattern.source, words)
    if (source === this.pattern.source) return this
    if (this.respelled?.pattern.source !== source) {
      const { syntax, note } = await readPattern(source)
      if (note) return this
      this.respelled = await Matcher.of({ ...this.pattern, syntax, source }, this.signal)
    }
    return this.respelled
  }

  /** True if a quick look shows that none of these lines matches. `undecoded` is their UTF-8, read as Latin-1. */
  rulesOut(undecoded: string): boolean {
    return this.here !== undefined && rulesOutUndecoded(this.here, undecoded)
  }

  /** Searches some of the lines, or all. Undefined if the first one alone takes too long. */
  async find(haystack: Haystack): Promise<Found | undefined> {
    if (this.here) {
      const found = findWithin(MAX_BLOCKING_MS, this.here, haystack)
      if (found.reached <= haystack.text.length) this.here = undefined
      if (found.reached > haystack.from) return found
    }
    const call = helper.callerOf<typeof import('./engines.js')>(ENGINES, this.signal)
    for (const attempt of this.attempts) {
      const found = await call('findApart', attempt[0], this.pattern, attempt[1], haystack)
      if (!found || found.reached === haystack.from) continue
      // What got through is tried first from now on, unless it only had a short time and needed more.
      const others = this.attempts.filter((other) => other !== attempt)
      const isOutrun = attempt[1] < MAX_LINE_MS && found.reached <= haystack.text.length
      this.attempts = isOutrun ? others : [attempt, ...others]
      return found
    }
    return undefined
  }
}
