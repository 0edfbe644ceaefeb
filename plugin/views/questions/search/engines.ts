// What runs a regular expression: RE2, whose time is linear in the text, and RegExp for what RE2 lacks.

export interface Compiled {
  /** A bound on the work. Infinity if there is none. */
  stepsPerCharacter: number
  test: (line: string) => boolean
  /** Where the first match starts, or -1. */
  indexIn: (line: string) => number
}

/** Throws for a pattern that the engine does not take. */
export type Compile = (source: string, ignoreCase: boolean) => Compiled

export async function linearEngine(): Promise<Compile> {
  const { RE2JS } = await import('re2js')
  return (source, ignoreCase) => {
    const compiled = RE2JS.compile(source, RE2JS.DOTALL | (ignoreCase ? RE2JS.CASE_INSENSITIVE : 0))
    return {
      stepsPerCharacter: compiled.programSize(),
      test: (line) => compiled.test(line),
      indexIn(line) {
        const matcher = compiled.matcher(line)
        // `test` is much the quicker at saying no.
        return compiled.test(line) && matcher.find() ? matcher.start() : -1
      },
    }
  }
}

/** Whether it seems to have a look-around or a back-reference. */
export function needsBacktracking(source: string): boolean {
  return /\(\?<?[=!]|\\[1-9]|\\k</.test(source)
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

export const backtrackingEngine: Compile = (source, ignoreCase) => {
  const compiled = new RegExp(forRegExp(source), ignoreCase || source.includes('(?i)') ? 'isu' : 'su')
  return {
    stepsPerCharacter: Infinity,
    test: (line) => compiled.test(line),
    indexIn: (line) => line.search(compiled),
  }
}
