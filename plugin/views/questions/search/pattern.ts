// How a pattern is to be read: as words, in RE2's syntax, or in JavaScript's where RE2 lacks what it needs.
import { messageOf } from '../../../utilities/thrown.js'

const SPECIAL = /[\\^$.*+?()[\]{}|]/g
const CAPITAL = /\p{Lu}/u
/** A capital in these is no letter of the text. */
const NAMES = /\\[pPx]\{[^}]*\}|\\x..|\\k<\w+>|\\[pP]?.|\(\?P?<\w+>/gsu
/** What seems to be a look-around or a back-reference. */
const NEEDS_BACKTRACKING = /\(\?<?[=!]|\\[1-9]|\\k</
const CASE_COUNTS = 'The pattern has a capital, so case counts.'
/** What in a regular expression may not mean what its writer thought. */
const SURPRISES: [sign: RegExp, sentence: string][] = [
  [
    /[([+*?$]/,
    'The pattern is a regular expression: a sign such as ( or [ needs a backslash to stand for itself.',
  ],
  [/\\\|/, 'For either of two patterns, write | without a backslash.'],
  [/^(?=.*\\[bw]).*\P{ASCII}/su, 'Only ASCII letters count for \\b and \\w; \\pL is any letter.'],
  [/ß|ẞ/, 'ß and ss do not match each other: (ß|ss) finds both.'],
]

/** The long s and the Kelvin sign are the only characters outside ASCII that fold to one of ASCII. */
export const FOLDING_TO_ASCII = '\u017f\u212a'

export interface Pattern {
  /** `words` are escaped, so that both engines take them. */
  syntax: 'words' | 're2' | 'javascript'
  source: string
  ignoreCase: boolean
  /** Says so when the pattern was not taken as a regular expression. */
  note?: string
  /** What may surprise one who expected a match. */
  whyNoMatch: string
}

/** Respells what RE2 takes and a Unicode RegExp refuses: `\pL`, a needless backslash as in `\-`, and `(?i)`. */
function forRegExp(source: string): string {
  return source.replace(
    /\\([pP])(\w)|\\([^a-zA-Z\d])|\(\?i\)/gu,
    (_, p?: string, name?: string, sign?: string) => {
      if (p) return `\\${p}{${name}}`
      return sign ? `\\u{${sign.codePointAt(0)!.toString(16)}}` : ''
    },
  )
}

function patternOf(syntax: Pattern['syntax'], given: string, source = given): Pattern {
  const isWords = syntax === 'words'
  const ignoreCase =
    !CAPITAL.test(isWords ? given : given.replace(NAMES, '')) ||
    (syntax === 'javascript' && given.includes('(?i)'))
  const surprises = SURPRISES.slice(isWords ? -1 : 0).filter(([sign]) => sign.test(given))
  const sentences = [...surprises.map(([, sentence]) => sentence), ...(ignoreCase ? [] : [CASE_COUNTS])]
  return { syntax, source, ignoreCase, whyNoMatch: sentences.join(' ') }
}

function failureOf(compile: () => unknown): string | undefined {
  try {
    compile()
    return undefined
  } catch (error) {
    return messageOf(error).replace(/^error parsing regexp: |^Invalid regular expression: .*: /s, '')
  }
}

export async function readPattern(given: string): Promise<Pattern> {
  const words = patternOf('words', given, given.replace(SPECIAL, '\\$&'))
  if (words.source === given) return words
  const { RE2JS } = await import('re2js')
  let failure = failureOf(() => RE2JS.compile(given))
  if (failure === undefined) return patternOf('re2', given)
  if (NEEDS_BACKTRACKING.test(given)) {
    failure = failureOf(() => new RegExp(forRegExp(given), 'u'))
    if (failure === undefined) return patternOf('javascript', given, forRegExp(given))
  }
  const note = `The pattern does not compile as a regular expression (${failure.slice(0, 100)}), so it was taken literally.`
  return { ...words, note }
}
