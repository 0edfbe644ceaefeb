// `store search`: every message's text, every file, and what is inside them.
import { unsentFiles } from '../../attachments/store/listing.js'
import { conversionsDir } from '../../session/all-sessions.js'
import { messageOf } from '../../utilities/thrown.js'
import { bufferBytes } from '../../views/bytes.js'
import { Conversions } from '../../views/cache/conversions.js'
import { FileInView } from '../../views/file.js'
import { wholePlace } from '../../views/places.js'
import { UTF_8 } from '../../views/text/encoding.js'
import { Unreadable } from '../../views/tree.js'
import { XmsgError } from '../../wire/errors.js'
import type { Ref } from '../../wire/types.js'
import { warn } from '../caller.js'
import { oneLine, printable, printPieces } from '../terminal.js'
import { type Finder, type Finds, patternFinder, secretFinder } from './finders.js'
import { headOf } from './log.js'
import { absenceOf, type LoggedMessage, type MessageFilter, StoredMessages } from './messages.js'
import { nameOf, PartyFinder } from './parties.js'
import { textsOf, type Where } from './texts.js'

/** Of one file. The others are counted. */
const MAX_PLACES_SHOWN = 50
const MAX_UNREAD_NAMED = 20

export interface SearchOptions extends Pick<MessageFilter, 'since'> {
  ocr?: boolean
  json?: boolean
}

interface Match extends Where {
  /** Absent in bytes that are not text. */
  line?: number
  text?: string
  secret?: string
}

interface Matches {
  matches: Match[]
  /** How many lines match, shown or not. */
  count: number
}

/** One line of `--json`: a message's text, one of its files, or a file that was staged and not sent. */
interface Result extends Matches, Partial<Pick<LoggedMessage, 'message_id' | 'created_at' | 'to'>> {
  from: string
  index?: number
  attachment?: Ref
}

interface FileFindings extends Matches {
  /** The first places that could not be looked into, and how many there are. */
  unread: string[]
  unreadCount: number
}

function spell({ member, page, sheet, rendered, line }: Match): string {
  const steps = [
    member,
    rendered && 'rendered',
    page && `page ${page}`,
    sheet && `sheet ${sheet}`,
    line && `line ${line}`,
  ]
  return steps.filter(Boolean).join(', ')
}

function asText({
  message_id,
  created_at = 0,
  from,
  to = '',
  index,
  attachment,
  matches,
  count,
}: Result): string {
  const head = message_id
    ? `${headOf({ message_id, created_at, from, to })}  ${attachment ? `file ${index}: ${attachment.name}` : 'text'}`
    : `unsent  ${attachment!.sha256}  staged by ${from}: ${attachment!.name}`
  const lines = matches.map((match) => `  ${spell(match) || 'bytes'}: ${match.secret ?? match.text}`)
  if (count > matches.length) lines.push(`  and ${count - matches.length} more lines`)
  return `${[head, ...lines].map(oneLine).join('\n')}\n`
}

class StoreSearch {
  unreadCount = 0
  /** A forwarded file is looked into once. */
  readonly #findings = new Map<string, FileFindings>()
  // In the readers' cache, so that whatever a killed search leaves is protected, and is purged and evicted with theirs.
  readonly #conversions = new Conversions(conversionsDir(), `owner-${process.pid}`)

  constructor(
    private readonly messages: StoredMessages,
    private readonly finder: Finder,
    private readonly options: SearchOptions,
    private readonly signal: AbortSignal,
  ) {}

