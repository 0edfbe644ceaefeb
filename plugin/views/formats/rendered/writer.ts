// What the renderers write: one file that holds the text, and after it the bytes of each member.
import { closeSync, openSync, writeFileSync } from 'node:fs'
import { extname } from 'node:path/posix'
import mime from 'mime'
import { listedPath } from '../../members/paths.js'
import { markedEncoding, parseEncoding } from '../../text/encoding.js'
import { lastState, withoutEscapes } from '../../text/shown-line.js'
import { type Heading, type Member, Unreadable } from '../../tree.js'
import { MAX_MEMBERS, tooManyMembers } from '../archives/listing.js'
import { oneLine, withoutHeadings } from '../markdown.js'

const MAX_HEADINGS = 10_000
const MAX_TITLE_CHARACTERS = 200
const MAX_NAME_CHARACTERS = 200
/** The marks of notebooks and mail, beside the headings that all documents have. */
const OUR_MARK =
  /^[\p{Zs}\p{Cf}\t]*(?=\[(?:cell \d|(?:output|stderr|error|(?:html )?body|attachments)\]\s*$))/iu
const DATA_URL = /data:([\w.+-]+\/[\w.+-]+)(?:;[\w=.-]+)*;base64,([\w+/=%-]*)/gi

export interface Rendering {
  textBytes: number
  headings: Heading[]
  members: (Member & { start: number })[]
  notes: string[]
}

/** A line of a document. With `level`, it is a heading, and `title` is its words. */
export interface DocumentLine {
  text: string
  level?: number
  title?: string
}

/** A byte order mark outranks `label`. */
export function decodeSource(bytes: Buffer, label = 'utf-8'): { source: string; notes: string[] } {
  const { encoding, start } = markedEncoding(bytes) ?? { encoding: parseEncoding(label), start: 0 }
  const source = encoding.decode(bytes.subarray(start))
  const note = `Some bytes are NUL or not valid ${encoding.name}. For text in another encoding, give encoding, such as "windows-1252".`
  return { source, notes: encoding.faultsIn(source, bytes) > 0 ? [note] : [] }
}

export class Writer {
  private readonly lines: string[] = []
  private readonly headings: Heading[] = []
  private readonly members = new Map<string, Uint8Array>()
  private readonly namesTaken = new Map<string, number>()

  /** A line of our own, such as `[cell 3]`. */
  mark(line: string): void {
    this.lines.push(line)
  }

  /** Names the next line as a heading. */
  heading(title: string, level: number): void {
    if (this.headings.length === MAX_HEADINGS) return
    this.headings.push({
      title: oneLine(withoutEscapes(title)).slice(0, MAX_TITLE_CHARACTERS),
      level,
      line: this.lines.length + 1,
    })
  }

  /** The file's own text, as a terminal would leave it. What would pass for a mark gets a backslash. */
  text(text: string): void {
    if (text === '') return
    for (const line of text.replace(/\n$/, '').split('\n')) {
      for (const shown of withoutHeadings(lastState(line).shown).split('\n'))
        this.lines.push(shown.replace(OUR_MARK, '$&\\'))
    }
  }

  document(lines: DocumentLine[]): void {
    for (const { text, level, title = text } of lines) {
      if (level) this.heading(title, level)
      this.text(`${text}\n`)
    }
  }

  /** Gives the member's path, which no other has. A name without an extension gets that of `mediaType`. */
  member(name: string, mediaType: string, bytes: Uint8Array): string {
    if (this.members.size === MAX_MEMBERS) throw tooManyMembers()
    const safe = listedPath(name.slice(-MAX_NAME_CHARACTERS).replace(/[/\\]|^\.+/g, '_'))
    const stem = safe.slice(0, safe.length - extname(safe).length)
    const extension = extname(safe) || `.${mime.getExtension(mediaType) ?? 'bin'}`
    const wanted = stem + extension
    let [path, count] = [wanted, this.namesTaken.get(wanted) ?? 1]
    while (this.members.has(path)) path = `${stem}-${++count}${extension}`
    this.namesTaken.set(wanted, count)
    this.members.set(path, bytes)
    return path
  }

  /** Makes a member of each `data:` URL in base64, and leaves its path in its place. */
  withoutDataUrls(text: string, name: string): string {
    return text.replace(DATA_URL, (_, mediaType: string, data: string) => {
      const plain = data.replace(/%([\da-f]{2})/gi, (_, hex: string) =>
        String.fromCharCode(parseInt(hex, 16)),
      )
      return `member ${this.member(name, mediaType, Buffer.from(plain, 'base64'))}`
    })
  }

  save(path: string, notes: string[]): Rendering {
    const text = Buffer.from(this.lines.length > 0 ? `${this.lines.join('\n')}\n` : '')
    const members: Rendering['members'] = []
    const fd = openSync(path, 'w', 0o600)
    try {
      writeFileSync(fd, text)
      let start = text.length
      for (const [name, bytes] of this.members) {
        writeFileSync(fd, bytes)
        members.push({ path: name, size: bytes.length, start })
        start += bytes.length
      }
    } finally {
      closeSync(fd)
    }
    const reach = members.length > 0 ? ['Read a picture or file that it names with member: NAME.'] : []
    return { textBytes: text.length, headings: this.headings, members, notes: [...notes, ...reach] }
  }
}

export function damaged(what: string, cause: string): Unreadable {
  return new Unreadable(
    `It is ${what} that is damaged or cut off (${oneLine(cause).slice(0, 120)}). A read without rendered gives its source.`,
  )
}
