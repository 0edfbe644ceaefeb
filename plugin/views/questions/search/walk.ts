// Goes through files, and whatever is inside them: pages, sheets and members.
import { setImmediate as nextTurn } from 'node:timers/promises'
import { chosenParts, inForm, memberPlace, type Place, wholePlace } from '../../places.js'
import type { NumberedFile } from '../../question.js'
import { roomIn, type ViewSettings } from '../../results.js'
import { countOf } from '../../text/encoding.js'
import { textByLines } from '../../text/plain.js'
import { type Node, type Text, Unreadable } from '../../tree.js'
import { Matcher } from './matcher.js'
import { Names, Remarks } from './remarks.js'
import type { SearchRequest } from './request.js'
import { Results } from './results.js'
import type { Cursor, Position } from './resume.js'
import { TextSearch } from './text-search.js'

const MAX_SECONDS = 30
/** How long a search may keep other calls waiting. */
const TURN_MS = 20
const IN_PIECES = 'A line of over 256 KiB is searched in pieces, so a match of over 4 KiB may be missed.'

/** The search ends before its files do. The message is a whole sentence. */
export class Stop extends Error {
  constructor(
    message: string,
    readonly cursor: Cursor,
  ) {
    super(message)
  }
}

/** Where a node lies: for the cursor, and for headings such as `file 0`, `member a.zip/b.pdf`, `page 3`. */
interface Trail {
  steps: number[]
  file?: string
  member?: string
  part?: string
}

const namesOf = ({ file, member, part }: Trail): string[] => [file ?? [], member ?? [], part ?? []].flat()
const nameOf = (trail: Trail): string => namesOf(trail).join(' ')

export class Walk {
  readonly results: Results
  /** What could not be looked into, by the cause. */
  readonly skipped = new Remarks()
  readonly notes = new Remarks()
  readonly matchingNames = new Names()
  /** The files that were searched as source, and have a rendered form. */
  readonly sources = new Names()
  /** The scanned pages of the file that was named. Those of the files inside it are among `skipped`. */
  readonly scans: string[] = []
  couldRecognise = false
  sawProse = false
  slowLines = 0
  private readonly deadline = performance.now() + MAX_SECONDS * 1000
  private turnEnds = 0
  /** A call does not stop before it has got somewhere, so that a series of calls comes to an end. */
  private hasAdvanced = false

  constructor(
    private readonly matcher: Matcher,
    private readonly request: SearchRequest,
    private readonly settings: ViewSettings,
  ) {
    this.results = new Results(request.offset, request.context, roomIn(settings, [request.member]))
  }

  async inFiles(files: AsyncIterable<NumberedFile>): Promise<void> {
    for await (const { index, file } of files) {
      const trail = { steps: [index], file: `file ${index}` }
      if (index < this.firstStep([])) continue
      if (typeof file === 'string') this.skipped.add(nameOf(trail), file)
      else await this.inOneOfSeveral(trail, () => wholePlace(file))
    }
  }

  /** A node's steps are its parts, or else its one text, and then its members. */
  async inNode(place: Place, node: Node, trail: Trail = { steps: [] }): Promise<void> {
    const isSource = node.rendered !== undefined && !this.request.rendered
    if (isSource) this.sources.add(nameOf(trail))
    if (!node.text) {
      this.couldRecognise ||= node.recognised !== undefined
      const shows = this.settings.acceptsImages ? '; read_attachment shows it' : ''
      throw new Unreadable(`It is an image, which has no text to search${shows}.`)
    }
    const notes = new Set(node.notes)
    try {
      const chosen = await chosenParts(node, this.request)
      const parts = node.kind === 'archive' ? [] : (chosen ?? (await node.children?.()) ?? [node])
      await this.inParts(node, parts, trail, notes)
      if (node.members && !chosen && !isSource) await this.inMembers(place, node, trail, parts.length)
    } finally {
      for (const note of notes) this.notes.add(nameOf(trail), note)
    }
  }

  private async inParts(node: Node, parts: Node[], outer: Trail, notes: Set<string>): Promise<void> {
    this.sawProse ||= node.kind === 'document' && node.holds !== 'sheet'
    if (node.holds === 'sheet')
      await this.tryNames(
        outer,
        parts.map(({ name }) => name),
        'sheet ',
      )
    for (let step = this.firstStep(outer.steps); step < parts.length; step++) {
      const part = parts[step]!
      const trail = { ...outer, steps: [...outer.steps, step] }
      if (part !== node) trail.part = `${part.kind} ${part.name}`
      await this.pause(trail)
      const text = await textByLines(part, { encoding: this.request.encoding })
      for (const note of text.notes ?? []) notes.add(note)
      if (text.isPlaceholder || text.isUnrecognised || text.scans?.length)
        this.addScan(node, part, trail, text)
      if (text.damage) this.skipped.add(nameOf(trail), text.damage)
      else if (!text.isPlaceholder) await this.inText(text, trail, notes)
      this.hasAdvanced = true
    }
  }

