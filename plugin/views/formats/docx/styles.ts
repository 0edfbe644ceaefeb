// What a paragraph or a run inherits from its styles.
import type { Look } from '../markdown.js'
import { isFillColour, isTextColour } from '../office/colours.js'
import { attribute, child, descendants, type Element, isTrue, switchAt, valueAt } from '../office/xml.js'

/** In half points. A smaller shift only trims a line, as converters from PDF do. */
const LEAST_SHIFT = 4
const MAX_ANCESTORS = 32
const BODY_LEVEL = 9
const HEADING_NAME = /^heading ?([1-9])$/i
const QUOTE_NAME = /^(intense )?quote$|^(block )?quotations?$|^block text$/i
const CODE_NAME = /^(source )?code$|^html preformatted$|^preformatted text$/i

/** Sets of properties, the nearest first. */
type Layers = (Element | undefined)[]

export interface ParagraphStyle {
  /** The ids of its style and of those on which that is based. */
  ids: (string | undefined)[]
  /** From 1. */
  heading?: number
  kind?: 'quote' | 'code'
  properties: Layers
  runs: Layers
}

export interface RunStyle extends Look {
  font?: string
}

/** The nearest value that any of the layers gives. */
export function nearest<T>(layers: Layers, get: (layer: Element) => T | undefined): T | undefined {
  for (const layer of layers) {
    const value = layer && get(layer)
    if (value !== undefined) return value
  }
  return undefined
}

export class Styles {
  readonly #byId = new Map<string | undefined, Element>()
  readonly #chains = new Map<string | undefined, Element[]>()
  readonly #defaultId?: string
  readonly #runDefaults?: Element

  constructor(root: Element | undefined) {
    for (const style of descendants(root, 'style')) {
      const id = attribute(style, 'styleId')
      if (id !== undefined) this.#byId.set(id, style)
      if (attribute(style, 'type') === 'paragraph' && isTrue(attribute(style, 'default')))
        this.#defaultId = id
    }
    this.#runDefaults = child(root, 'docDefaults', 'rPrDefault', 'rPr')
  }

  /** A style, and those on which it is based. */
  chainOf(id: string | undefined): Element[] {
    let chain = this.#chains.get(id)
    if (chain) return chain
    chain = []
    let style = this.#byId.get(id)
    for (
      ;
      style && !chain.includes(style) && chain.length < MAX_ANCESTORS;
      style = this.#byId.get(valueAt(style, 'basedOn'))
    )
      chain.push(style)
    this.#chains.set(id, chain)
    return chain
  }

  ofParagraph(own: Element | undefined, tableStyle?: string): ParagraphStyle {
    const id = valueAt(own, 'pStyle') ?? this.#defaultId
    const chain = this.chainOf(id)
    const names = chain.length > 0 ? chain.map((style) => valueAt(style, 'name') ?? '') : [id ?? '']
    const levels = names.map((name, at) => {
      const named = /^title$/i.test(name) && at === 0 ? '1' : HEADING_NAME.exec(name)?.[1]
      return named ? String(Number(named) - 1) : valueAt(chain[at], 'pPr', 'outlineLvl')
    })
    const level = Number(valueAt(own, 'outlineLvl') ?? levels.find((each) => each !== undefined))
    const isNamed = (pattern: RegExp): boolean => names.some((name) => pattern.test(name))
    return {
      ids: chain.map((style) => attribute(style, 'styleId')),
      heading: Number.isInteger(level) && level >= 0 && level < BODY_LEVEL ? level + 1 : undefined,
      kind: isNamed(CODE_NAME) ? 'code' : isNamed(QUOTE_NAME) ? 'quote' : undefined,
      properties: [own, ...chain.map((style) => child(style, 'pPr'))],
      runs: [...chain, ...this.chainOf(tableStyle)].map((style) => child(style, 'rPr')),
    }
  }

  ofRun(own: Element | undefined, paragraph: ParagraphStyle): RunStyle {
    const character = this.chainOf(valueAt(own, 'rStyle')).map((style) => child(style, 'rPr'))
    const layers = [own, ...character, ...paragraph.runs, this.#runDefaults]
    const isOn = (within: Layers, name: string): boolean =>
      nearest(within, (layer) => switchAt(layer, name)) ?? false
    // Where the run's style and the paragraph's both turn such a property on, they cancel out.
    const toggled = (name: string, outer = paragraph.runs): boolean =>
      switchAt(own, name) ?? isOn(character, name) !== isOn([...outer, this.#runDefaults], name)
    const place = nearest(layers, (layer) => valueAt(layer, 'vertAlign'))
    const isDropCap = attribute(child(paragraph.properties[0], 'framePr'), 'dropCap')
    const shift = isDropCap
      ? 0
      : halfPoints(nearest([own, ...character], (layer) => valueAt(layer, 'position')))
    const mayStress = !paragraph.heading && paragraph.kind !== 'code'
    return {
      raised: place === 'superscript' || (place !== 'subscript' && shift >= LEAST_SHIFT),
      lowered: place === 'subscript' || (place !== 'superscript' && shift <= -LEAST_SHIFT),
      struck: toggled('strike') || isOn(layers, 'dstrike'),
      hidden: toggled('vanish'),
      bold: mayStress && toggled('b'),
      italic: paragraph.kind !== 'code' && toggled('i', paragraph.heading ? [] : paragraph.runs),
      font: nearest(layers, (layer) => {
        const fonts = child(layer, 'rFonts')
        return attribute(fonts, 'asciiTheme') ?? attribute(fonts, 'ascii') ?? attribute(fonts, 'hAnsi')
      }),
    }
  }
}

/** Takes a run's or a cell's own properties. What a style colours is mostly the document's design. */
export const isColoured = (properties: Element | undefined): boolean =>
  isTextColour(valueAt(properties, 'color')) ||
  isFillColour(attribute(child(properties, 'shd'), 'fill')) ||
  !/^(none|white)$/.test(valueAt(properties, 'highlight') ?? 'none')

/** A Strict file gives a unit. */
const halfPoints = (measure = '0'): number => parseFloat(measure) * (measure.endsWith('pt') ? 2 : 1)
