// Small trees out of a stream of XML. Elements go by their local names, since writers choose their own prefixes.
import { SaxesParser } from 'saxes'
import { Unreadable } from '../../tree.js'

const MAX_DEPTH = 256
/** Past this, text that no shortcut has taken goes to the parser, so that it is not scanned again and again. */
const MAX_PENDING = 1024 ** 2
const ENTITIES: Record<string, string> = { amp: '&', lt: '<', gt: '>', quot: '"', apos: "'" }

export interface Element {
  name: string
  attributes: Record<string, string | undefined>
  children: Element[]
  /** The text directly inside it. */
  text: string
}

/** A quick way through millions of plain elements, such as a sheet's rows. The parser gets whatever it leaves. */
export interface Shortcut {
  /** It is tried only straight after the end of such an element, so never inside a comment or CDATA. */
  after: string
  /** Takes any number of whole elements from `from` on, and gives the place at which it stopped. */
  take(xml: string, from: number): number
}

const localName = (name: string): string => name.slice(name.indexOf(':') + 1)

/**
 * Builds a tree for each outermost element that is wanted, and skips all else. Malformed XML throws.
 * Where Office writes a thing twice, for newer and for older programs, only the first is seen.
 */
export class ElementReader {
  readonly #parser = new SaxesParser()
  readonly #open: Element[] = []
  /** For each `AlternateContent` that is open, how many branches have begun. */
  readonly #branches: number[] = []
  #skipped = 0
  #lastVisited?: string
  #pending = ''
  #mayTake = false

  constructor(
    isWanted: (name: string, parent?: string) => boolean,
    visit: (element: Element) => void,
    private readonly shortcut?: Shortcut,
  ) {
    const [open, outer] = [this.#open, [] as string[]]
    const addText = (text: string): void => {
      const element = open.at(-1)
      if (element && this.#skipped === 0) element.text += text
    }
    this.#parser.on('text', addText)
    this.#parser.on('cdata', addText)
    this.#parser.on('opentag', (tag) => {
      const name = localName(tag.name)
      if (this.#passesOverStart(name)) return
      if (open.length + outer.length >= MAX_DEPTH)
        throw new Unreadable(`It is past a limit: its XML is nested to a depth of more than ${MAX_DEPTH}.`)
      if (open.length === 0 && !isWanted(name, outer.at(-1))) return void outer.push(name)
      const element = { name, attributes: tag.attributes, children: [], text: '' }
      open.at(-1)?.children.push(element)
      open.push(element)
    })
    this.#parser.on('closetag', (tag) => {
      if (this.#passesOverEnd(localName(tag.name))) return
      const element = open.pop()
      if (!element) return void outer.pop()
      if (open.length > 0) return
      this.#lastVisited = element.name
      visit(element)
    })
  }

  write(more: string): void {
    if (!this.shortcut) return void this.#parser.write(more)
    const xml = this.#pending + more
    const endTag = new RegExp(`</(?:\\w+:)?${this.shortcut.after}>`, 'g')
    let at = 0
    for (;;) {
      if (this.#mayTake) at = this.shortcut.take(xml, at)
      endTag.lastIndex = at
      const end = endTag.exec(xml)
      if (!end) break
      this.#parser.write(xml.slice(at, end.index))
      this.#lastVisited = undefined
      this.#parser.write(end[0])
      this.#mayTake = this.#lastVisited === this.shortcut.after
      at = endTag.lastIndex
    }
    this.#pending = xml.slice(at)
    if (this.#pending.length > MAX_PENDING) this.#flush()
  }

  close(): void {
    this.#flush()
    this.#parser.close()
  }

  #flush(): void {
    this.#parser.write(this.#pending)
    this.#pending = ''
    this.#mayTake = false
  }

  #passesOverStart(name: string): boolean {
    if (this.#skipped > 0) this.#skipped++
    else if (name === 'AlternateContent') this.#branches.push(0)
    else if (!this.#isBranch(name)) return false
    else if (this.#branches[this.#branches.length - 1]!++ > 0) this.#skipped = 1
    return true
  }

  #passesOverEnd(name: string): boolean {
    if (this.#skipped > 0) this.#skipped--
    else if (name === 'AlternateContent') this.#branches.pop()
    else return this.#isBranch(name)
    return true
  }

  #isBranch(name: string): boolean {
    return this.#branches.length > 0 && (name === 'Choice' || name === 'Fallback')
  }
}

/** For text that a shortcut took. */
export function withoutEntities(xml: string): string {
  if (!xml.includes('&')) return xml
  return xml.replace(
    /&(?:(amp|lt|gt|quot|apos);|#(\d+|x[\da-fA-F]+);)?/g,
    (_, name?: string, code?: string) => {
      if (!name && !code) throw new Error('an unknown entity')
      return name ? ENTITIES[name]! : String.fromCodePoint(Number(`0${code}`))
    },
  )
}

/** The first element down that path of names. */
export function child(element: Element | undefined, ...path: string[]): Element | undefined {
  return path.reduce((parent, name) => parent?.children.find((next) => next.name === name), element)
}

/** The outermost elements of those names below `element`, in order. */
export function descendants(element: Element | undefined, ...names: string[]): Element[] {
  const found: Element[] = []
  const search = ({ children }: Element): void =>
    children.forEach((next) => (names.includes(next.name) ? found.push(next) : search(next)))
  if (element) search(element)
  return found
}

/** An attribute that has a prefix, whichever that is: `id` finds `r:id`. */
export function prefixed(element: Element | undefined, name: string): string | undefined {
  for (const key in element?.attributes) {
    if (key[key.length - name.length - 1] === ':' && key.endsWith(name)) return element.attributes[key]
  }
  return undefined
}

export const attribute = (element: Element | undefined, name: string): string | undefined =>
  element?.attributes[name] ?? prefixed(element, name)

/** The `val` of the first element down that path. */
export const valueAt = (element: Element | undefined, ...path: string[]): string | undefined =>
  attribute(child(element, ...path), 'val')

/** Office spells a truth in three ways. */
export const isTrue = (value: string | undefined): boolean =>
  value === '1' || value === 'true' || value === 'on'

/** An element such as `<strike/>` is on unless its `val` says otherwise. Undefined where there is none. */
export function switchAt(element: Element | undefined, ...path: string[]): boolean | undefined {
  const found = child(element, ...path)
  return found && isTrue(attribute(found, 'val') ?? '1')
}
