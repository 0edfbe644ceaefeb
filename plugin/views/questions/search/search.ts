// Searches files, and whatever is inside them: members, pages and sheets.
import { setImmediate as nextTurn } from 'node:timers/promises'
import { cutToBytes } from '../../../wire/utf8.js'
import { XmsgError } from '../../../wire/errors.js'
import { cautionsOf, reasonOf, scannedPages, someOf } from '../../advice.js'
import { checkApplies } from '../../options.js'
import type { NumberedFile, Subject } from '../../question.js'
import { roomIn, summaryOf, viewAt, type ViewSettings } from '../../results.js'
import { joinLines } from '../../text/lines.js'
import { textByLines } from '../../text/plain.js'
import { runsOf } from '../../text/runs.js'
import { type Members, type Node, type Text, Unreadable } from '../../tree.js'
import type { View } from '../../types.js'
import type { SearchOptions } from './index.js'
import { compilePattern, type Pattern, TooSlow } from './pattern.js'
import { parseSearch, type SearchRequest } from './request.js'
import { Results } from './results.js'

const MAX_SECONDS = 30
/** How long matching may keep other calls waiting. */
const TURN_MS = 20
const MAX_REASON_BYTES = 850
/** More than a reason has room for. */
const MAX_NAMED = 30
const SPLIT_PHRASE = 'In a document, a line end or a mark such as ** may split a phrase: try fewer words.'

/** From the outermost in, such as `file 0`, `member a.pdf`, `page 3`. */
type Place = string[]

class Search {
  readonly results: Results
  private readonly deadline = performance.now() + MAX_SECONDS * 1000
  private turnEnds = 0
  private sawProse = false
  /** What could not be looked into, by the cause. */
  private readonly skipped = new Map<string, { names: string[]; count: number }>()
  private readonly matchingNames: string[] = []
  /** Of the file that was named, and not of those inside it. */
  private readonly scans: string[] = []
  private readonly notes: string[] = []

  constructor(
    private readonly pattern: Pattern,
    private readonly request: SearchRequest,
    private readonly settings: ViewSettings,
  ) {
    this.results = new Results(request.offset, request.context, roomIn(settings, [request.member]))
  }

  async inFile(node: Node, place: Place): Promise<void> {
    if (!node.text)
      throw new Unreadable('It is an image, which has no text to search; read_attachment shows it.')
    if (place.length === 0) this.notes.push(...(node.notes ?? []))
    if (node.kind === 'archive') return this.inMembers(await node.members!(), place)
    this.sawProse ||= node.kind === 'document' && node.holds !== 'sheet'
    if (!node.children)
      return this.inText(await textByLines(node, { encoding: this.request.encoding }), place)
    for (const part of await node.children()) {
      if (part.kind === 'sheet') this.tryName('sheet', part.name)
      const inner = [...place, `${part.kind} ${part.name}`]
      const text = await textByLines(part)
      if (!text.isPlaceholder) await this.inText(text, inner)
      else if (place.length === 0) this.scans.push(part.name)
      else this.skip(inner, 'It has no text; read it to see it as a picture.')
    }
  }

  async inFiles(files: AsyncIterable<NumberedFile>): Promise<void> {
    for await (const { index, file } of files) {
      if (typeof file === 'string') this.skip([`file ${index}`], file)
      else await this.inOneOfSeveral([`file ${index}`], () => file.open())
    }
  }

  /** One of several files. If it can't be read, that is noted, and the search goes on. */
  async inOneOfSeveral(place: Place, open: () => Promise<Node>): Promise<void> {
    await this.breathe()
    try {
      await this.inFile(await open(), place)
    } catch (error) {
      if (!(error instanceof Unreadable)) throw error
      this.skip(place, error.message)
    }
  }

  skip(place: Place, cause: string): void {
    const key = this.skipped.has(cause) || this.skipped.size < MAX_NAMED ? cause : 'Other causes.'
    const group = this.skipped.get(key) ?? { names: [], count: 0 }
    if (group.count++ < MAX_NAMED) group.names.push(place.join(' '))
    this.skipped.set(key, group)
  }

