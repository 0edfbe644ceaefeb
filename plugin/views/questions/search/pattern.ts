// Which lines a pattern matches, in bounded time.
import { createContext, runInContext } from 'node:vm'
import { messageOf, systemCode } from '../../../wire/errors.js'
import { countOf } from '../../text/encoding.js'
import type { Ends, LineFinder } from '../../text/runs.js'
import { lastState, withoutEscapes } from '../../text/shown-line.js'
import {
  backtrackingEngine,
  type Compile,
  type Compiled,
  linearEngine,
  needsBacktracking,
} from './engines.js'
import { escapeText, sieveFor, SPECIAL } from './sieve.js'

const CAPITAL = /\p{Lu}/u
const CASE_COUNTS = 'The pattern has a capital, so case counts.'
/** What in a regular expression may not mean what its writer thought. */
const SURPRISES: [sign: RegExp, sentence: string][] = [
  [
    /[([+*?$]/,
    'The pattern is a regular expression: a sign such as ( or [ needs a backslash to stand for itself.',
  ],
  [/\\\|/, 'For either of two patterns, write | without a backslash.'],
  [/^(?=.*\\[bw]).*\P{ASCII}/su, 'Only ASCII letters count for \\b and \\w; \\pL is any letter.'],
]

/** Matching that may take more steps runs under a timer. */
const MAX_UNTIMED_STEPS = 30_000_000
const MAX_BLOCKING_MS = 2000

/** The search has to stop. The message is a whole sentence. */
export class TooSlow extends Error {}

export interface Pattern extends LineFinder {
  /** Says so when the pattern was not taken as a regular expression. */
  note?: string
  /** What may surprise one who expected a match. */
  whyNoMatch?: string
}

/** The lines that pass `test` among those in which `sieve` finds something, or without one among all. */
function linesPassing(lines: string, sieve: RegExp | undefined, test: (shown: string) => boolean): number[] {
  const text = withoutEscapes(lines)
  const passing: number[] = []
  // A last line of nothing but escapes is still a line.
  const end = lines.endsWith('\n') ? text.length - 1 : text.length
  for (let start = 0, index = 0; start <= end; index++) {
    if (sieve) {
      sieve.lastIndex = start
      const found = sieve.exec(text)
      if (!found || found.index > end) break
      const skipped = text.slice(start, found.index)
      index += countOf('\n', skipped)
      start += skipped.lastIndexOf('\n') + 1
    }
    const lineFeed = text.indexOf('\n', start)
    const lineEnd = lineFeed < 0 ? text.length : lineFeed
    if (test(lastState(text.slice(start, lineEnd)).shown)) passing.push(index)
    start = lineEnd + 1
  }
  return passing
}

function mayMatchBy(sieve: RegExp | undefined): LineFinder['mayMatch'] {
  if (!sieve || /\P{ASCII}/u.test(sieve.source)) return () => true
  return (lines) => withoutEscapes(lines).search(sieve) >= 0
}

function plainText(text: string, note?: string): Pattern {
  const ignoreCase = !CAPITAL.test(text)
  const sieve = new RegExp(escapeText(text), ignoreCase ? 'gi' : 'g')
  const indexIn = (shown: string): number => shown.search(sieve)
  return {
    note,
    mayMatch: mayMatchBy(sieve),
    whyNoMatch: ignoreCase ? undefined : CASE_COUNTS,
    indexIn,
    linesIn: (lines) => linesPassing(lines, sieve, (shown) => indexIn(shown) >= 0),
  }
}

/** Runs synchronous work that a timer can stop. */
function stoppable(): <T>(work: () => T) => T {
  let context: { work?: () => unknown } | undefined
  return <T>(work: () => T): T => {
    context ??= createContext()
    context.work = work
    try {
      return runInContext('work()', context, { timeout: MAX_BLOCKING_MS }) as T
    } catch (error) {
      if (systemCode(error) !== 'ERR_SCRIPT_EXECUTION_TIMEOUT') throw error
      throw new TooSlow(
        'The pattern is too slow on this text; use one with smaller repetitions and no look-around.',
      )
    }
  }
}

function regularExpression(source: string, compile: Compile, hasSieve: boolean): Pattern {
  const ignoreCase = !CAPITAL.test(
    source.replace(/\\[pPx]\{[^}]*\}|\\x..|\\k<\w+>|\\[pP]?.|\(\?P?<\w+>/gsu, ''),
  )
  const whole = compile(source, ignoreCase)
  const sieve = hasSieve ? sieveFor(source, ignoreCase) : undefined
  const timed = stoppable()
  const bounded = <T>(text: string, work: () => T): T =>
    text.length * whole.stepsPerCharacter > MAX_UNTIMED_STEPS ? timed(work) : work()

  /** Where a line goes on past a piece, a character is required there, so that ^ and $ don't match at the edge. */
  const forPieces = new Map<string, Compiled>([[source, whole]])
  function forPiece({ start, end }: Ends): Compiled {
    const closed = /\\Q(?!.*\\E)/s.test(source) ? `${source}\\E` : source
    const text = start && end ? source : `${start ? '' : '.'}(?:${closed})${end ? '' : '.'}`
    if (!forPieces.has(text)) forPieces.set(text, compile(text, ignoreCase))
    return forPieces.get(text)!
  }

  const surprises = SURPRISES.filter(([sign]) => sign.test(source)).map(([, sentence]) => sentence)
  return {
    mayMatch: mayMatchBy(sieve),
    whyNoMatch: [...surprises, ...(ignoreCase ? [] : [CASE_COUNTS])].join(' '),
    linesIn: (lines) => bounded(lines, () => linesPassing(lines, sieve, whole.test)),
    indexIn(shown, ends) {
      if (sieve && shown.search(sieve) < 0) return -1
      const compiled = forPiece(ends)
      return bounded(shown, () => compiled.indexIn(shown))
    },
  }
}

export async function compilePattern(source: string): Promise<Pattern> {
  if (source.search(SPECIAL) < 0) return plainText(source)
  const linear = await linearEngine()
  let failure: unknown
  for (const engine of needsBacktracking(source) ? [linear, backtrackingEngine] : [linear]) {
    try {
      return regularExpression(source, engine, engine === linear)
    } catch (error) {
      failure = error
    }
  }
  const cause = messageOf(failure).replace(/^error parsing regexp: |^Invalid regular expression: .*: /s, '')
  return plainText(
    source,
    `The pattern does not compile as a regular expression (${cause.slice(0, 100)}), so it was taken literally.`,
  )
}
