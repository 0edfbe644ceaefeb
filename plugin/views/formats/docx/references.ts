// What a document's text points to, gathered as it is read: footnotes, endnotes and the places of comments.
import { oneLine } from '../markdown.js'
import { countedAs } from '../office/counting.js'
import { attribute, type Element } from '../office/xml.js'

const MAX_QUOTED = 60

export type NoteKind = 'footnote' | 'endnote'

export class References {
  /** How many tracked changes there were. */
  changes = 0
  /** The label of each note that is referred to, by its id. */
  readonly labels: Record<NoteKind, Map<string | undefined, string>> = {
    footnote: new Map(),
    endnote: new Map(),
  }
  /** The start of the words that each comment is on, by its id. */
  readonly #commented = new Map<string | undefined, string>()
  readonly #open = new Set<string | undefined>()
  #latest = ''

  /** Takes note of an element that may be a reference, and gives what stands for it in the text. */
  mark(element: Element): string {
    const id = attribute(element, 'id')
    switch (element.name) {
      case 'footnoteReference':
        return this.#label('footnote', id)
      case 'endnoteReference':
        return this.#label('endnote', id)
      case 'commentRangeStart':
        this.#open.add(id)
        break
      case 'commentRangeEnd':
        this.#open.delete(id)
        break
      case 'commentReference':
        // A comment on a point is placed by the words before it.
        if (!this.#commented.has(id))
          this.#commented.set(id, this.#latest.replace(/^.{30,}?\s(?=.{20,50}$)/s, '…'))
    }
    return ''
  }

  /** Takes each piece of the text, in order. */
  pass(text: string): void {
    this.#latest = (this.#latest + text.slice(-MAX_QUOTED)).slice(-MAX_QUOTED)
    for (const id of this.#open) {
      const words = (this.#commented.get(id) ?? '') + text.slice(0, MAX_QUOTED + 1)
      this.#commented.set(id, words.length > MAX_QUOTED ? `${words.slice(0, MAX_QUOTED)}…` : words)
      if (words.length > MAX_QUOTED) this.#open.delete(id)
    }
  }

  wordsUnder(commentId: string | undefined): string {
    return oneLine(this.#commented.get(commentId) ?? '')
  }

  #label(kind: NoteKind, id: string | undefined): string {
    const labels = this.labels[kind]
    const count = labels.size + 1
    if (!labels.has(id))
      labels.set(id, `[^${kind === 'endnote' ? (countedAs('lowerRoman', count) ?? `e${count}`) : count}]`)
    return labels.get(id)!
  }
}
