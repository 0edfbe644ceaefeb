// What a page, a slide or a sheet draws besides its own text: pictures, charts, diagrams and embedded files.
import { markdownLink, oneLine } from '../markdown.js'
import type { OfficePackage, Relationship } from './package.js'
import { linkOf, type TextSource } from './shape-text.js'
import { child, descendants, type Element } from './xml.js'

/** One part, with the charts and diagrams that it names already read. */
export interface Source extends TextSource {
  /** The lines of each, by its part's path. A damaged one has none. */
  drawn: Map<string | undefined, string[] | undefined>
  /** Whether the file's pictures can be read as members. */
  hasMembers: boolean
}

export async function sourceOf(office: OfficePackage, path: string, hasMembers = true): Promise<Source> {
  const { omissions } = office
  const relationships = await office.relationshipsOf(path)
  const drawn: Source['drawn'] = new Map()
  for (const part of new Set(relationships.pathsOf('chart', 'chartEx', 'diagramData'))) {
    const { chartLines, diagramLines } = await import('./charts.js')
    const root = await office.rootOf(part)
    const own = { relationships: await office.relationshipsOf(part), omissions }
    const linesOf = root && ['dataModel', 'ptLst'].includes(root.name) ? diagramLines : chartLines
    drawn.set(part, root && (await office.ifSound(part, () => linesOf(root, own))))
  }
  return { relationships, omissions, drawn, hasMembers }
}

/** Counts a file that the text can only name, and gives its place, such as ` (member word/media/image1.png)`. */
export function placeOf(thing: string, file: Relationship | undefined, source: Source): string {
  const isMember = file?.path !== undefined && source.hasMembers
  if (isMember) source.omissions.countMember(thing)
  else source.omissions.count(thing)
  if (!file || (file.path !== undefined && !isMember)) return ''
  return isMember ? ` (member ${oneLine(file.path!)})` : ` (linked to ${oneLine(file.target)})`
}

export function describedPicture(description = '', file: Relationship | undefined, source: Source): string {
  const words = oneLine(description)
  return (
    (words ? `Picture: ${words}` : 'Picture, without a description') + placeOf('picture(s)', file, source)
  )
}

/** `outer` are the properties of the frame round it, where Word keeps a picture's description. */
export function pictureLine(picture: Element, source: Source, outer?: Element): string {
  const { relationships } = source
  const own = descendants(picture, 'cNvPr')[0]
  const description = [outer, own]
    .map((each) => each?.attributes.descr || each?.attributes.title)
    .find(Boolean)
  const [media] = descendants(picture, 'videoFile', 'audioFile', 'quickTimeFile')
  if (media) {
    const file =
      relationships.namedBy(descendants(picture, 'media')[0], 'embed') ?? relationships.namedBy(media, 'link')
    const kind = media.name === 'audioFile' ? 'Sound' : 'Video'
    return `${kind}${description ? `: ${oneLine(description)}` : ''}${placeOf('video(s) or sound(s)', file, source)}`
  }
  const [blip] = descendants(picture, 'blip')
  const line = describedPicture(
    description,
    relationships.namedBy(blip, 'embed') ?? relationships.namedBy(blip, 'link'),
    source,
  )
  const link = linkOf(outer, source) ?? linkOf(own, source)
  return link ? markdownLink(line, link) : line
}

/** `program` is the one that made it, such as `Excel.Sheet.12`. */
export function embeddedLine(object: Element, program: string | undefined, source: Source): string {
  const place = placeOf('embedded file(s)', source.relationships.namedBy(object), source)
  return `Embedded file${program ? `: ${oneLine(program)}` : ''}${place}`
}

/** The lines of a chart or a diagram, from the element that names its part. */
export function drawnLines(reference: Element, source: Source): string[] {
  const isChart = reference.name === 'chart'
  const lines = source.drawn.get(source.relationships.namedBy(reference, isChart ? 'id' : 'dm')?.path)
  if (lines) return lines
  source.omissions.count(isChart ? 'chart(s)' : 'diagram(s)')
  return [`(A ${isChart ? 'chart' : 'diagram'} here could not be read.)`]
}

/** A frame on a slide or a sheet, other than a table's. */
export function frameLines(frame: Element, source: Source): string[] {
  const [content] = descendants(child(frame, 'graphic'), 'chart', 'relIds', 'oleObj')
  if (content?.name === 'oleObj') return [embeddedLine(content, content.attributes.progId, source)]
  if (content) return drawnLines(content, source)
  source.omissions.count('object(s) of another kind, such as a 3D model or a slicer')
  return []
}
