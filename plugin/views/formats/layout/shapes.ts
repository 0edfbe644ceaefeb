// What stands on a page. Lengths are in any one unit; x grows along the lines of text, and y down the page.
import type { Span } from '../markdown.js'

export interface Extent {
  left: number
  right: number
}

export interface Box extends Extent {
  top: number
  bottom: number
}

/** Something on a line of text. `size` is that of its type, which is also the measure of the gaps around it. */
export interface Placed extends Extent {
  baseline: number
  size: number
}

/** A word, or as much of one as has one look. */
export interface Word extends Span, Placed {
  /** The places of its first character, and of the one after its last, in the order in which the page is drawn. */
  from: number
  to: number
  /** Words that were drawn in one go have the same. */
  run?: number
  /** Whether the way in which it was drawn parts it from the word before, however near that is. */
  beginsCell?: boolean
  /** Whether its type is bold. */
  heavy?: boolean
  /** A form's field, which belongs with the label beside it. */
  field?: 'box' | 'value'
}

/** Words that stand together on a line, such as a line of one column or of one cell. */
export interface Phrase extends Placed {
  /** From left to right. */
  words: Word[]
  /** Without marks. */
  text: string
  /** For a finished table, which takes its place among the lines like a phrase. */
  table?: { cells: string[][]; bottom: number }
}

/** The phrases on one baseline, from left to right. */
export interface Line {
  baseline: number
  size: number
  phrases: Phrase[]
}

/** A level or upright line, or the edge of a shaded area. It lies `at` one coordinate, and runs along the other. */
export interface Rule {
  at: number
  from: number
  to: number
  isEdge?: boolean
}

export interface Rules {
  across: Rule[]
  down: Rule[]
}

export const widthOf = ({ left, right }: Extent): number => right - left
export const areaOf = (box: Box): number => widthOf(box) * (box.bottom - box.top)
export const middleOf = ({ left, right }: Extent): number => (left + right) / 2
/** Half way up its small letters. */
export const heightOf = ({ baseline, size }: Placed | Line): number => baseline - 0.3 * size

/** Negative for the gap between them. */
export function overlap(a: Extent, b: Extent): number {
  return Math.min(a.right, b.right) - Math.max(a.left, b.left)
}

export function extentOf(items: Extent[]): Extent {
  let [left, right] = [Infinity, -Infinity]
  for (const item of items) {
    left = Math.min(left, item.left)
    right = Math.max(right, item.right)
  }
  return { left, right }
}

export function holds(box: Box, item: Placed): boolean {
  const [x, y] = [middleOf(item), heightOf(item)]
  return x >= box.left && x <= box.right && y >= box.top && y <= box.bottom
}

export function median(values: number[]): number {
  return values.toSorted((a, b) => a - b)[values.length >> 1] ?? 0
}

export function count<T>(items: T[], applies: (item: T, index: number) => unknown): number {
  let found = 0
  for (let index = 0; index < items.length; index++) if (applies(items[index]!, index)) found++
  return found
}

/** The part of `items` to which something applies, or 0 if there are none. */
export function share<T>(items: T[], applies: (item: T, index: number) => unknown): number {
  return count(items, applies) / (items.length || 1)
}

/** Cuts a list wherever an item does not go on from the run before it. */
export function runsOf<T>(items: T[], goesOn: (item: T, last: T, run: T[]) => unknown): T[][] {
  const runs: T[][] = []
  let run: T[] | undefined
  for (const item of items) {
    if (run && goesOn(item, run[run.length - 1]!, run)) run.push(item)
    else runs.push((run = [item]))
  }
  return runs
}
