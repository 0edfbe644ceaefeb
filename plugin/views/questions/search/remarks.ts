// What a search has to say besides its matches: above all, what it did not look into.
import { cutToBytes } from '../../../utilities/utf8.js'
import { someOf } from '../../advice.js'

/** More than a reason has room for. */
const MAX_NAMED = 30

/** Places, such as `member a.pdf page 3`, of which only the first are kept. */
export class Names {
  count = 0
  private readonly first: string[] = []

  add(name: string): void {
    if (this.count++ < MAX_NAMED) this.first.push(name)
  }

  /** Empty if it is only the file that the caller named. */
  spell(maxBytes: number): string {
    const names = this.first.map((name) => name || 'the file')
    return this.first[0] === '' && this.count === 1 ? '' : someOf(names, maxBytes, this.count)
  }
}

/** Sentences, each said once with the places for which it holds. */
export class Remarks {
  count = 0
  private readonly bySentence = new Map<string, Names>()

  add(name: string, sentence: string): void {
    this.count++
    const key = this.bySentence.has(sentence) || this.bySentence.size < MAX_NAMED ? sentence : 'Other causes.'
    if (!this.bySentence.has(key)) this.bySentence.set(key, new Names())
    this.bySentence.get(key)!.add(name)
  }

  spell(): string {
    const nameBytes = this.bySentence.size > 2 ? 70 : 150
    const spelled = Array.from(this.bySentence, ([sentence, names]) =>
      [names.spell(nameBytes), sentence].filter(Boolean).join(': '),
    )
    return spelled.join(' ')
  }
}

/** Joins the sentences that apply. If they are too long, the longest are cut, so that none is lost whole. */
export function within(maxBytes: number, given: (string | false | undefined)[]): string {
  const sentences = given.filter((sentence): sentence is string => Boolean(sentence))
  const sizes = sentences.map((sentence) => Buffer.byteLength(sentence) + 1).sort((a, b) => a - b)
  let left = maxBytes
  while (sizes.length > 0 && sizes[0]! * sizes.length <= left) left -= sizes.shift()!
  const share = Math.floor(left / sizes.length)
  const fitted = (sentence: string): string =>
    sizes.length === 0 || Buffer.byteLength(sentence) < share
      ? sentence
      : `${cutToBytes(sentence, share - 4)}…`
  return sentences.map(fitted).join(' ')
}
