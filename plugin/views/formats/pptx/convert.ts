// A presentation's text, slide by slide, in light Markdown.
import { type Heading, Unreadable } from '../../tree.js'
import { someOf } from '../../advice.js'
import { oneLine, withoutHeadings } from '../markdown.js'
import type { OfficeOutline } from '../office/format.js'
import { describedPicture, type Source, sourceOf } from '../office/graphics.js'
import { damageOf, OfficePackage, type Packed } from '../office/package.js'
import { shapeLine } from '../office/shape-text.js'
import { child, descendants, type Element } from '../office/xml.js'
import { TextFile } from '../../text/text-file.js'
import type { Box } from './order.js'
import { placeholderOf, Shapes, shapesIn } from './shapes.js'

const MAX_LIST_BYTES = 80

interface Slide {
  lines: string[]
  title?: string
  isHidden?: boolean
  /** Why it could not be read. */
  damage?: string
}

/** A layout or a master. */
interface Template {
  root?: Element
  source: Source
}

const isOff = (value: string | undefined): boolean => value === '0' || value === 'false'

class Presentation {
  readonly #templates = new Map<string, Template>()
  /** What many slides repeat is given with the first of them. */
  readonly #given = new Set<string | Template>()

  constructor(
    private readonly office: OfficePackage,
    private readonly box: Box,
    /** The names of those who comment, by their ids. */
    private readonly authors: Map<string | undefined, string | undefined>,
  ) {}

  async slideAt(path: string): Promise<Slide> {
    let root: Element | undefined
    try {
      ;[root] = await this.office.all(path, 'sld')
    } catch (error) {
      const damage = damageOf(error)
      return { lines: [`(This slide could not be read. ${damage})`], damage }
    }
    const source = await sourceOf(this.office, path)
    const layout = await this.#templateOf(source, 'slideLayout')
    const master = layout && (await this.#templateOf(layout.source, 'slideMaster'))
    const shapes = new Shapes(source, [layout?.root, master?.root], this.box)
    const own = shapes.linesOf(shapesIn(root))
    const backdrop = source.relationships.namedBy(descendants(child(root, 'cSld', 'bg'), 'blip')[0], 'embed')
    if (backdrop && own.length === 0) own.push(describedPicture('', backdrop, source))
    const shown = isOff(root?.attributes.showMasterSp)
      ? []
      : isOff(layout?.root?.attributes.showMasterSp)
        ? [layout]
        : [layout, master]
    const effects = descendants(child(root, 'timing'), 'cBhvr')
    const animated = new Set(effects.map((effect) => child(effect, 'tgtEl', 'spTgt')?.attributes.spid))
    source.omissions.count('shape animation(s)', animated.size)
    const isHidden = isOff(root?.attributes.show)
    const lines = [
      isHidden ? '(This slide is hidden.)' : [],
      own.length > 0 ? own : '(This slide has no text.)',
      shapes.margins.filter((line) => this.#isNew(line)),
      shown.flatMap((template) => (template && this.#isNew(template) ? this.#templateLines(template) : [])),
      await this.#notesOf(source),
      await this.#commentsOf(source),
    ]
    return { lines: lines.flat(), title: shapes.titles[0], isHidden }
  }

  #isNew(thing: string | Template): boolean {
    return !this.#given.has(thing) && Boolean(this.#given.add(thing))
  }

  async #templateOf({ relationships }: Source, type: string): Promise<Template | undefined> {
    const [path] = relationships.pathsOf(type)
    if (path === undefined) return undefined
    if (!this.#templates.has(path))
      this.#templates.set(path, {
        root: await this.office.rootOf(path),
        source: await sourceOf(this.office, path),
      })
    return this.#templates.get(path)
  }

  /** The words that a template itself puts on every slide, such as "Confidential". Its placeholders show nothing. */
  #templateLines({ root, source }: Template): string[] {
    return descendants(child(root, 'cSld'), 'sp')
      .filter((shape) => !placeholderOf(shape) && descendants(shape, 'r').length > 0)
      .flatMap((shape) => shapeLine(child(shape, 'txBody'), source) || [])
      .map((text) => `On each slide of this layout: ${text}`)
      .filter((line) => this.#isNew(line))
  }

  async #notesOf({ relationships }: Source): Promise<string[]> {
    const [path] = relationships.pathsOf('notesSlide')
    if (path === undefined) return []
    const shapes = shapesIn(await this.office.rootOf(path))
    const lines = new Shapes(await sourceOf(this.office, path)).linesOf(shapes)
    return lines.length > 0 ? [`Notes: ${lines.join('\n')}`] : []
  }

