// A pattern in RE2's syntax as a RegExp that finds the same, since V8 runs that many times faster.
// Only the structure is translated. Which characters a letter or class stands for is asked of RE2 itself.
import { RE2JS } from 're2js'
import { FOLDING_TO_ASCII } from './pattern.js'

/** One element of a pattern, and the repetition after it. */
const ELEMENT =
  /(\\[pPx]\{[^}]*\}|\\x..|\\[pP].|\\[0-7]{1,3}|\\.|\[\^?\]?(?:\[:\^?\w+:\]|\\.|[^\]\\])*\]|\((?:\?[ims-]*[:)]|\?P?<\w+>)?|.)((?:[*+?]|\{(?!0\d)\d+(?:,(?!0\d)\d*)?\})*)/gsu
/** Quoting, lazy by default, a single byte, and a range that ends where a named class seems to begin. */
const UNTRANSLATED = /\\[QC]|\(\?[ims-]*U|-\[:/
const ANCHORS: Record<string, string> = {
  '^': '^',
  '\\A': '^',
  $: '$',
  '\\z': '$',
  '\\b': '\\b',
  '\\B': '\\B',
}
const MAX_REPEATS = 16
/** RE2 is asked about this many code points at a time, as they turn up in the text. */
const BLOCK = 128
const ASCII_BLOCK = 0
const LINE_FEED = 10
const LETTER_RARITY = 3

/** A RegExp's source, in which a `Character` stands for its class. */
type Source = (string | Character)[]

/** A run of fixed length that a match must hold, with a rough measure of how rarely it is found. */
interface Stretch {
  source: Source
  rarity: number
}

interface Group {
  source: Source
  /** A match holds at least one of them. */
  stretches: Stretch[]
  mayBeEmpty: boolean
  repetition: string
}

const NOTHING: Stretch = { source: [], rarity: 0 }

const escaped = (codePoint: number): string => `\\u{${codePoint.toString(16)}}`

/** An element that matches one character. */
class Character {
  /** What goes between the brackets, for the blocks that have been learnt. */
  ranges = ''
  /** The same, with every character that it might match. */
  readonly atLeast: string
  readonly isAscii: boolean
  private readonly compiled: RE2JS

  constructor(element: string, ignoreCase: boolean) {
    this.compiled = RE2JS.compile(element, RE2JS.DOTALL | (ignoreCase ? RE2JS.CASE_INSENSITIVE : 0))
    this.learn(ASCII_BLOCK)
    this.isAscii = /^(?!\.)(\p{ASCII}|\\[ -/:-@[-^{-~dsw])$/u.test(element)
    this.atLeast = this.ranges + (this.isAscii ? FOLDING_TO_ASCII : '\\x80-\\u{10ffff}')
  }

  learn(block: number): void {
    let first: number | undefined
    for (let point = block * BLOCK; point <= (block + 1) * BLOCK; point++) {
      const isIn =
        point < (block + 1) * BLOCK && point !== LINE_FEED && this.compiled.test(String.fromCodePoint(point))
      if (isIn) first ??= point
      else if (first !== undefined) {
        this.ranges += `${escaped(first)}-${escaped(point - 1)}`
        first = undefined
      }
    }
  }
}

function joined(...stretches: Stretch[]): Stretch {
  return {
    source: stretches.flatMap(({ source }) => source),
    rarity: stretches.reduce((sum, { rarity }) => sum + rarity, 0),
  }
}

function leastRepeats(repetition: string): number {
  if (repetition === '' || repetition.startsWith('+')) return 1
  return Number(/^\{(\d+)/.exec(repetition)?.[1] ?? 0)
}

function rarityOf(stretches: Stretch[]): number {
  return Math.min(...stretches.map(({ rarity }) => rarity))
}

/** The sources of two RegExps, in which no class matches a line feed. */
export class Translation {
  /** False if V8 might end a match elsewhere than RE2. Its `sieve` holds all the same. */
  isExact = true
  private readonly characters = new Map<string, Character>()
  private readonly root: Group
  private readonly blocks = new Set([ASCII_BLOCK])
  private unknown = /\P{ASCII}/gu

  /** Undefined for a pattern that is left to RE2. It must compile there. */
  static of(pattern: string, ignoreCase: boolean): Translation | undefined {
    return UNTRANSLATED.test(pattern) || /\(\?[ims-]*\)[*+?{]/.test(pattern)
      ? undefined
      : new Translation(pattern, ignoreCase)
  }

  private constructor(pattern: string, ignoreCase: boolean) {
    this.root = this.readGroup(pattern.matchAll(ELEMENT), ignoreCase)
  }

  /** Gives whether `whole` has changed. */
  learn(text: string): boolean {
    if (Buffer.byteLength(text) === text.length) return false
    const known = this.blocks.size
    for (const [character] of text.matchAll(this.unknown)) {
      const block = Math.floor(character.codePointAt(0)! / BLOCK)
      if (this.blocks.has(block)) continue
      for (const character of this.characters.values()) character.learn(block)
      this.blocks.add(block)
    }
    if (this.blocks.size === known) return false
    const ranges = [...this.blocks]
      .filter((block) => block * BLOCK <= 0xffff)
      .map((block) => `${String.fromCharCode(block * BLOCK)}-${String.fromCharCode((block + 1) * BLOCK - 1)}`)
    // With the flag for Unicode, this would take longer than the search.
    this.unknown = new RegExp(`[^${ranges.join('')}](?:(?<=[\\ud800-\\udbff])[^])?`, 'g')
    return true
  }

  /** For text that has been passed to `learn`. */
  get whole(): string {
    return spelled(this.root.source, ({ ranges }) => ranges)
  }

  /** Finds something in every line that matches, in any text, with nothing to backtrack over. */
  get sieve(): string | undefined {
    const { stretches } = this.root
    if (rarityOf(stretches) === 0) return undefined
    return stretches.map(({ source }) => spelled(source, ({ atLeast }) => atLeast)).join('|')
  }

  /** Whether the sieve is likely to stop most lines. */
  get isSieveFine(): boolean {
    return rarityOf(this.root.stretches) > LETTER_RARITY
  }

  get isSieveAscii(): boolean {
    return this.root.stretches.every(({ source }) =>
      source.every((part) => typeof part === 'string' || part.isAscii),
    )
  }

  /** The most steps that the sieve takes at each place in a text. */
  get sieveSteps(): number {
    return this.root.stretches.reduce((sum, { source }) => sum + source.length, 0)
  }

  private stretchOf(element: string, ignoreCase: boolean): Stretch {
    // V8 also finds \B between the halves of a surrogate pair.
    if (element === '\\B') this.isExact = false
    if (Object.hasOwn(ANCHORS, element)) return { source: [ANCHORS[element]!], rarity: 0.5 }
    const key = `${ignoreCase} ${element}`
    if (!this.characters.has(key)) this.characters.set(key, new Character(element, ignoreCase))
    const rarity = /^([^.]|\\\W)$/u.test(element) ? LETTER_RARITY : element === '.' ? 0 : 0.5
    return { source: [this.characters.get(key)!], rarity }
  }

  /** Reads alternatives up to the end of their group. */
  private readGroup(elements: Iterator<RegExpExecArray>, ignoreCase: boolean): Group {
    const group: Group = { source: [], stretches: [], mayBeEmpty: false, repetition: '' }
    let [best, run, isEmpty] = [[NOTHING], NOTHING, true]
    const consider = (candidate: Stretch[]): void => {
      if (rarityOf(candidate) > rarityOf(best)) best = candidate
    }
    const add = (source: Source, mayBeEmpty: boolean, repetition: string): void => {
      // The engines leave a loop at different points when a turn of it matches nothing.
      if (repetition && (mayBeEmpty || !/^([*+?]|\{[\d,]+\})\??$/.test(repetition))) this.isExact = false
      group.source.push(...source, repetition)
      isEmpty &&= mayBeEmpty || leastRepeats(repetition) === 0
    }
    for (;;) {
      const [, element = ')', repetition = ''] = (elements.next().value as RegExpExecArray | undefined) ?? []
      if (element === ')' || element === '|') {
        group.stretches.push(...best)
        group.mayBeEmpty ||= isEmpty
        if (element === ')') return { ...group, repetition }
        group.source.push('|')
        ;[best, run, isEmpty] = [[NOTHING], NOTHING, true]
      } else if (element.startsWith('(')) {
        const [, on = '', off = ''] = /^\(\?([ims]*)-?([ims]*)[:)]/.exec(element) ?? []
        const ignores = !off.includes('i') && (on.includes('i') || ignoreCase)
        if (element.endsWith(')')) {
          ignoreCase = ignores
          continue
        }
        const inner = this.readGroup(elements, ignores)
        add(['(?:', ...inner.source, ')'], inner.mayBeEmpty, inner.repetition)
        if (leastRepeats(inner.repetition) > 0) consider(inner.stretches)
        run = NOTHING
      } else {
        const stretch = this.stretchOf(element, ignoreCase)
        add(stretch.source, Object.hasOwn(ANCHORS, element), repetition)
        const times = Math.min(leastRepeats(repetition), MAX_REPEATS)
        const certain = joined(...Array<Stretch>(times).fill(stretch))
        consider([joined(run, certain)])
        // After a repetition of unknown length, only its last turns are sure to touch what follows.
        run = ['', `{${times}}`].includes(repetition) ? joined(run, certain) : certain
      }
    }
  }
}

function spelled(source: Source, classOf: (character: Character) => string): string {
  return source.map((part) => (typeof part === 'string' ? part : `[${classOf(part)}]`)).join('')
}
