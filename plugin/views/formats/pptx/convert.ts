// A presentation's text, slide by slide, in light Markdown.
import { OfficePackage, partNamedBy, type Relationship } from '../office/package.js'
import { type Outline, TextFile } from '../text-file.js'
import { child, descendants, type Element } from '../office/xml.js'

const PRESENTATION = 'ppt/presentation.xml'
const TITLES = ['title', 'ctrTitle']
/** The placeholders for a slide's number, date, header and footer. */
const MARGINS = ['sldNum', 'dt', 'hdr', 'ftr']

interface Slide {
  office: OfficePackage
  relationships: Relationship[]
}

function paragraphsOf(body: Element | undefined): string[] {
  return descendants(body, 'p').flatMap((paragraph) => {
    const runs = descendants(paragraph, 't', 'br').map(({ name, text }) => (name === 'br' ? '\n' : text))
    const text = runs.join('').trim()
    const level = Math.min(Math.abs(Number(child(paragraph, 'pPr')?.attributes.lvl ?? 0)), 8)
    return text ? '  '.repeat(level) + text : []
  })
}

const oneLine = (lines: string[]): string => lines.join(' ').replace(/\s+/g, ' ').trim()

function tableOf(rows: string[][]): string[] {
  const [header, ...rest] = rows.map((cells) => cells.map((cell) => cell.replaceAll('|', '\\|')))
  if (!header) return []
  return [header, header.map(() => '---'), ...rest].map((cells) => `| ${cells.join(' | ')} |`)
}

/** The values that a chart keeps of a range of cells, by their place in it. */
function pointsOf(range: Element | undefined): Map<string | undefined, string> {
  const points = descendants(descendants(range, 'lvl')[0] ?? range, 'pt')
  return new Map(points.map((point) => [point.attributes.idx, oneLine([child(point, 'v')?.text ?? ''])]))
}

/** A chart's title, then a line for each series. */
function chartLines(chart: Element | undefined): string[] {
  const title = oneLine(paragraphsOf(child(chart, 'title', 'tx')))
  const series = descendants(chart, 'ser').map((one) => {
    const name = oneLine(descendants(child(one, 'tx'), 'v').map(({ text }) => text))
    const labels = pointsOf(child(one, 'cat') ?? child(one, 'xVal'))
    const values = [...pointsOf(child(one, 'val') ?? child(one, 'yVal'))].map(([place, value]) =>
      labels.has(place) ? `${labels.get(place)} = ${value}` : value,
    )
    return `${name || 'Series'}: ${values.join('; ')}`
  })
  return [title ? `Chart: ${title}` : 'Chart:', ...series]
}

/** A frame holds a table, or names the part that holds a chart or a SmartArt diagram. */
async function frameLines(frame: Element, { office, relationships }: Slide): Promise<string[]> {
  const [content] = descendants(frame, 'tbl', 'chart', 'relIds')
  if (!content) return []
  if (content.name === 'tbl') {
    const cellsOf = (row: Element): string[] =>
      descendants(row, 'tc').map((cell) => oneLine(paragraphsOf(cell)))
    return tableOf(descendants(content, 'tr').map(cellsOf))
  }
  if (content.name === 'chart')
    return chartLines((await office.all(partNamedBy(content, relationships), 'chart'))[0])
  return (await office.all(partNamedBy(content, relationships, 'dm'), 'ptLst')).flatMap(paragraphsOf)
}

async function linesOf(shape: Element, slide: Slide): Promise<string[]> {
  switch (shape.name) {
    case 'sp': {
      const role = child(shape, 'nvSpPr', 'nvPr', 'ph')?.attributes.type ?? ''
      const lines = MARGINS.includes(role) ? [] : paragraphsOf(child(shape, 'txBody'))
      return TITLES.includes(role) && lines.length > 0 ? [`# ${oneLine(lines)}`] : lines
    }
    case 'pic': {
      const description = oneLine([child(shape, 'nvPicPr', 'cNvPr')?.attributes.descr ?? ''])
      return [description ? `Picture: ${description}` : 'Picture, without a description']
    }
    case 'graphicFrame':
      return frameLines(shape, slide)
    case 'AlternateContent':
      // Its branches hold the same shapes, for newer and for older programs.
      return linesOfAll(shape.children.slice(0, 1), slide)
    default:
      return linesOfAll(shape.children, slide)
  }
}

async function linesOfAll(shapes: Element[], slide: Slide): Promise<string[]> {
  const lines: string[][] = []
  for (const shape of shapes) lines.push(await linesOf(shape, slide))
  return lines.flat()
}

/** The text of a slide or of a page of notes. */
async function readSlide(office: OfficePackage, path: string): Promise<{ lines: string[]; notes?: string }> {
  const relationships = await office.relationshipsOf(path)
  const lines = await linesOfAll(await office.all(path, 'spTree'), { office, relationships })
  return { lines, notes: relationships.find(({ type }) => type === 'notesSlide')?.path }
}

export function convert(path: string, textPath: string): Promise<Outline> {
  return OfficePackage.open(path, async (office) => {
    const relationships = await office.relationshipsOf(PRESENTATION)
    // Sections repeat the list further down.
    const [order] = await office.all(PRESENTATION, 'sldIdLst')
    const parts = await TextFile.write(textPath, async (text) => {
      for (const [index, id] of descendants(order, 'sldId').entries()) {
        text.begin('page', String(index + 1))
        const { lines, notes } = await readSlide(office, partNamedBy(id, relationships))
        text.add(lines.join('\n') || '(This slide has no text.)')
        const spoken = notes ? (await readSlide(office, notes)).lines : []
        if (spoken.length > 0) text.add(`Notes: ${spoken.join('\n')}`)
      }
    })
    return { parts }
  })
}
