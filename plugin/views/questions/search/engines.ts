// What finds a pattern's matches: V8, which is quick but may backtrack without end, or RE2, whose time is linear.
import { createContext, Script } from 'node:vm'
import type { RE2JS } from 're2js'
import { systemCode } from '../../../utilities/thrown.js'
import { lastStates } from '../../text/shown-line.js'
import { FOLDING_TO_ASCII, type Pattern } from './pattern.js'
import type { Translation } from './translation.js'

/** A timer costs a thread. A sieve that takes at most this many steps for each character runs without one. */
const MAX_UNTIMED_STEPS = 100
/** So does the whole search for a few words in a text of at most this length, such as an archive's small member. */
const MAX_UNTIMED_LENGTH = 16 * 1024
const FOLDING_BYTES = Array.from(FOLDING_TO_ASCII, (character) => Buffer.from(character).toString('latin1'))

/** Lines as they are shown, between line feeds, or one piece of a long line. */
export interface Haystack {
  text: string
  /** Where to begin. What comes before is seen only by anchors and look-behinds. */
  from: number
  /** True for a piece after which its line goes on, so that `$` must not match at its end. */
  goesOn?: boolean
}

export interface Found {
  /** The start and the end of each match, in turn. An empty match counts only in a line that has no other. */
  spans: number[]
  /** The start of the first line that has not been searched. It is past the text's end when all have been. */
  reached: number
}

export interface Engine {
  /** True if it takes only a few steps for each character, whatever the text. */
  isQuick?: boolean
  /** True if a look that can't take long shows that nothing in `text` matches. */
  rulesOut?(text: string): boolean
  /** True if `rulesOut` looks only for ASCII, and for the two characters that fold to it. */
  sievesAscii?: boolean
  /** Gives a RegExp that finds something in each line of `text` that matches, if there is one. */
  sieveFor?(text: string): RegExp | undefined
  /** The first match in a line that starts at `from` or later. */
  find(line: string, from: number, goesOn: boolean): [start: number, end: number] | undefined
}

export type EngineName = 'v8' | 're2'

function finderOf(source: string, flags: string): Engine['find'] {
  const [closed, open] = [new RegExp(source, `${flags}g`), new RegExp(`(?:${source})(?=[^])`, `${flags}g`)]
  return (line, from, goesOn) => {
    const compiled = goesOn ? open : closed
    compiled.lastIndex = from
    const match = compiled.exec(line)
    return match ? [match.index, compiled.lastIndex] : undefined
  }
}

function re2FinderOf(RE2: typeof RE2JS, { source, ignoreCase }: Pattern): Engine['find'] {
  const flags = RE2.DOTALL | (ignoreCase ? RE2.CASE_INSENSITIVE : 0)
  const closed = RE2.compile(source, flags)
  const open = RE2.compile(`(${source}${/\\Q(?!.*\\E)/s.test(source) ? '\\E' : ''}).`, flags)
  return (line, from, goesOn) => {
    const [compiled, group] = goesOn ? [open, 1] : [closed, 0]
    // `test` is much the quicker at saying no.
    if ((from === 0 || goesOn) && !compiled.test(line)) return undefined
    const matcher = compiled.matcher(line)
    return matcher.find(from) ? [matcher.start(group), matcher.end(group)] : undefined
  }
}

/** V8 runs the translation, unless `re2` is given; it then only sieves the lines. */
function translatedEngine(translation: Translation, re2?: Engine['find']): Engine {
  const sieve = translation.sieve === undefined ? undefined : new RegExp(translation.sieve, 'gmu')
  const rulesOut = (text: string): boolean =>
    sieve !== undefined && translation.sieveSteps <= MAX_UNTIMED_STEPS && text.search(sieve) < 0
  const sievesAscii = translation.isSieveAscii
  if (re2) return { rulesOut, sievesAscii, sieveFor: () => sieve, find: re2 }
  let compiled: { inLines: RegExp; find: Engine['find'] } | undefined
  return {
    rulesOut,
    sievesAscii,
    sieveFor(text) {
      if (translation.learn(text) || !compiled)
        compiled = { inLines: new RegExp(translation.whole, 'gmu'), find: finderOf(translation.whole, 'u') }
      return translation.isSieveFine ? sieve : compiled.inLines
    },
    find: (line, from, goesOn) => compiled!.find(line, from, goesOn),
  }
}

