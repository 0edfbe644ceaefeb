// A Word document as Markdown: its body, then its notes, headers, footers and comments.
import type { Heading } from '../../tree.js'
import { oneLine, withoutHeadings } from '../markdown.js'
import type { OfficeOutline } from '../office/format.js'
import { sourceOf } from '../office/graphics.js'
import { Tally } from '../office/omissions.js'
import { OfficePackage, type Packed } from '../office/package.js'
import { attribute, descendants, type Element, ElementReader, isTrue, switchAt } from '../office/xml.js'
import { TextFile } from '../../text/text-file.js'
import { Numbering } from './numbering.js'
import { type NoteKind, References } from './references.js'
import { type Block, type Shared, Story, type StoryPart, textOfBlocks } from './story.js'
import { Styles } from './styles.js'

/** A longer text takes more than one result, so a reader of its start is told what stands at its end. */
const LONG_TEXT_CHARACTERS = 8000
const PAGES = new Map([
  ['first', ' of the first page'],
  ['even', ' of even pages'],
])

class WordDocument {
  readonly #sections: Element[] = []

  private constructor(
    private readonly office: OfficePackage,
    private readonly path: string,
    private readonly main: StoryPart,
    readonly shared: Shared,
    private readonly isOutermost: boolean,
  ) {}

  /** `isOutermost` is false for one that another document takes in. */
  static async open(office: OfficePackage, isOutermost: boolean): Promise<WordDocument> {
    const path = await office.mainPart('word/document.xml')
    const main = await storyPart(office, path, isOutermost)
    const rootOf = (type: string): Promise<Element | undefined> =>
      office.rootOf(main.relationships.pathsOf(type)[0])
    const styles = new Styles(await rootOf('styles'))
    const numbering = new Numbering(await rootOf('numbering'), styles, office.omissions)
    return new WordDocument(
      office,
      path,
      main,
      { styles, numbering, references: new References() },
      isOutermost,
    )
  }

  /** Only one paragraph or one row of a table at a time is held as a tree. */
  async body(): Promise<Block[]> {
    const story = new Story(this.shared, this.main)
    const blocks: Block[][] = []
    let isInTable = false
    const enter = (name: string, parent?: string): boolean => {
      if (parent !== 'body') return isInTable && parent === 'tbl'
      blocks.push(story.endTable())
      isInTable = name === 'tbl'
      if (isInTable) blocks.push(story.beginTable())
      return !isInTable
    }
    const visit = (element: Element): void => {
      if (isInTable) return story.addToTable(element)
      for (const section of element.name === 'sectPr' ? [element] : descendants(element, 'sectPr'))
        this.#sections.push(section)
      blocks.push(story.blocksOf([element]))
    }
    await this.office.read(this.path, new ElementReader(enter, visit))
    return [...blocks.flat(), ...story.endTable(), ...story.rest()]
  }

  async notes(kind: NoteKind): Promise<Block[]> {
    const labels = this.shared.references.labels[kind]
    const { root, textOf } = await this.#stories(this.main.relationships.pathsOf(`${kind}s`)[0])
    const byId = new Map(descendants(root, kind).map((note) => [attribute(note, 'id'), note]))
    return [...labels].map(([id, label]) => ({
      text: `${label}: ${byId.has(id) ? textOf(byId.get(id)).trim() : '(missing)'}`,
    }))
  }

