// The texts of cells, most of which a workbook keeps in one table for all its sheets.
import { Unreadable } from '../../tree.js'
import type { Look } from '../markdown.js'
import { damageOf, type OfficePackage } from '../office/package.js'
import {
  child,
  descendants,
  type Element,
  ElementReader,
  switchAt,
  valueAt,
  withoutEntities,
} from '../office/xml.js'

export interface Font extends Look {
  name?: string
}

/** A run without a font has that of its cell. */
export type CellText = string | { text: string; font?: Font }[]

/** So many plain strings are passed over at one go, and taken apart only when a cell names one of them. */
const BLOCK = 64
const PLAIN = '\\s*<(?:x:)?si><(?:x:)?t(?: xml:space="preserve")?>([^<]*)</(?:x:)?t></(?:x:)?si>'
const ONE_PLAIN = new RegExp(PLAIN, 'y')
const PLAIN_BLOCK = new RegExp(`(?:${PLAIN}){${BLOCK}}`, 'y')

interface Block {
  first: number
  xml: string
}

/** Excel writes a character that XML can't hold as `_x000D_`. */
export function unescaped(text: string): string {
  if (!text.includes('_x')) return text
  return text.replace(/_x([\da-f]{4})_/gi, (_, code: string) => String.fromCharCode(parseInt(code, 16)))
}

export const plainText = (xml: string): string => unescaped(withoutEntities(xml))

export function fontOf(properties: Element): Font {
  const place = valueAt(properties, 'vertAlign')
  return {
    name: valueAt(properties, 'rFont') ?? valueAt(properties, 'name'),
    struck: switchAt(properties, 'strike'),
    raised: place === 'superscript',
    lowered: place === 'subscript',
  }
}

/** A string's runs, without the phonetic guide that Japanese text carries. */
export function textOf(item: Element | undefined): CellText {
  const runs = descendants(item, 'r', 't', 'rPh').filter(({ name }) => name !== 'rPh')
  if (runs.length === 1 && runs[0]!.name === 't') return unescaped(runs[0]!.text)
  return runs.map((run) => {
    const properties = child(run, 'rPr')
    return { text: unescaped((child(run, 't') ?? run).text), font: properties && fontOf(properties) }
  })
}

export const bareText = (text: CellText): string =>
  typeof text === 'string' ? text : text.map((run) => run.text).join('')

/** It reads no further than it is asked to, since the first rows of a sheet mostly name the first strings. */
export class SharedStrings {
  /** Why the table could not be read. */
  damage?: string
  #entries: (CellText | Block)[] = []
  #steps?: AsyncGenerator<void>

  constructor(office: OfficePackage, path: string | undefined) {
    const reader = new ElementReader(
      (name) => name === 'si',
      (item) => this.#entries.push(textOf(item)),
      { after: 'si', take: (xml, from) => this.#takePlain(xml, from) },
    )
    if (path !== undefined) this.#steps = office.stream(path, reader)
  }

  get isComplete(): boolean {
    return !this.#steps
  }

  async readTo(index: number): Promise<void> {
    try {
      while (this.#steps && this.#entries.length <= index) {
        if ((await this.#steps.next()).done) this.#steps = undefined
      }
    } catch (error) {
      this.damage = damageOf(error)
      this.#steps = undefined
    }
  }

  async close(): Promise<void> {
    await this.#steps?.return(undefined)
  }

  /** Undefined if the table is damaged. */
  at(index: number): CellText | undefined {
    if (this.damage) return undefined
    const entry = this.#entries[index]
    if (entry === undefined)
      throw new Unreadable('It is damaged: a cell names a text that the workbook lacks.')
    if (typeof entry === 'string' || Array.isArray(entry)) return entry
    ONE_PLAIN.lastIndex = 0
    for (let at = 0; at < BLOCK; at++)
      this.#entries[entry.first + at] = plainText(ONE_PLAIN.exec(entry.xml)![1]!)
    return this.at(index)
  }

  #takePlain(xml: string, from: number): number {
    const entries = this.#entries
    for (PLAIN_BLOCK.lastIndex = from; PLAIN_BLOCK.test(xml); from = PLAIN_BLOCK.lastIndex) {
      const block = { first: entries.length, xml: xml.slice(from, PLAIN_BLOCK.lastIndex) }
      for (let count = 0; count < BLOCK; count++) entries.push(block)
    }
    ONE_PLAIN.lastIndex = from
    for (let found; (found = ONE_PLAIN.exec(xml)); from = ONE_PLAIN.lastIndex)
      entries.push(plainText(found[1]!))
    return from
  }
}
