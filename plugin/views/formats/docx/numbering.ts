// The numbers and bullets that Word puts before paragraphs, which a file does not store.
import { countedAs, UNKNOWN_COUNTING } from '../office/counting.js'
import type { Omissions } from '../office/omissions.js'
import { tellingBullet } from '../office/symbols.js'
import { attribute, child, descendants, type Element, switchAt, valueAt } from '../office/xml.js'
import { nearest, type ParagraphStyle, type Styles } from './styles.js'

const LEVELS = [0, 1, 2, 3, 4, 5, 6, 7, 8]

export interface Label {
  text: string
  /** From 0. */
  level: number
  isBullet: boolean
  /** Whether it is an outermost item, of another list than the last. */
  beginsList: boolean
}

interface List {
  levels: (Element | undefined)[]
  /** Lists with one definition count on from each other. */
  counts: (number | undefined)[]
  /** The number at which this list starts a level, if it has one of its own. */
  starts: (string | undefined)[]
  begun: Set<number>
}

const byAttribute = (elements: Element[], name: string): Map<string | undefined, Element> =>
  new Map(elements.map((element) => [attribute(element, name), element]))

const startOf = ({ starts, levels }: List, level: number): number =>
  Number(starts[level] ?? valueAt(levels[level], 'start') ?? 0)

export class Numbering {
  readonly #definitions: Map<string | undefined, Element>
  readonly #instances: Map<string | undefined, Element>
  readonly #lists = new Map<string, List>()
  readonly #counts = new Map<Element | undefined, List['counts']>()
  #outermost?: List

  constructor(
    root: Element | undefined,
    private readonly styles: Styles,
    private readonly omissions: Omissions,
  ) {
    this.#definitions = byAttribute(descendants(root, 'abstractNum'), 'abstractNumId')
    this.#instances = byAttribute(descendants(root, 'num'), 'numId')
  }

  /** Counts the paragraph, if it is in a list. */
  next({ properties, ids }: ParagraphStyle): Label | undefined {
    const id = nearest(properties, (layer) => valueAt(layer, 'numPr', 'numId'))
    if (id === undefined || id === '0') return undefined
    const list = this.#listOf(id)
    const { levels, counts, starts, begun } = list
    const ofStyle = ids
      .map((style) => levels.findIndex((each) => valueAt(each, 'pStyle') === style))
      .find((at) => at >= 0)
    const level = Number(
      valueAt(properties[0], 'numPr', 'ilvl') ??
        ofStyle ??
        nearest(properties, (layer) => valueAt(layer, 'numPr', 'ilvl')) ??
        0,
    )
    const definition = levels[level]
    if (!definition) return undefined

    const beginsList = level === 0 && list !== this.#outermost
    if (level === 0) this.#outermost = list
    const startsAfresh = starts[level] !== undefined && !begun.has(level)
    begun.add(level)
    counts[level] = counts[level] === undefined || startsAfresh ? startOf(list, level) : counts[level] + 1
    for (const other of LEVELS) {
      if (other < level) counts[other] ??= startOf(list, other)
      if (other > level && level < Number(valueAt(levels[other], 'lvlRestart') ?? other))
        counts[other] = undefined
    }
    const pattern = valueAt(definition, 'lvlText') ?? ''
    if (valueAt(definition, 'numFmt') === 'bullet') {
      const sign = tellingBullet(pattern, attribute(child(definition, 'rPr', 'rFonts'), 'ascii'))
      return { text: sign ? `- ${sign}` : '-', level, isBullet: true, beginsList }
    }
    const isLegal = switchAt(definition, 'isLgl') ?? false
    const text = pattern.replace(/%([1-9])/g, (_, place: string) =>
      this.#numberAt(list, Number(place) - 1, isLegal),
    )
    return { text, level, isBullet: false, beginsList }
  }

  /** A legal list shows all its levels in digits. */
  #numberAt(list: List, level: number, isLegal: boolean): string {
    const count = list.counts[level] ?? startOf(list, level)
    const format = child(list.levels[level], 'numFmt')
    const name = attribute(format, 'val') ?? 'decimal'
    if (isLegal && name !== 'decimalZero') return String(count)
    // A custom format is given by example, as `001, 002, 003, ...`.
    const padded = name === 'custom' && /^0+1/.exec(attribute(format, 'format') ?? '')?.[0]
    const text = padded ? String(count).padStart(padded.length, '0') : countedAs(name, count)
    if (text === undefined) this.omissions.count(UNKNOWN_COUNTING)
    return text ?? String(count)
  }

  #definitionOf(id: string | undefined): Element | undefined {
    return this.#definitions.get(valueAt(this.#instances.get(id), 'abstractNumId'))
  }

  #listOf(id: string): List {
    const known = this.#lists.get(id)
    if (known) return known
    const own = this.#definitionOf(id)
    const [linked] = this.styles.chainOf(valueAt(own, 'numStyleLink'))
    const definition = (linked && this.#definitionOf(valueAt(linked, 'pPr', 'numPr', 'numId'))) ?? own
    const defined = byAttribute(descendants(definition, 'lvl'), 'ilvl')
    const overrides = byAttribute(descendants(this.#instances.get(id), 'lvlOverride'), 'ilvl')
    if (!this.#counts.has(definition)) this.#counts.set(definition, [])
    const list = {
      levels: LEVELS.map((level) => child(overrides.get(`${level}`), 'lvl') ?? defined.get(`${level}`)),
      counts: this.#counts.get(definition)!,
      starts: LEVELS.map((level) => valueAt(overrides.get(`${level}`), 'startOverride')),
      begun: new Set<number>(),
    }
    this.#lists.set(id, list)
    return list
  }
}