  view(stopped?: string): View {
    const { matches, shown, cautions, output } = this.results
    const { offset, pattern } = this.request
    const next = offset + shown < matches ? offset + shown : undefined
    const skipped = [...this.skipped].map(
      ([cause, { names, count }]) => `${someOf(names, 150, count)}: ${cause}`,
    )
    const { reason } = reasonOf(
      stopped && `${stopped} The rest was not searched.`,
      this.pattern.note,
      matches === 0 && 'No line matches.',
      matches === 0 && this.pattern.whyNoMatch,
      matches === 0 && this.sawProse && pattern.includes(' ') && SPLIT_PHRASE,
      next !== undefined && `More lines match: search again with offset ${next}, or narrow the pattern.`,
      this.matchingNames.length > 0 && `A name matches: ${someOf(this.matchingNames, 200)}.`,
      scannedPages(this.scans, this.settings.acceptsImages),
      ...this.notes,
      ...cautionsOf(cautions),
      skipped.length > 0 && `Not searched: ${skipped.join(' ')}`,
      shown > 0 &&
        'To see more around line N, call read_attachment with lines "A-B" and the place in the headings above it, if any.',
    )
    const bounded =
      reason &&
      (Buffer.byteLength(reason) > MAX_REASON_BYTES ? `${cutToBytes(reason, MAX_REASON_BYTES)}…` : reason)
    return {
      view: 'text',
      matches,
      offset,
      ...(next !== undefined && { next }),
      ...reasonOf(bounded),
      block: { type: 'text', text: joinLines(output.lines) },
    }
  }

  private async inMembers(members: Members, place: Place): Promise<void> {
    for (const member of members.byPath.values()) {
      this.tryName('member', member.path)
      await this.inOneOfSeveral([...place, `member ${member.path}`], async () =>
        (await members.open(member)).open(),
      )
    }
  }

  private tryName(kind: 'member' | 'sheet', name: string): void {
    if (this.pattern.linesIn(name).length > 0) this.matchingNames.push(`${kind} ${name}`)
  }

  private inText(text: Text, place: Place): Promise<void> {
    const runs = runsOf(text, { finder: this.pattern, afterChunk: () => this.breathe() })
    return this.results.addText(
      place.map((name) => `[${name}]`),
      runs,
    )
  }

  /** Lets other calls have a turn, and ends a search that is too long or no longer wanted. */
  private async breathe(): Promise<void> {
    if (performance.now() < this.turnEnds) return
    await nextTurn()
    this.settings.signal.throwIfAborted()
    this.turnEnds = performance.now() + TURN_MS
    if (this.turnEnds > this.deadline)
      throw new TooSlow(`The search took more than ${MAX_SECONDS} s, the limit.`)
  }
}

/** A search that had to stop gives what it has found; with nothing, it must not pass for "no match". */
async function viewAfter(
  search: Search,
  work: Promise<void>,
  settings: ViewSettings,
  member?: string,
): Promise<View> {
  try {
    await work
    return search.view()
  } catch (error) {
    if (!(error instanceof TooSlow)) throw error
    return search.results.shown > 0 ? search.view(error.message) : summaryOf(error, settings, member)
  }
}

export async function answer(
  subject: Subject,
  options: SearchOptions,
  settings: ViewSettings,
): Promise<View> {
  const request = parseSearch(options)
  const { member, encoding } = request
  const { allFiles } = subject
  if (allFiles && member !== undefined)
    throw new XmsgError('bad_request', "member needs the archive's index in the message too")
  const search = new Search(await compilePattern(request.pattern), request, settings)
  if (allFiles) return viewAfter(search, search.inFiles(allFiles), settings)
  const view = await viewAt(await subject.file(), request, settings, ({ node }) => {
    if (node.kind !== 'archive') checkApplies(node, { encoding })
    return viewAfter(search, search.inFile(node, []), settings, member)
  })
  delete view.sheets
  return view
}