  async *results(): AsyncGenerator<Result> {
    for (const batch of this.messages.batches(this.options)) {
      // A terminal would hide what comes before a carriage return, but it has been sent all the same.
      const texts = batch.map(({ text }) => text.replace(/\r\n?|\0/g, '\n'))
      const mayFind = await this.finder.mayFind(texts.join('\n'))
      for (const [at, { message_id, created_at, from, to, attachments }] of batch.entries()) {
        const message = { message_id, created_at, from, to }
        if (mayFind) yield { ...message, ...(await this.#inText(message_id, texts[at]!)) }
        for (const file of attachments) {
          const { index, name, size, media_type, sha256 } = file
          const attachment = { name, size, media_type, sha256 }
          const what = `file ${index} of ${message_id} (${name})`
          const absence = absenceOf(file)
          if (!absence) yield { ...message, index, attachment, ...(await this.#inFile(what, attachment)) }
          else if (absence.code !== 'gone') this.#noteUnread([`${what}: ${absence.detail}`])
        }
      }
    }
    const parties = new PartyFinder(this.messages.db)
    for (const batch of unsentFiles(this.messages.db)) {
      for (const { principal, name, size, media_type, sha256 } of batch) {
        const attachment = { name, size, media_type, sha256 }
        const from = nameOf(parties.ofPrincipal(principal))
        yield { from, attachment, ...(await this.#inFile(`the unsent file ${sha256} (${name})`, attachment)) }
      }
    }
  }

  #noteUnread(sentences: string[], count = sentences.length): void {
    for (const sentence of sentences.slice(0, Math.max(0, MAX_UNREAD_NAMED - this.unreadCount)))
      warn(oneLine(`not searched: ${sentence}`))
    this.unreadCount += count
  }

  async #inText(id: string, text: string): Promise<Matches> {
    try {
      const { lines, count } = await this.finder.find({
        bytes: bufferBytes(Buffer.from(text)),
        encoding: UTF_8,
        start: 0,
      })
      return { matches: lines, count }
    } catch (error) {
      if (!(error instanceof Unreadable)) throw error
      this.#noteUnread([`the text of ${id}: ${error.message}`])
      return { matches: [], count: 0 }
    }
  }

  async #inFile(what: string, file: Ref): Promise<Matches> {
    const findings = this.#findings.get(file.sha256) ?? (await this.#lookInto(file))
    const { matches, count, unread, unreadCount } = findings
    this.#findings.set(file.sha256, findings)
    this.#noteUnread(
      unread.map((sentence) => what + sentence),
      unreadCount,
    )
    return { matches, count }
  }

  async #lookInto(file: Ref): Promise<FileFindings> {
    const findings: FileFindings = { matches: [], count: 0, unread: [], unreadCount: 0 }
    const skip = (where: Where, why: string): void => {
      const place = spell(where)
      if (++findings.unreadCount <= MAX_UNREAD_NAMED) findings.unread.push(`${place && `, ${place}`}: ${why}`)
    }
    const add = (where: Where, { lines, count }: Finds, isExtract?: boolean): void => {
      const shown = lines.slice(0, MAX_PLACES_SHOWN - findings.matches.length)
      findings.matches.push(
        ...shown.map((found) => ({ ...where, ...found, ...(isExtract && { line: undefined }) })),
      )
      findings.count += count
    }
    const lease = this.#conversions.lease(file.sha256, this.signal)
    const inView = new FileInView(file.name, this.messages.bytesOf(file), { lease, expandedBytes: 0 })
    try {
      for await (const piece of textsOf(() => wholePlace(inView), {}, this.options.ocr === true)) {
        if ('unread' in piece) skip(piece.where, piece.unread)
        else {
          await this.finder.find(piece.text).then(
            (finds) => add(piece.where, finds, piece.isExtract),
            (error: unknown) => {
              if (!(error instanceof Unreadable)) throw error
              skip(piece.where, error.message)
            },
          )
        }
      }
    } catch (error) {
      this.signal.throwIfAborted()
      // One file that is damaged, or has just been revoked, must not keep the others from being searched.
      if (!(error instanceof XmsgError && error.code === 'gone')) skip({}, messageOf(error))
    } finally {
      await lease.release()
      if (lease.hasConverted) await this.#conversions.forget(file.sha256)
    }
    return findings
  }
}

/** Without a pattern it looks for secrets. Gives whether anything was found. */
export function searchStore(
  path: string,
  pattern: string | undefined,
  options: SearchOptions,
): Promise<boolean> {
  return StoredMessages.with(path, async (messages) => {
    const { signal } = new AbortController()
    const finder = pattern === undefined ? secretFinder : await patternFinder(pattern, signal)
    const search = new StoreSearch(messages, finder, options, signal)
    let hasFound = false
    async function* lines(): AsyncGenerator<string> {
      for await (const result of search.results()) {
        if (result.count === 0) continue
        hasFound = true
        yield options.json ? `${printable(JSON.stringify(result))}\n` : asText(result)
      }
    }
    await printPieces(lines())
    const unread =
      search.unreadCount > 0 ? `places that could not be searched in full: ${search.unreadCount}` : ''
    if (!hasFound || unread) warn([hasFound ? '' : 'nothing found', unread].filter(Boolean).join('; '))
    return hasFound
  })
}
