// The addresses to which a sheet's cells link.
import type { Omissions } from '../office/omissions.js'
import type { Relationships } from '../office/package.js'
import { descendants, type Element } from '../office/xml.js'
import { isWithin, type Range, rangeOf } from './references.js'

const LINK_FORMULA = /^\s*HYPERLINK\((?:\s*"((?:[^"]|"")*)"\s*[,)])?/i

interface Link {
  range: Range
  address: string
}

/** Cells must be asked for in order. */
export class Links {
  readonly #ofCells = new Map<string, string>()
  /** The links that cover several cells: those still to come, last first, and those under way. */
  readonly #coming: Link[] = []
  #open: Link[] = []

  /** `elements` are those that stand beside the sheet's rows. */
  constructor(
    elements: Element[],
    relationships: Relationships,
    private readonly omissions: Omissions,
  ) {
    for (const link of elements.flatMap((element) => descendants(element, 'hyperlink'))) {
      const { ref = '', location } = link.attributes
      const [range, target] = [rangeOf(ref), relationships.namedBy(link)?.target]
      if (!range || !target) continue
      const address = location ? `${target}#${location}` : target
      if (ref.includes(':')) this.#coming.push({ range, address })
      else this.#ofCells.set(`${range[0]} ${range[1]}`, address)
    }
    this.#coming.sort((one, other) => other.range[0] - one.range[0])
  }

  /** `formula` is that of a cell which shows its value. */
  addressOf(column: number, row: number, formula?: string): string | undefined {
    const call = formula === undefined ? null : LINK_FORMULA.exec(formula)
    if (call?.[1] !== undefined) return call[1].replaceAll('""', '"')
    if (call) this.omissions.count('link(s) whose address a formula works out')
    while ((this.#coming.at(-1)?.range[0] ?? Infinity) <= row) {
      this.#open = [...this.#open.filter(({ range }) => range[2] >= row), this.#coming.pop()!]
    }
    const own = this.#ofCells.size > 0 ? this.#ofCells.get(`${row} ${column}`) : undefined
    return own ?? this.#open.find(({ range }) => isWithin(range, row, column))?.address
  }
}
