// Searches files, and whatever is inside them: members, pages and sheets.
import { setImmediate as nextTurn } from 'node:timers/promises'
import { cutToBytes } from '../../wire/utf8.js'
import { blankPages, cautionsOf, reasonOf, someOf } from '../advice.js'
import { memberOpener } from '../archives/members.js'
import type { FileInView } from '../file.js'
import { Unreadable } from '../format.js'
import { namedMember } from '../member.js'
import { convertedText, type Opened, openFile, plainText, whyNotText, withLineEnds } from '../open.js'
import { checkApplies, type SearchRequest } from '../options.js'
import { factsOf, roomIn, summaryOf, type ViewSettings, withFacts } from '../results.js'
import { joinLines } from '../text/lines.js'
import type { Text } from '../text/page.js'
import { runsOf } from '../text/runs.js'
import type { Facts, View } from '../types.js'
import { compilePattern, type Pattern, TooSlow } from './pattern.js'
import { Results } from './results.js'

const MAX_SECONDS = 30
/** How long matching may keep other calls waiting. */
const TURN_MS = 20
const MAX_REASON_BYTES = 850
/** More than a reason has room for. */
const MAX_NAMED = 30
const SPLIT_PHRASE = 'In a document, a line end or a mark such as ** may split a phrase: try fewer words.'

/** One of a message's files, or the sentence on why it can't be had. */
export interface NumberedFile {
  index: number
  file: FileInView | string
}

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

  constructor(
    private readonly pattern: Pattern,
    private readonly request: SearchRequest,
    settings: ViewSettings,
    private readonly signal?: AbortSignal,
  ) {
    this.results = new Results(request.offset, request.context, roomIn(settings, [request.member]))
  }

  async inFile(opened: Opened, place: Place): Promise<void> {
    const { format, outline } = opened
    if (!format) {
      const text = plainText(opened, this.request.encoding)
      const fault = await whyNotText(opened, text, text.start)
      if (fault) throw new Unreadable(fault)
      return this.inText(await withLineEnds(opened, text), place)
    }
    if (!format.convert)
      throw new Unreadable('It is an image, which has no text to search; read_attachment shows it.')
    if (outline.members) return this.inMembers(opened, place)
    this.sawProse ||= format.unit !== 'sheet'
    if (!format.unit) return this.inText(convertedText(opened), place)
    for (const part of outline.parts ?? []) {
      if (format.unit === 'sheet') this.tryName('sheet', part.name)
      const inner = [...place, `${format.unit} ${part.name}`]
      if (!part.blank) await this.inText(convertedText(opened, part), inner)
      else if (place.length > 0 && format.picture)
        this.skip(inner, 'It has no text; read it to see it as a picture.')
    }
  }

  /** One of several files. If it can't be read, that is noted, and the search goes on. */
  async inOneOfSeveral(place: Place, open: () => Promise<Opened>): Promise<void> {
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

  view(stopped?: string, note?: string): View {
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
      note,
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

  private async inMembers({ file, outline }: Opened, place: Place): Promise<void> {
    const open = await memberOpener(file)
    for (const member of outline.members!) {
      this.tryName('member', member.path)
      await this.inOneOfSeveral([...place, `member ${member.path}`], async () =>
        openFile(await open(member), { isMember: true }),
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
    this.signal?.throwIfAborted()
    this.turnEnds = performance.now() + TURN_MS
    if (this.turnEnds > this.deadline)
      throw new TooSlow(`The search took more than ${MAX_SECONDS} s, the limit.`)
  }
}

/** A search that had to stop gives what it has found; with nothing, it must not pass for "no match". */
function stoppedView(search: Search, error: unknown, settings: ViewSettings, member?: string): View {
  if (error instanceof TooSlow && search.results.shown > 0) return search.view(error.message)
  if (error instanceof TooSlow || error instanceof Unreadable) return summaryOf(error, settings, member)
  throw error
}

export async function searchFile(
  whole: FileInView,
  request: SearchRequest,
  settings: ViewSettings,
  signal?: AbortSignal,
): Promise<View> {
  const search = new Search(await compilePattern(request.pattern), request, settings, signal)
  const { member, encoding } = request
  let facts: Partial<Facts> = member === undefined ? {} : { member }
  let view: View
  let file: FileInView | undefined
  try {
    file = member === undefined ? whole : (await namedMember(whole, member)).file
    const opened = await openFile(file, { isMember: member !== undefined })
    if (!opened.outline.members) checkApplies(opened, { encoding })
    const { format, pages, members } = factsOf(opened, settings)
    facts = { format, ...(pages && { pages }), ...(members && { members }), ...facts }
    await search.inFile(opened, [])
    view = search.view(undefined, blankPages(opened, settings) ?? opened.outline.note)
  } catch (error) {
    view = stoppedView(search, error, settings, file && member)
  }
  return withFacts(view, facts)
}

export async function searchFiles(
  files: AsyncIterable<NumberedFile>,
  request: SearchRequest,
  settings: ViewSettings,
  signal?: AbortSignal,
): Promise<View> {
  const search = new Search(await compilePattern(request.pattern), request, settings, signal)
  try {
    for await (const { index, file } of files) {
      if (typeof file === 'string') search.skip([`file ${index}`], file)
      else await search.inOneOfSeveral([`file ${index}`], () => openFile(file))
    }
    return search.view()
  } catch (error) {
    return stoppedView(search, error, settings)
  }
}
