import { closeSync, openSync, writeFileSync } from 'node:fs'
import { MAX_EXPANDED_BYTES, type PartKind, Unreadable } from '../tree.js'

const FLUSH_BYTES = 256 * 1024

/** A page, slide or sheet within a converted text. */
export interface Part {
  /** A page's number, from "1", or a sheet's name. */
  name: string
  /** Byte offsets: of its heading's line, of its own first line, and of the next heading. */
  heading: number
  start: number
  end: number
  /** True for a page that has no text, whose lines only say so. */
  blank?: boolean
  /** Why it could not be read. */
  damage?: string
}

/** What a conversion tells besides the text. */
export interface Outline {
  parts?: Part[]
  /** Sentences for the model, such as on what the text leaves out. */
  notes?: string[]
}

/** A document's text as it is written, with the place of each page or sheet. */
export class TextFile {
  readonly parts: Part[] = []
  #pending = ''
  #size = 0
  #flushed = 0

  private constructor(private readonly fd: number) {}

  /** Writes to `path` what `fill` adds, and gives the parts that it began. */
  static async write(path: string, fill: (text: TextFile) => void | Promise<void>): Promise<Part[]> {
    const text = new TextFile(openSync(path, 'w', 0o600))
    try {
      await fill(text)
      text.#flush()
      return text.parts
    } finally {
      closeSync(text.fd)
    }
  }

  /** The lines that follow belong to this page or sheet. */
  begin(kind: PartKind, name: string): Part {
    const heading = this.#size
    this.#append(`[${kind} ${name}]\n`)
    const part = { name, heading, start: this.#size, end: this.#size }
    this.parts.push(part)
    return part
  }

  /** Adds one line or several, and a line feed. */
  add(lines: string): void {
    this.#append(`${lines}\n`)
    const part = this.parts.at(-1)
    if (part) part.end = this.#size
  }

  #append(text: string): void {
    this.#pending += text
    this.#size += Buffer.byteLength(text)
    if (this.#size > MAX_EXPANDED_BYTES)
      throw new Unreadable('Its text expands to more than 1 GiB, the limit.')
    if (this.#size - this.#flushed >= FLUSH_BYTES) this.#flush()
  }

  #flush(): void {
    writeFileSync(this.fd, this.#pending)
    this.#pending = ''
    this.#flushed = this.#size
  }
}