  /** Each once, though every section names its own. One with only the page's number is left out. */
  async margins(): Promise<Block[]> {
    const references = this.#sections.flatMap((section) =>
      descendants(section, 'headerReference', 'footerReference'),
    )
    const has = (type: string): boolean => references.some((each) => attribute(each, 'type') === type)
    const settings = has('even')
      ? await this.office.rootOf(this.main.relationships.pathsOf('settings')[0])
      : undefined
    const isShown: Record<string, boolean | undefined> = {
      first: this.#sections.some((section) => switchAt(section, 'titlePg')),
      even: switchAt(settings, 'evenAndOddHeaders') ?? false,
    }
    const lines = new Map<string, string>()
    const paths = new Set<string | undefined>()
    // What all pages have comes first, so that it is not given as that of only some.
    const rank = (reference: Element): number => Number(PAGES.has(attribute(reference, 'type') ?? ''))
    for (const reference of references.sort((one, other) => rank(one) - rank(other))) {
      const [path, type = ''] = [
        this.main.relationships.namedBy(reference)?.path,
        attribute(reference, 'type'),
      ]
      if (paths.has(path)) continue
      paths.add(path)
      const { root, textOf } = await this.#stories(path, true)
      const [side, text] = [reference.name === 'headerReference' ? 'Header' : 'Footer', textOf(root)]
      const which = isShown[type] === false ? ' that no page shows' : (PAGES.get(type) ?? '')
      if (!/^[\s*-]*(\{PAGE\})?[\s*-]*$/.test(text) && !lines.has(side + text))
        lines.set(side + text, `${side}${which}:${text.startsWith('|') ? '\n' : ' '}${text}`)
    }
    return [...lines.values()].map((text) => ({ text }))
  }

  async comments(): Promise<Block[]> {
    const { relationships } = this.main
    const { root, textOf } = await this.#stories(relationships.pathsOf('comments')[0])
    const threads = descendants(
      await this.office.rootOf(relationships.pathsOf('commentsExtended')[0]),
      'commentEx',
    )
    const byParagraph = new Map(threads.map((thread) => [attribute(thread, 'paraId'), thread]))
    return descendants(root, 'comment').map((comment) => {
      const thread = byParagraph.get(attribute(descendants(comment, 'p').at(-1), 'paraId') ?? '')
      const [author, words] = [
        attribute(comment, 'author'),
        this.shared.references.wordsUnder(attribute(comment, 'id')),
      ]
      const facts = [
        attribute(thread, 'paraIdParent') && 'a reply',
        isTrue(attribute(thread, 'done')) && 'resolved',
        words && `on "${words}"`,
      ].filter(Boolean)
      const text = `Comment${author ? ` by ${author}` : ''}: ${textOf(comment)}`
      return { text: oneLine(facts.length > 0 ? `${text} (${facts.join(', ')})` : text) }
    })
  }

  /** A part besides the body. If it is damaged, it has no root. */
  async #stories(
    path: string | undefined,
    isMargin = false,
  ): Promise<{ root?: Element; textOf: (holder?: Element) => string }> {
    const root = await this.office.rootOf(path)
    if (!root?.children.length) return { textOf: () => '' }
    const part = { ...(await storyPart(this.office, path!, this.isOutermost)), isMargin }
    return { root, textOf: (holder) => textOfBlocks(new Story(this.shared, part).whole(holder)) }
  }
}

async function storyPart(office: OfficePackage, path: string, isOutermost: boolean): Promise<StoryPart> {
  const source = await sourceOf(office, path, isOutermost)
  const chunks: StoryPart['chunks'] = new Map()
  const readInner = async (inner: OfficePackage): Promise<Block[]> => (await blocksOf(inner, false)).blocks
  for (const chunk of source.relationships.byId.values()) {
    if (!/^aFChunk$/i.test(chunk.type) || chunk.path === undefined || chunks.has(chunk.path)) continue
    const { chunkBlocks } = await import('./chunks.js')
    const blocks = await office.ifSound(chunk.path, () =>
      chunkBlocks(office, chunk, source, isOutermost ? readInner : undefined),
    )
    chunks.set(chunk.path, blocks ?? [{ text: '(A part of the document here could not be read.)' }])
  }
  return { ...source, chunks, isMargin: false }
}

async function blocksOf(
  office: OfficePackage,
  isOutermost: boolean,
): Promise<{ blocks: Block[]; notes: string[] }> {
  const document = await WordDocument.open(office, isOutermost)
  const body = await document.body()
  const margins = await document.margins()
  const notes = [...(await document.notes('footnote')), ...(await document.notes('endnote'))]
  const comments = await document.comments()
  const { changes } = document.shared.references
  const isLong = body.reduce((length, { text }) => length + text.length, 0) > LONG_TEXT_CHARACTERS
  const atEnd = new Tally()
  atEnd.count('header(s) or footer(s)', margins.length)
  atEnd.count('comment(s)', comments.length)
  return {
    blocks: [
      body.length > 0 ? body : { text: '(This document has no text.)' },
      notes,
      margins,
      comments,
    ].flat(),
    notes: [
      changes > 0 ? 'It has tracked changes, and is given as if they were accepted.' : [],
      isLong && atEnd.list() ? `Its text ends with ${atEnd.list()}.` : [],
    ].flat(),
  }
}

/** Gives the headings, with their lines. */
function writeBlocks(blocks: Block[], file: TextFile): Heading[] {
  const headings: Heading[] = []
  let line = 1
  const add = (text: string): void => {
    const safe = withoutHeadings(text)
    file.add(safe)
    line += safe.split('\n').length
  }
  for (const [at, { text, kind, heading, beginsList }] of blocks.entries()) {
    const goesOn = kind !== undefined && kind === blocks[at - 1]?.kind && !beginsList
    if (at > 0 && !goesOn) add('')
    if (kind === 'code' && !goesOn) add('```')
    if (heading) headings.push({ ...heading, line })
    add(text.trimEnd())
    if (kind === 'code' && blocks[at + 1]?.kind !== 'code') add('```')
  }
  return headings
}

export async function convert(packed: Packed, textPath: string): Promise<OfficeOutline> {
  const office = new OfficePackage(packed)
  const { blocks, notes } = await blocksOf(office, true)
  let headings: Heading[] = []
  await TextFile.write(textPath, (file) => void (headings = writeBlocks(blocks, file)))
  return { headings, takenIn: [...office.takenIn], notes: [...office.omissions.notes(), ...notes] }
}
