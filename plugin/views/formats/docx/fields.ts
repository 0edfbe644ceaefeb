// Word's fields: an instruction, and mostly the result that Word last showed for it.
import type { Omissions } from '../office/omissions.js'
import { checkBox, inUnicode } from '../office/symbols.js'
import { attribute, child, descendants, type Element, switchAt, valueAt } from '../office/xml.js'

/** These only mark a place or set a value, and show nothing. */
const SILENT = /^(XE|TC|TA|RD|SET|ASK|NEXT|NEXTIF|SKIPIF|ADVANCE|PRIVATE|ADDIN|FORMTEXT|HYPERLINK)?$/
const MAX_SHOWN_INSTRUCTION = 200

interface Field {
  instruction: string
  /** A form's settings. */
  form?: Element
  /** Whether its result has begun. */
  isShown: boolean
  /** What stands for its stored result. */
  replacement?: string
  link?: string
}

const wordsOf = (instruction: string): string[] =>
  [...instruction.matchAll(/"([^"]*)"|\S+/g)].map(([word, quoted]) => quoted ?? word)

const after = (words: string[], flag: string): string | undefined =>
  words.includes(flag) ? words[words.indexOf(flag) + 1] : undefined

/** The fields that are open. They nest, and may span paragraphs. */
export class Fields {
  readonly #open: Field[] = []

  /** `isMargin` is for a header or footer, where a page's number is not that of one page. */
  constructor(
    private readonly omissions: Omissions,
    private readonly isMargin: boolean,
  ) {}

  get link(): string | undefined {
    return this.#open.findLast(({ link }) => link)?.link
  }

  begin(form?: Element): void {
    this.#open.push({ instruction: '', form, isShown: false })
  }

  instruct(text: string): void {
    const field = this.#open.findLast(({ isShown }) => !isShown)
    if (field) field.instruction += text
  }

  /** Whether a text stands on the page. Within an instruction, it is a part of that. */
  shows(text: string): boolean {
    this.instruct(text)
    return this.#open.every(({ isShown, replacement }) => isShown && replacement === undefined)
  }

  separate(): void {
    const field = this.#open.at(-1)
    if (!field) return
    const words = wordsOf(field.instruction)
    const [name = '', first = ''] = words
    const [address, anchor] = [
      first.startsWith('\\') ? '' : first.replaceAll('\\\\', '\\'),
      after(words, '\\l'),
    ]
    field.isShown = true
    field.replacement =
      formValue(field.form) ?? (this.isMargin && /^PAGE$/i.test(name) ? '{PAGE}' : undefined)
    if (/^HYPERLINK$/i.test(name) && address) field.link = anchor ? `${address}#${anchor}` : address
  }

  /** Gives what the field shows besides its stored result. */
  end(): string {
    const hasResult = this.#open.at(-1)?.isShown
    if (!hasResult) this.separate()
    const field = this.#open.pop()
    return field?.replacement ?? (field && !hasResult ? this.#withoutResult(field) : '')
  }

  /** A form's field that has not ended by now must not hide the text after it. */
  endParagraph(): string {
    return this.#open.at(-1)?.replacement === undefined ? '' : this.end()
  }

  /** For a field that never ends, which would hide all the text after it. */
  endInstructions(): string {
    const at = this.#open.findIndex(({ isShown }) => !isShown)
    return at < 0
      ? ''
      : this.#open
          .splice(at)
          .map(({ instruction }) => instruction)
          .join('')
  }

  #withoutResult({ instruction, link }: Field): string {
    const words = wordsOf(instruction)
    const name = words[0]?.toUpperCase() ?? ''
    const code = Number(words[1])
    if (SILENT.test(name)) return link ?? ''
    if (name === 'SYMBOL' && code >= 32)
      return inUnicode(String.fromCharCode(code), after(words, '\\f'), this.omissions)
    if (name === 'MACROBUTTON' || name === 'GOTOBUTTON') return words.slice(2).join(' ')
    if (!this.isMargin) this.omissions.count('field(s) with no stored result (shown in braces)')
    return `{${instruction.trim().slice(0, MAX_SHOWN_INSTRUCTION)}}`
  }
}

function formValue(form: Element | undefined): string | undefined {
  const [box, list] = [child(form, 'checkBox'), child(form, 'ddList')]
  if (box) return checkBox(switchAt(box, 'checked') ?? switchAt(box, 'default') ?? false)
  const chosen = Number(valueAt(list, 'result') ?? valueAt(list, 'default') ?? 0)
  return list && (attribute(descendants(list, 'listEntry')[chosen], 'val') ?? '')
}
