// Small trees out of a stream of XML. Elements go by their local names, since writers choose their own prefixes.
import { SaxesParser } from 'saxes'

export interface Element {
  name: string
  attributes: Record<string, string | undefined>
  children: Element[]
  /** The text directly inside it. */
  text: string
}

export interface XmlReader {
  write(xml: string): unknown
  close(): unknown
}

/** Builds a tree for each outermost element of those names, and skips all else. Malformed XML throws. */
export function elementReader(names: string[], visit: (element: Element) => void): XmlReader {
  const parser = new SaxesParser()
  const open: Element[] = []
  const addText = (text: string): void => {
    const element = open.at(-1)
    if (element) element.text += text
  }
  parser.on('opentag', (tag) => {
    const name = tag.name.slice(tag.name.indexOf(':') + 1)
    if (open.length === 0 && !names.includes(name)) return
    const element = { name, attributes: tag.attributes, children: [], text: '' }
    open.at(-1)?.children.push(element)
    open.push(element)
  })
  parser.on('text', addText)
  parser.on('cdata', addText)
  parser.on('closetag', () => {
    const element = open.pop()
    if (element && open.length === 0) visit(element)
  })
  return parser
}

/** The first element down that path of names. */
export function child(element: Element | undefined, ...path: string[]): Element | undefined {
  return path.reduce((parent, name) => parent?.children.find((next) => next.name === name), element)
}

/** The outermost elements of those names below `element`, in order. */
export function descendants(element: Element | undefined, ...names: string[]): Element[] {
  return (element?.children ?? []).flatMap((next) =>
    names.includes(next.name) ? next : descendants(next, ...names),
  )
}

/** XML Schema spells a truth in two ways. */
export const isTrue = (value: string | undefined): boolean => value === '1' || value === 'true'
