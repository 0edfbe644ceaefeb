// How names, values and rows are spelled in SQL and in notes.

export const identifier = (name: string): string => `"${name.replaceAll('"', '""')}"`

export const literal = (text: string): string => `'${text.replaceAll("'", "''")}'`

/** As a model would have to write it, unless it is a keyword. */
export const nameInSql = (name: string): string =>
  /^[\p{L}_][\p{L}\d_]*$/u.test(name) ? name : identifier(name)

export const excerpt = (text: string): string =>
  JSON.stringify(text.length > 50 ? `${text.slice(0, 50)}…` : text)

const MAX_EXAMPLES = 3

/** Counts the rows or values that a note is about, and remembers the first few. */
export class Tally {
  count = 0
  readonly #examples: string[] = []

  /** `unit` is what the file's places are called, such as `line`. */
  constructor(private readonly unit: string) {}

  add(place: number, text?: string): void {
    if (++this.count > MAX_EXAMPLES) return
    this.#examples.push(`${this.unit} ${place}${text === undefined ? '' : ` ${excerpt(text)}`}`)
  }

  /** The sentence that begins with `start` and lists them, if there are any. */
  note(start: string, more = ''): string[] {
    if (this.count === 0) return []
    const rest = this.count > MAX_EXAMPLES ? ` and ${this.count - MAX_EXAMPLES} more` : ''
    return [`${start}: ${this.#examples.join(', ')}${rest}.${more && ` ${more}`}`]
  }
}
