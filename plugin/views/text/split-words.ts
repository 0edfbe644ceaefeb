// Where a line's end splits a word, a document's text can only guess whether the hyphen belongs to it.

/** Makes a search's pattern find each of `Text.splitWords` with its hyphen or without. */
export function eitherSpelling(pattern: string, splitWords: string[] = []): string {
  return splitWords.reduce((changed, word) => {
    const [start, end] = word.split('-')
    return changed.replace(new RegExp(`(?<!\\\\)(${start})(?:\\\\?-)?(${end})`, 'giu'), '$1-?$2')
  }, pattern)
}
