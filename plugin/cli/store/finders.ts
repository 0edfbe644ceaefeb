// What `store search` looks for in a text: a pattern, as the reader's search does, or the shapes of secrets.
import { SecretScanner, secretIn } from '../../outgoing/secret-shapes.js'
import { Matcher } from '../../views/questions/search/matcher.js'
import { readPattern } from '../../views/questions/search/pattern.js'
import { parseSearch } from '../../views/questions/search/request.js'
import { Results } from '../../views/questions/search/results.js'
import { TextSearch } from '../../views/questions/search/text-search.js'
import { type Text, Unreadable } from '../../views/tree.js'
import { warn } from '../caller.js'

const ROOM = { bytes: 8192, lines: 20 }

export interface Finds {
  /** The first lines with a find: each with its text, or with the kind of its secret and never the value. */
  lines: { line: number; text?: string; secret?: string }[]
  /** How many lines have one. */
  count: number
}

export interface Finder {
  /** False if nothing can be found in these lines. It saves a search of each of many short texts. */
  mayFind(lines: string): Promise<boolean>
  /** Throws `Unreadable` if it has to give up. */
  find(text: Text): Promise<Finds>
}

export const secretFinder: Finder = {
  mayFind: (lines) => Promise.resolve(secretIn(lines) !== undefined),
  async find({ bytes, encoding, start }) {
    const scanner = new SecretScanner()
    // The scanner knows UTF-16 by its mark. Any other text is read past its heading, from which lines count.
    for await (const chunk of bytes.chunks(encoding.unitBytes > 1 ? 0 : start)) scanner.push(chunk)
    const { finds, count } = scanner.end()
    return { lines: finds.map(({ line, kind }) => ({ line, secret: kind })), count }
  },
}

export async function patternFinder(source: string, signal: AbortSignal): Promise<Finder> {
  const pattern = await readPattern(parseSearch({ pattern: source }).pattern)
  if (pattern.note) warn(pattern.note)
  const matcher = await Matcher.of(pattern, signal)
  return {
    async mayFind(text) {
      const found = await matcher.find({ text, from: 0 })
      return !found || found.spans.length > 0 || found.reached <= text.length
    },
    async find(text) {
      const results = new Results(0, 0, ROOM)
      const source = { headings: [], steps: [], recent: [], passed: 0, owed: 0 }
      const search = new TextSearch(await matcher.forSplit(text.splitWords), results, source, {
        pause: () => Promise.resolve(signal.throwIfAborted()),
        giveUp(line) {
          throw new Unreadable(`The pattern is too slow on line ${line}.`)
        },
      })
      await search.search(text)
      const lines = results.output.lines.map((shown) => ({
        line: parseInt(shown),
        text: shown.slice(shown.indexOf(':') + 1),
      }))
      return { lines, count: results.matches }
    },
  }
}
