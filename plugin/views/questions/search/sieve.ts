// A quick first look for the lines that could match, so that the slower engine sees few. It is a RegExp for a stretch
// that every match must hold. The stretch has a fixed length, so RegExp has nothing to backtrack over.

/** One element of a pattern in RE2's syntax, and the repetition after it. */
const ELEMENT =
  /(\\[pPx]\{[^}]*\}|\\x..|\\[pP].|\\\d+|\\.|\[\^?\]?(?:\[:\^?\w+:\]|\\.|[^\]\\])*\]|\((?:\?:|\?P?<\w+>)?|.)((?:[*+?]|\{(?!0\d)\d+(?:,(?!0\d)\d*)?\})*)/gsu

/** Inline flags and \Q change the meaning of what follows them. */
const CHANGES_MEANING = /\(\?(?!:|P?<)|\\Q/
/** Classes in which RegExp finds all that RE2 does. */
const SHARED_CLASS = /^(\\[dws]|\[(\w-\w|\w|[ .,:;/=@#])+-?\])$/
const MAX_REPEATS = 16

export const SPECIAL = /[\\^$.*+?()[\]{}|]/g

/** A RegExp's source, with a rough measure of how rarely it matches. */
interface Stretch {
  source: string
  rarity: number
}

const NOTHING: Stretch = { source: '', rarity: 0 }

export function escapeText(text: string): string {
  return text.replace(SPECIAL, '\\$&')
}

function joined(...stretches: Stretch[]): Stretch {
  return stretches.reduce((a, b) => ({ source: a.source + b.source, rarity: a.rarity + b.rarity }), NOTHING)
}

/** Undefined for an element that the two engines may read differently. */
function stretchOf(element: string): Stretch | undefined {
  if (['^', '$', '\\b'].includes(element)) return { source: element, rarity: 1 }
  if (SHARED_CLASS.test(element)) return { source: element, rarity: 1 }
  const character = /^(?:([^.])|\\([^\p{L}\d]))$/u.exec(element)?.slice(1).join('')
  return character?.length === 1 ? { source: escapeText(character), rarity: 3 } : undefined
}

function leastRepeats(repetition: string): number {
  if (repetition === '' || repetition.startsWith('+')) return 1
  return Number(/^\{(\d+)/.exec(repetition)?.[1] ?? 0)
}

function rarityOf(choices: Stretch[]): number {
  return Math.min(...choices.map(({ rarity }) => rarity))
}

/** Reads alternatives up to the end of their group, and gives stretches of which a match holds at least one. */
function readGroup(elements: Iterator<RegExpExecArray>): { choices: Stretch[]; repetition: string } {
  const choices: Stretch[] = []
  let best = [NOTHING]
  let run = NOTHING
  const consider = (candidate: Stretch[]): void => {
    if (rarityOf(candidate) > rarityOf(best)) best = candidate
  }
  for (;;) {
    const [, element = ')', repetition = ''] = (elements.next().value as RegExpExecArray | undefined) ?? []
    if (element === ')' || element === '|') {
      choices.push(...best)
      if (element === ')') return { choices, repetition }
      best = [NOTHING]
      run = NOTHING
    } else if (element.startsWith('(')) {
      const group = readGroup(elements)
      if (leastRepeats(group.repetition) > 0) consider(group.choices)
      run = NOTHING
    } else {
      const stretch = stretchOf(element)
      const times = Math.min(leastRepeats(repetition), MAX_REPEATS)
      const certain = stretch ? joined(...Array<Stretch>(times).fill(stretch)) : NOTHING
      consider([joined(run, certain)])
      // After a repetition of unknown length, only its last turns are sure to touch what follows.
      run = stretch && ['', `{${times}}`].includes(repetition) ? joined(run, certain) : certain
    }
  }
}

/** Undefined when nothing is known that a match must hold. `pattern` must compile in RE2. */
export function sieveFor(pattern: string, ignoreCase: boolean): RegExp | undefined {
  if (CHANGES_MEANING.test(pattern)) return undefined
  const { choices } = readGroup(pattern.matchAll(ELEMENT))
  if (rarityOf(choices) === 0) return undefined
  return new RegExp(choices.map(({ source }) => source).join('|'), ignoreCase ? 'gim' : 'gm')
}