  private addScan(node: Node, part: Node, trail: Trail, { isPlaceholder }: Text): void {
    this.couldRecognise ||= node.recognised !== undefined
    const advice = node.picture && this.settings.acceptsImages ? '; read it to see it as a picture' : ''
    if (!trail.file && !trail.member) this.scans.push(part.name)
    else this.skipped.add(nameOf(trail), `${isPlaceholder ? 'It has no text' : 'It is a scan'}${advice}.`)
  }

  private async inMembers(place: Place, node: Node, outer: Trail, stepsBefore: number): Promise<void> {
    const members = await node.members!()
    const all = [...members.byPath.values()]
    await this.tryNames(outer, [...members.byPath.keys()], `member ${place.prefix}`)
    for (let index = Math.max(0, this.firstStep(outer.steps) - stepsBefore); index < all.length; index++) {
      const member = all[index]!
      const steps = [...outer.steps, stepsBefore + index]
      await this.inOneOfSeveral(
        { steps, file: outer.file, member: `member ${place.prefix}${member.path}` },
        () => memberPlace(place, members, member),
      )
    }
  }

  /** One of several files. If it can't be read, that is noted, and the search goes on. */
  private async inOneOfSeveral(trail: Trail, find: () => Promise<Place> | Place): Promise<void> {
    await this.pause(trail)
    try {
      const place = await find()
      await this.inNode(place, await inForm(await place.open(), this.request), trail)
    } catch (error) {
      if (!(error instanceof Unreadable)) throw error
      this.skipped.add(nameOf(trail), error.message)
    }
    this.hasAdvanced = true
  }

  /** A name that matches is only a hint, so names on which the pattern is slow are passed over. */
  private async tryNames({ steps, file }: Trail, names: string[], before: string): Promise<void> {
    if (names.length === 0 || this.isResumedIn(steps)) return
    const text = names.join('\n')
    const { spans = [] } = (await this.matcher.find({ text, from: 0 })) ?? {}
    const lines = new Set<number>()
    for (let at = 0, line = 0; at < spans.length; at += 2)
      lines.add((line += countOf('\n', text.slice(spans[at - 2] ?? 0, spans[at]))))
    for (const line of lines) this.matchingNames.add(nameOf({ steps, file, member: before + names[line] }))
  }

  private async inText(text: Text, trail: Trail, notes: Set<string>): Promise<void> {
    const { steps } = trail
    const from = this.isResumedIn(steps) ? this.request.resume!.position : undefined
    const headings = namesOf(trail).map((name) => `[${name}]`)
    const source = { headings, steps, recent: [], passed: (from?.number ?? 1) - 1, owed: 0 }
    const search = new TextSearch(await this.matcher.forSplit(text.splitWords), this.results, source, {
      pause: async (next) => {
        await this.pause(trail, next)
        this.hasAdvanced = true
      },
      giveUp: (number, position) => {
        this.slowLines++
        const line = [...namesOf(trail), `line ${number}`].join(' ').slice(-100)
        throw new Stop(
          `The pattern is too slow on ${line}, which is left out; use one with smaller repetitions and no look-around.`,
          { steps, position },
        )
      },
    })
    await search.search(text, from).finally(() => {
      if (search.sawPieces && /(?<!\\)[*+{]/.test(this.matcher.pattern.source)) notes.add(IN_PIECES)
    })
  }

  /** Whether this call goes on from a place in the node at `steps`. */
  private isResumedIn(steps: number[]): boolean {
    const { resume } = this.request
    if (!resume || (resume.steps.length === steps.length && !resume.position)) return false
    return steps.every((step, depth) => step === resume.steps[depth])
  }

  private firstStep(steps: number[]): number {
    return this.isResumedIn(steps) ? (this.request.resume!.steps[steps.length] ?? 0) : 0
  }

  /** Lets other calls have a turn, and ends a search that is too long or no longer wanted. */
  private async pause({ steps }: Trail, next?: () => Position): Promise<void> {
    if (performance.now() < this.turnEnds) return
    await nextTurn()
    this.settings.signal.throwIfAborted()
    this.turnEnds = performance.now() + TURN_MS
    if (this.turnEnds > this.deadline && this.hasAdvanced)
      throw new Stop(`The search took ${MAX_SECONDS} s, the limit for one call.`, {
        steps,
        position: next?.(),
      })
  }
}
