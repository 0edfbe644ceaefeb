// The grids that a page's rules form.
import { linesOf } from './lines.js'
import {
  areaOf,
  type Box,
  type Extent,
  heightOf,
  type Line,
  middleOf,
  type Phrase,
  type Rule,
  type Rules,
  runsOf,
} from './shapes.js'

/** In points. Rules that are closer are one, as the two strokes of a double rule are. */
export const NEAR = 3
/** In points, between the borders of cells that are set apart. */
const MAX_GUTTER = 9
/** More rules than these are a drawing. */
const MAX_RULES = 2000

/** Makes one rule of those that go on from each other. */
export function mergedRules(rules: Rule[]): Rule[] {
  const levels = runsOf(
    rules.toSorted((a, b) => a.at - b.at),
    (rule, _, [first]) => rule.at - first!.at < NEAR / 2,
  )
  const merged: Rule[] = []
  for (const level of levels) {
    let last: Rule | undefined
    for (const rule of level.sort((a, b) => a.from - b.from)) {
      if (last && rule.from < last.to + NEAR) last.to = Math.max(last.to, rule.to)
      else merged.push((last = { ...rule }))
    }
  }
  const long = merged.filter(({ from, to }) => to - from > 1.5 * NEAR)
  return long.length > MAX_RULES ? [] : long
}

const reaches = ({ from, to }: Rule, at: number): boolean => at > from - NEAR && at < to + NEAR

/** The sets of rules that touch each other. */
function networksOf({ across, down }: Rules): Rules[] {
  const [unseenAcross, unseenDown] = [new Set(across), new Set(down)]
  const takeCrossing = (rule: Rule, unseen: Set<Rule>): Rule[] =>
    [...unseen].filter((other) => reaches(rule, other.at) && reaches(other, rule.at) && unseen.delete(other))
  const networks: Rules[] = []
  for (const first of unseenDown) {
    unseenDown.delete(first)
    const network: Rules = { across: [], down: [] }
    for (let found = [first]; found.length > 0;) {
      const crossing = found.flatMap((rule) => takeCrossing(rule, unseenAcross))
      network.down.push(...found)
      network.across.push(...crossing)
      found = crossing.flatMap((rule) => takeCrossing(rule, unseenDown))
    }
    if (network.across.length > 0) networks.push(network)
  }
  return networks
}

/**
 * Where `rules` lie, and where those that cross them end: a table may be open at its sides. Rules with no room for
 * text between them are one edge, unless one of `texts` stands there.
 */
function edgesOf(rules: Rule[], crossing: Rule[], texts: number[]): number[][] {
  const ends = [Math.min(...crossing.map(({ from }) => from)), Math.max(...crossing.map(({ to }) => to))]
  const places = [...rules.map(({ at }) => at), ...ends].sort((a, b) => a - b)
  return runsOf(
    places,
    (at, last) =>
      at - last < NEAR || (at - last < MAX_GUTTER && !texts.some((text) => text > last && text < at)),
  )
}

const middleOfEdge = (edge: number[]): number => (edge[0]! + edge.at(-1)!) / 2

function isRuled(rules: Rule[], edge: number[], middle: number): boolean {
  return rules.some(
    ({ at, from, to }) => at >= edge[0]! && at <= edge.at(-1)! && from < middle && to > middle,
  )
}

export const slotOf = (edges: number[], at: number): number =>
  Math.min(
    Math.max(
      edges.findLastIndex((edge) => edge <= at),
      0,
    ),
    edges.length - 2,
  )

export class Grid {
  readonly xs: number[]
  readonly ys: number[]
  readonly box: Box
  readonly columns: Extent[]
  readonly #sides: number[][]
  readonly #tops: number[][]

  constructor(
    readonly rules: Rules,
    phrases: Phrase[],
  ) {
    this.#sides = edgesOf(rules.down, rules.across, phrases.map(middleOf))
    this.#tops = edgesOf(rules.across, rules.down, phrases.map(heightOf))
    this.xs = this.#sides.map(middleOfEdge)
    this.ys = this.#tops.map(middleOfEdge)
    this.box = { left: this.xs[0]!, right: this.xs.at(-1)!, top: this.ys[0]!, bottom: this.ys.at(-1)! }
    this.columns = this.xs.slice(1).map((right, at) => ({ left: this.xs[at]!, right }))
  }

  /** The lines between each two rules across. */
  bandsOf(phrases: Phrase[]): Line[][] {
    const bands = this.ys.slice(1).map((): Phrase[] => [])
    for (const phrase of phrases) bands[slotOf(this.ys, heightOf(phrase))]!.push(phrase)
    return bands.map(linesOf)
  }

  hasTop(band: number, column: number): boolean {
    return band === 0 || isRuled(this.rules.across, this.#tops[band]!, middleOf(this.columns[column]!))
  }

  isBoxed(band: number, column: number): boolean {
    const middle = (this.ys[band]! + this.ys[band + 1]!) / 2
    return (
      [column, column + 1].every((side) => isRuled(this.rules.down, this.#sides[side]!, middle)) &&
      isRuled(this.rules.across, this.#tops[band + 1]!, middleOf(this.columns[column]!))
    )
  }

  hasLeft(band: number, column: number): boolean {
    return (
      column === 0 ||
      isRuled(this.rules.down, this.#sides[column]!, (this.ys[band]! + this.ys[band + 1]!) / 2)
    )
  }
}

/** Those with several columns and three cells or more, the smallest first. */
export function gridsOf(rules: Rules, phrases: Phrase[]): Grid[] {
  const levelWith = ({ down }: Rules): Phrase[] =>
    phrases.filter((phrase) => down.some((rule) => reaches(rule, heightOf(phrase))))
  return networksOf(rules)
    .map((network) => new Grid(network, levelWith(network)))
    .filter(({ xs, ys }) => xs.length > 2 && ys.length > 1 && xs.length + ys.length > 5)
    .sort((a, b) => areaOf(a.box) - areaOf(b.box))
}
