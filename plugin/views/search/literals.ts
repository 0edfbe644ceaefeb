// Finds text that every match of a pattern must hold, so that the slower engine sees only the lines that have it.

/** One element of a pattern in RE2's syntax, and the repetition after it. */
const ELEMENT =
  /(\\[pPx]\{[^}]*\}|\\x..|\\[pP].|\\\d+|\\.|\[\^?\]?(?:\[:\^?\w+:\]|\\.|[^\]\\])*\]|\((?:\?:|\?P?<\w+>)?|.)((?:[*+?]|\{\d+(?:,\d*)?\})*)/gsu

/** Inline flags and \Q change the meaning of what follows them. */
const CHANGES_MEANING = /\(\?(?!:|P?<)|\\Q/

/** The character that an element stands for, if it is one that RegExp's `i` flag folds as RE2 does. */
function characterOf(element: string): string | undefined {
  if (element.length === 1) return '.^$'.includes(element) ? undefined : element
  return /^\\[^\p{L}\d]$/u.test(element) ? element.slice(1) : undefined
}

function shortest(texts: string[]): number {
  return Math.min(...texts.map((text) => text.length))
}

/** Reads alternatives up to the end of their group. An empty string among the texts means that nothing is required. */
function readGroup(elements: Iterator<RegExpExecArray>): { texts: string[]; repetition: string } {
  const texts: string[] = []
  let best = ['']
  let run = ''
  const consider = (candidate: string[]): void => {
    if (shortest(candidate) > shortest(best)) best = candidate
  }
  for (;;) {
    const [, element = ')', repetition = ''] = (elements.next().value as RegExpExecArray | undefined) ?? []
    if (element === ')' || element === '|') {
      texts.push(...best)
      if (element === ')') return { texts, repetition }
      best = ['']
      run = ''
    } else if (element.startsWith('(')) {
      const group = readGroup(elements)
      if (['', '+'].includes(group.repetition)) consider(group.texts)
      run = ''
    } else {
      const character = repetition === '' ? characterOf(element) : undefined
      run = character === undefined ? '' : run + character
      consider([run])
    }
  }
}

/** Texts of which each match holds at least one; undefined when none are known. `pattern` must compile. */
export function requiredTexts(pattern: string): string[] | undefined {
  if (CHANGES_MEANING.test(pattern)) return undefined
  const { texts } = readGroup(pattern.matchAll(ELEMENT))
  return shortest(texts) > 0 ? texts : undefined
}
