// What the surveys of JSON and XML share. They run in a helper process, on the whole text.
import { readFile } from 'node:fs/promises'
import { countOf, Encoding } from '../text/encoding.js'
import { clipped } from '../brief.js'
import type { Section } from '../tree.js'

/** A read by lines cuts a longer line, so a place in one is given as an offset. */
const LONG_LINE = 2000
const MAX_PATHS = 2000
const MAX_DEPTH = 12
/** An object with more keys than this is taken for a map, whose keys are data. */
const MAX_KEYS = 100
const MAX_WALKS = 3
const MAX_EXAMPLES = 2
export const MAX_FAILURES = 300

/** A text, as it is handed to a helper. */
export interface StoredText {
  path: string
  encoding: string
  start: number
}

export class Source {
  /** The last place that was asked for. Most callers go in order, and then each character is passed once. */
  private at = { index: 0, line: 1, bytes: 0 }

  private constructor(
    readonly text: string,
    private readonly stored: StoredText,
  ) {}

  static async read(stored: StoredText): Promise<Source> {
    const bytes = await readFile(stored.path)
    return new Source(new Encoding(stored.encoding).decode(bytes.subarray(stored.start)), stored)
  }

  /** A character's place, for a sentence: `line 12` or `offset 3400`. */
  wordsFor(index: number): string {
    return this.placeOf(index).replace(/^\d/, 'line $&').replace(/: ?$/, '')
  }

  /** How an entry begins that reads on from this character: `12:` or `offset 3400: `. */
  placeOf(index: number): string {
    const { encoding, start } = this.stored
    const from = index < this.at.index ? { index: 0, line: 1, bytes: 0 } : this.at
    const passed = this.text.slice(from.index, index)
    const bytes =
      encoding === 'utf-8' ? Buffer.byteLength(passed) : passed.length * new Encoding(encoding).unitBytes
    this.at = { index, line: from.line + countOf('\n', passed), bytes: from.bytes + bytes }
    const isFarIn = index > LONG_LINE / 2 && !this.text.slice(index - LONG_LINE / 2, index).includes('\n')
    const goesOnFar =
      index + LONG_LINE < this.text.length && !this.text.slice(index, index + LONG_LINE).includes('\n')
    return isFarIn || goesOnFar ? `offset ${start + this.at.bytes}: ` : `${this.at.line}:`
  }
}

interface PathTree {
  /** In the order in which they first occur. */
  all: Path[]
  /** The names of the paths that are maps. */
  maps: Set<string>
}

/** A map shows only after many of its keys, so the text is walked again until no new one does. */
export function walkPaths<Found>(walk: (root: Path) => Found): { paths: Path[]; found: Found } {
  const maps = new Set<string>()
  for (let walks = 1; ; walks++) {
    const [known, tree] = [maps.size, { all: [], maps }]
    const found = walk(new Path(tree))
    if (maps.size === known || walks === MAX_WALKS) return { paths: tree.all, found }
  }
}

/** All that stands at one path, such as every `entries[].status`. */
export class Path {
  count = 0
  readonly types = new Set<string>()
  readonly examples = new Set<string>()
  private readonly children = new Map<string, Path>()

  constructor(
    readonly tree: PathTree,
    readonly name = '',
    readonly index = 0,
    readonly depth = 0,
  ) {}

  /** `step` is as it is shown, such as `.status`, and `any` stands for every step of a map. */
  child(step: string, any: string, index: number): Path {
    const { all, maps } = this.tree
    let child = this.children.get(step)
    if (child) return child
    if (this.children.size >= MAX_KEYS) maps.add(this.name)
    if (step !== any && maps.has(this.name)) return this.child(any, any, index)
    child = new Path(this.tree, this.name + clipped(step, 60), index, this.depth + 1)
    if (all.length < MAX_PATHS && this.depth < MAX_DEPTH) {
      this.children.set(step, child)
      all.push(child)
    }
    return child
  }

  add(type?: string, example?: () => string): void {
    this.count++
    if (type) this.types.add(type)
    if (example) this.addExample(example)
  }

  addExample(example: () => string): void {
    if (this.examples.size < MAX_EXAMPLES && this.count < 100) this.examples.add(clipped(example(), 40))
  }
}

/** The `most` paths that are nearest to the root. */
export function shapeSection(title: string, paths: Path[], source: Source, most: number): Section {
  const shown = new Set(paths.toSorted((a, b) => a.depth - b.depth).slice(0, most))
  const entries = paths
    .filter((path) => shown.has(path))
    .map(({ name, index, count, types, examples }) => {
      const facts = [
        name,
        [...types].join('|'),
        count > 1 && `×${count}`,
        examples.size > 0 && `= ${[...examples].join(', ')}`,
      ]
      return source.placeOf(index) + facts.filter(Boolean).join(' ')
    })
  return { title, entries, total: paths.length }
}
