// Fills a room with the lines of a log that weigh most, and that do not repeat each other.
import { cutToBytes } from '../../utilities/utf8.js'
import type { Room } from '../text/excerpt.js'
import type { LogLine, Shape } from './digest.js'
import { troubleAt } from './trouble.js'
import type { Weights } from './weights.js'

const MAX_CANDIDATES = 1500
const [SHORT_LINE, LONG_LINE] = [60, 120]
const LEAST_WIDTH_FOR_TWO_PARTS = 60
/** For the mark that says how often a shape repeats. */
const repeatsBytes = ({ count, last }: Shape): number => Buffer.byteLength(` [×${count} from ${last}]`)

/** About `width` bytes of a line: its start, and the place where it names its trouble if that is further on. */
export function shortened(line: string, width: number): string {
  const text = line.trim()
  if (Buffer.byteLength(text) <= width) return text
  const third = Math.floor(width / 3)
  const at = troubleAt(text)
  if (at <= 2 * third || width < LEAST_WIDTH_FOR_TWO_PARTS) return `${cutToBytes(text, width)}…`
  return `${cutToBytes(text, third)}…${shortened(text.slice(at), 2 * third)}`
}

const wordsOf = ({ text }: LogLine): string[] => [
  ...new Set(text.slice(0, 300).match(/\p{L}[\p{L}\p{N}]+/gu)),
]

/** The first place whose worth is greater, in a list that is in order of worth. */
function placeAmong(candidates: { worth: number }[], worth: number): number {
  let [low, high] = [0, candidates.length]
  while (low < high) {
    const middle = (low + high) >> 1
    if (candidates[middle]!.worth <= worth) low = middle + 1
    else high = middle
  }
  return low
}

export class Selection {
  private readonly texts = new Map<LogLine, string>()
  private readonly shownOfShape = new Map<Shape, number>()
  private readonly timesShown = new Map<string, number>()
  readonly used: Room = { bytes: 0, lines: 0 }

  /** `markBytes` go before each line's number. */
  constructor(
    private readonly room: Room,
    private readonly markBytes = 0,
  ) {}

  has(line: LogLine): boolean {
    return this.texts.has(line)
  }

  hasShape(shape: Shape): boolean {
    return this.shownOfShape.has(shape)
  }

  /** Takes the line if all that is taken then stays within `share` of the room. */
  add(line: LogLine, width: number, share = 1): boolean {
    if (this.has(line)) return true
    const { shape } = line
    const text = shortened(line.text, Math.min(width, Math.floor(this.room.bytes * 0.4)))
    const repeats = shape.count > 1 && !this.hasShape(shape) ? repeatsBytes(shape) : 0
    const bytes = Buffer.byteLength(`${line.number}:${text}\n`) + this.markBytes + repeats
    if (this.used.bytes + bytes > this.room.bytes * share || this.used.lines + 1 > this.room.lines * share)
      return false
    this.used.bytes += bytes
    this.used.lines++
    this.texts.set(line, text)
    this.shownOfShape.set(shape, (this.shownOfShape.get(shape) ?? 0) + 1)
    for (const word of wordsOf(line)) this.timesShown.set(word, (this.timesShown.get(word) ?? 0) + 1)
    return true
  }

  /** Takes the best line again and again. A line is worth less for what is already shown of its shape and words. */
  fill(weights: Weights, options: { least: number; share?: number; width(weight: number): number }): void {
    const candidates = [...weights]
      .filter(([line, weight]) => weight >= options.least && /[\p{L}\p{N}]/u.test(line.text))
      .sort(([, a], [, b]) => b - a)
      .slice(0, MAX_CANDIDATES)
      .map(([line, weight]) => ({ line, weight, worth: weight, words: wordsOf(line) }))
      .reverse()
    for (let best; (best = candidates.pop());) {
      const { line, weight, words } = best
      if (this.used.bytes + Math.min(line.text.length, SHORT_LINE) > this.room.bytes * (options.share ?? 1))
        continue
      const news = words.reduce((sum, word) => sum + 1 / (1 + (this.timesShown.get(word) ?? 0) / 2), 0)
      const novelty = 0.1 + (0.9 * news) / (words.length + 0.5)
      const brevity = Math.min(1, LONG_LINE / line.text.length) ** 0.15
      const worth = weight * novelty * brevity * 0.6 ** (this.shownOfShape.get(line.shape) ?? 0)
      if (worth < options.least) continue
      // A worth only falls, so one that still leads after it was worked out anew is the best.
      const place = placeAmong(candidates, worth)
      if (place < candidates.length) candidates.splice(place, 0, { ...best, worth })
      else this.add(line, options.width(worth), options.share)
    }
  }

  /** In the log's order, each as `N:text`. The first of a shape says how many it has, unless all are shown. */
  entries(): [LogLine, string][] {
    const marked = new Set<Shape>()
    return [...this.texts]
      .sort(([a], [b]) => a.number - b.number)
      .map(([line, text]) => {
        const { shape } = line
        const isFolded =
          !marked.has(shape) && shape.count > this.shownOfShape.get(shape)! && /\p{L}/u.test(text)
        marked.add(shape)
        const end = shape.first === line.number ? `to ${shape.last}` : `from ${shape.first}`
        return [line, `${line.number}:${text}${isFolded ? ` [×${shape.count} ${end}]` : ''}`]
      })
  }
}
