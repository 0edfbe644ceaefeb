// Words that a line's end splits. Whether the hyphen belongs to the word can only be guessed.

/** English words that are far more often the first or last part of a compound than a syllable. */
const FIRST_PARTS =
  /^(self|well|cost|high|low|long|short|full|half|cross|third|first|second|two|three|five|six|real|large|small|open|non)$/i
const LAST_PARTS =
  /^(based|related|specific|effective|free|term|level|wide|scale|driven|oriented|owned|known|making|party|friendly|only|old|year|income|risk|quality)$/
const ENDINGS = /^(er|ers|est|ing|ings|ly|ness|ed|ling|lights?|ary|teen|ty|ties|ity|sense|tumes?)$/
/** After "pre-" in "pre- and post-war", the next word is no part of it. */
const CONJUNCTIONS = /^(and|or|und|oder|bzw|sowie|og|och|eller)$/

const SPLIT_START = /(?<![\p{L}\p{M}\p{N}])([\p{L}\p{M}\p{N}]+)([-‐\u00ad])$/u
const SPLIT_END = /^[\p{L}\p{M}\p{N}]+/u

/** Joins the split words of one page. */
export class Hyphens {
  /** Each word for which it guessed, with its hyphen. */
  readonly guessed = new Set<string>()
  #page?: string

  /** `pageText` shows how the page spells a word elsewhere. */
  constructor(private readonly pageText: () => string) {}

  /** `above` without a hyphen that only splits a word, if `below` goes on with that word. */
  #joint(above: string, below: string): string | undefined {
    if (!/[-‐\u00ad]/.test(above.at(-1) ?? '')) return undefined
    // It may be a minus, but not in a range such as "10 - 20".
    if (/(^|\s)-$/.test(above)) return /^\d/.test(below) && /\D\s-$/.test(above) ? above : undefined
    const [split, [end] = []] = [SPLIT_START.exec(above), SPLIT_END.exec(below) ?? []]
    if (!split || !end || CONJUNCTIONS.test(end)) return undefined
    const start = split[1]!
    if (split[2] === '\u00ad') return above.slice(0, -1)
    const isPlain = /^\p{L}[\p{Ll}\p{M}]+-[\p{Ll}\p{M}]{2,}$|^\p{Lu}{2,}-\p{Lu}{2,}$/u.test(`${start}-${end}`)
    if (!isPlain) return above
    this.guessed.add(`${start}-${end}`)
    const isInName =
      /[-‐/_@.=]/.test(above[split.index - 1] ?? '') || /^([-‐/_@]|\.\p{L})/u.test(below.slice(end.length))
    return this.#keepsHyphen(start, end, isInName) ? above : above.slice(0, -1)
  }

  #keepsHyphen(start: string, end: string, isInName: boolean): boolean {
    this.#page ??= this.pageText().toLowerCase()
    if (this.#page.includes(`${start}-${end}`.toLowerCase())) return true
    if (this.#page.includes(`${start}${end}`.toLowerCase())) return false
    if (isInName || /^\p{Lu}/u.test(end)) return true
    return (FIRST_PARTS.test(start) && !ENDINGS.test(end)) || (LAST_PARTS.test(end) && start.length > 2)
  }

  /** The lines, of which two become one where a word is split between them. */
  join(lines: string[]): string[] {
    const whole: string[] = []
    lines.forEach((line, at) => {
      const above = lines[at - 1] ?? ''
      const joint = at > 0 ? this.#joint(above, line) : undefined
      if (joint === undefined) whole.push(line)
      else whole.push(whole.pop()!.slice(0, joint === above ? undefined : -1) + line)
    })
    return whole.map((line) => (line.includes('\u00ad') ? line.replaceAll('\u00ad', '-') : line))
  }
}