/** Undefined if that engine can't give the pattern's true matches. */
export async function engineFor(name: EngineName, pattern: Pattern): Promise<Engine | undefined> {
  const { syntax, source, ignoreCase } = pattern
  if (syntax !== 're2') {
    if (name === 're2') return undefined
    const flags = ignoreCase ? 'isu' : 'su'
    const find = finderOf(source, flags)
    if (syntax === 'javascript') return { find }
    const sieve = new RegExp(source, `${flags}g`)
    const isQuick = source.length <= MAX_UNTIMED_STEPS
    return {
      isQuick,
      find,
      sieveFor: () => sieve,
      rulesOut: (text) => isQuick && text.search(sieve) < 0,
      sievesAscii: /^\p{ASCII}*$/u.test(source),
    }
  }
  const [{ RE2JS }, { Translation }] = await Promise.all([import('re2js'), import('./translation.js')])
  const translation = Translation.of(source, ignoreCase)
  if (name === 'v8') return translation?.isExact ? translatedEngine(translation) : undefined
  const find = re2FinderOf(RE2JS, pattern)
  return translation ? translatedEngine(translation, find) : { find }
}

/** Whether nothing matches in some lines of UTF-8 that were read as Latin-1. Decoding it would take longer than the search. */
export function rulesOutUndecoded(engine: Engine, undecoded: string): boolean {
  if (!engine.sievesAscii || FOLDING_BYTES.some((bytes) => undecoded.includes(bytes))) return false
  return engine.rulesOut!(lastStates(undecoded))
}

/** Adds to `found` as it goes, so that this holds true wherever it is stopped. */
function scan(engine: Engine, { text, from, goesOn = false }: Haystack, found: Found): void {
  const sieve = engine.sieveFor?.(text)
  const { spans } = found
  while (found.reached <= text.length) {
    let inside = found.reached
    if (sieve) {
      sieve.lastIndex = inside
      const candidate = sieve.exec(text)
      if (!candidate) break
      inside = candidate.index
    }
    const start = inside === 0 ? 0 : text.lastIndexOf('\n', inside - 1) + 1
    const lineFeed = text.indexOf('\n', inside)
    const line = text.slice(start, lineFeed < 0 ? undefined : lineFeed)
    found.reached = Math.max(found.reached, start)
    const before = spans.length
    let empty: number | undefined
    for (let at = Math.max(from - start, 0); at <= line.length;) {
      const match = engine.find(line, at, goesOn)
      if (!match) break
      at = match[1]
      if (at > match[0]) spans.push(start + match[0], start + at)
      else {
        empty ??= start + at
        at += line.codePointAt(at)! > 0xffff ? 2 : 1
      }
    }
    if (empty !== undefined && spans.length === before) spans.push(empty, empty)
    found.reached = start + line.length + 1
  }
  found.reached = text.length + 1
}

const CALL = new Script('work()')
const context = createContext({ work() {} }) as { work(): void }

/** Searches for at most `ms`. An engine that did not reach the end was stopped anywhere, and must not be used again. */
export function findWithin(ms: number, engine: Engine, haystack: Haystack): Found {
  if (engine.rulesOut?.(haystack.text)) return { spans: [], reached: haystack.text.length + 1 }
  const found: Found = { spans: [], reached: haystack.from }
  if (engine.isQuick && haystack.text.length <= MAX_UNTIMED_LENGTH) {
    scan(engine, haystack, found)
    return found
  }
  context.work = () => scan(engine, haystack, found)
  try {
    CALL.runInContext(context, { timeout: ms })
  } catch (error) {
    // V8 refuses a RegExp that is too large only as it first runs, and one that backtracks too deeply as it does.
    const isTooMuch = error instanceof SyntaxError || error instanceof RangeError
    if (!isTooMuch && systemCode(error) !== 'ERR_SCRIPT_EXECUTION_TIMEOUT') throw error
    while (found.spans.length > 0 && found.spans.at(-2)! >= found.reached) found.spans.length -= 2
  } finally {
    context.work = () => {}
  }
  return found
}

/** The engine of the last job in this helper process. Its next job is most likely of the same search. */
let last: { key: string; engine?: Engine } | undefined

/** A job for a helper process. Undefined if that engine does not take the pattern. */
export async function findApart(
  name: EngineName,
  pattern: Pattern,
  ms: number,
  haystack: Haystack,
): Promise<Found | undefined> {
  const key = JSON.stringify([name, pattern])
  if (last?.key !== key) last = { key, engine: await engineFor(name, pattern) }
  const found = last.engine && findWithin(ms, last.engine, haystack)
  if (found && found.reached <= haystack.text.length) last = undefined
  return found
}