  /** An older comment holds plain text, and a newer one a shape's text and its replies. */
  async #commentsOf(source: Source): Promise<string[]> {
    const lineOf = (label: string, comment: Element): string => {
      const { authorId, status } = comment.attributes
      const author = this.authors.get(authorId)
      const text = child(comment, 'text')?.text ?? shapeLine(child(comment, 'txBody'), source)
      return oneLine(
        `${label}${author ? ` by ${author}` : ''}${status === 'resolved' ? ' (resolved)' : ''}: ${text}`,
      )
    }
    const comments: Element[][] = []
    for (const path of source.relationships.pathsOf('comments'))
      comments.push(descendants(await this.office.rootOf(path), 'cm'))
    return comments
      .flat()
      .flatMap((comment) => [
        lineOf('Comment', comment),
        ...descendants(comment, 'reply').map((reply) => lineOf('Reply', reply)),
      ])
  }
}

/** An empty line ends a table, where what follows could pass for one more of its rows. */
function slideText(lines: string[]): string {
  const parted = lines.map((line, at) =>
    line.includes('|') && /^\| .*\n\| ---/.test(lines[at - 1] ?? '') ? `\n${line}` : line,
  )
  return withoutHeadings(parted.join('\n'))
}

export async function convert(packed: Packed, textPath: string): Promise<OfficeOutline> {
  const office = new OfficePackage(packed)
  const path = await office.mainPart('ppt/presentation.xml')
  const relationships = await office.relationshipsOf(path)
  const [root] = await office.all(path, 'presentation')
  const { cx = Infinity, cy = Infinity } = child(root, 'sldSz')?.attributes ?? {}
  const authors = new Map<string | undefined, string | undefined>()
  for (const part of relationships.pathsOf('commentAuthors', 'authors')) {
    for (const { attributes } of (await office.rootOf(part))?.children ?? [])
      authors.set(attributes.id, attributes.name)
  }
  const presentation = new Presentation(
    office,
    { left: 0, top: 0, right: Number(cx), bottom: Number(cy) },
    authors,
  )

  const headings: Heading[] = []
  const hidden: string[] = []
  const parts = await TextFile.write(textPath, async (text) => {
    for (const [index, id] of descendants(child(root, 'sldIdLst'), 'sldId').entries()) {
      const part = text.begin('page', String(index + 1))
      const { lines, title, isHidden, damage } = await presentation.slideAt(
        relationships.namedBy(id)?.path ?? '',
      )
      text.add(slideText(lines))
      if (title) headings.push({ title, level: 1, page: index + 1 })
      if (isHidden) hidden.push(part.name)
      part.damage = damage
    }
  })
  const damaged = parts.filter(({ damage }) => damage).map(({ name }) => name)
  if (parts[0]?.damage && damaged.length === parts.length) throw new Unreadable(parts[0].damage)
  const notes = [
    damaged.length > 0 ? `Damaged slides, whose text is missing: ${someOf(damaged, MAX_LIST_BYTES)}.` : [],
    hidden.length > 0 ? `Hidden slides, which the text includes: ${someOf(hidden, MAX_LIST_BYTES)}.` : [],
    office.omissions.notes(),
  ]
  return { parts, headings, notes: notes.flat() }
}
