// The overview of a document: its headings, or else how each page or the text begins.
import { counted } from '../../../utilities/counted.js'
import { scannedPages } from '../../advice.js'
import type { ViewSettings } from '../../results.js'
import { clipped, type Draft, fits, layOut, roomAfter, shareOf } from '../../brief.js'
import { readExcerpt, type Room } from '../../text/excerpt.js'
import { textByLines } from '../../text/plain.js'
import { runsOf } from '../../text/runs.js'
import type { Heading, Node, Text, TextRequest } from '../../tree.js'

/** Titles are cut to the first of these widths at which all fit. */
const WIDTHS = [120, 60, 40]
const PAGE_START = { bytes: 600, lines: 8 }
const START_BYTES = 1500

function entriesOf(headings: Heading[], width: number): string[] {
  return headings.map(({ title, level, page, line }) => {
    // A bookmark may only group others, and lead nowhere.
    const place = page !== undefined ? `page ${page}: ` : line !== undefined ? `${line}:` : ''
    return `${place}${level > 0 ? `${'#'.repeat(level)} ` : ''}${clipped(title, width)}`
  })
}

/** Leaves out the deepest levels first. If the top one alone is too long, it gives headings from all over it. */
function outline(all: Heading[], room: Room): Draft {
  const levels = [...new Set(all.map(({ level }) => level))].sort((a, b) => b - a)
  let headings = all
  const leftOut = (shown: number): string | false =>
    shown < all.length &&
    `${all.length - shown} of the ${all.length} had no room: give a larger length, or find one with search_attachment.`
  for (const deepest of levels) {
    const upper = all.filter(({ level }) => level <= deepest)
    // A title and little else is no outline.
    if (upper.length < 5 && upper !== headings && deepest !== levels[0]) break
    headings = upper
    const lines = WIDTHS.map((width) => entriesOf(upper, width)).find((lines) => fits(room, lines))
    if (lines) return { lines, notes: [leftOut(lines.length)] }
  }
  const entries = entriesOf(headings, WIDTHS.at(-1)!)
  for (let step = 2; ; step = Math.ceil(step * 1.2)) {
    const lines = entries.filter((_, at) => at % step === 0)
    if (lines.length === 1 || fits(room, lines)) return { lines, notes: [leftOut(lines.length)] }
  }
}

/** The first line of each page that is not a running header. */
async function pageStarts(pages: Node[]): Promise<Heading[]> {
  const starts: string[][] = []
  for (const page of pages) {
    const text = await page.text!()
    const start = text.isPlaceholder
      ? ''
      : (await readExcerpt({ ...text, headed: false }, 0, PAGE_START)).text
    starts.push(start.split('\n').filter((line) => /\p{L}/u.test(line)))
  }
  const withoutNumbers = (line: string): string => line.replace(/\d+/g, '')
  const counts = new Map<string, number>()
  for (const line of starts.flat().map(withoutNumbers)) counts.set(line, (counts.get(line) ?? 0) + 1)
  const isRunning = (line: string): boolean =>
    counts.get(withoutNumbers(line))! > Math.max(2, pages.length / 3)
  return starts.flatMap((lines, at) => {
    const title = lines.find((line) => !isRunning(line)) ?? lines[0]
    return title === undefined ? [] : [{ title, level: 0, page: at + 1 }]
  })
}

/** The first lines that are not blank, as entries. */
export async function startOf(text: Text, room: Room): Promise<string[]> {
  const entries: string[] = []
  for await (const run of runsOf(text)) {
    for (let number = run.number; number < run.number + run.count; number++) {
      const line = clipped(run.show(number, 1000), 300)
      if (line === '') continue
      if (!fits(room, [...entries, `${number}:${line}`])) return entries
      entries.push(`${number}:${line}`)
    }
  }
  return entries
}

export async function documentOverview(
  node: Node,
  request: TextRequest,
  room: Room,
  { acceptsImages }: ViewSettings,
): Promise<Draft> {
  const text = await textByLines(node, request)
  const pages = node.holds === 'page' ? await node.children!() : []
  const headings = (await node.headings?.(request)) ?? []
  const listed = headings.length > 0 || pages.length < 2 ? headings : await pageStarts(pages)
  const title = headings.length > 0 ? `[${counted(headings.length, 'heading')}]` : '[how each page begins]'
  const { lines, notes } =
    listed.length > 0 ? outline(listed, roomAfter(room, [title])) : { lines: [], notes: [] }
  const list = lines.length > 0 ? [title, ...lines] : []

  // A long list says enough; a short one does not say what the document is.
  const left = shareOf(roomAfter(room, list), 0.9)
  const start =
    lines.length > 15 ? [] : await startOf(text, { ...left, bytes: Math.min(left.bytes, START_BYTES) })
  const opening =
    start.length > 0 ? layOut([{ title: `the start of ${text.bytes.size} bytes`, entries: start }], left) : []
  return {
    lines: [...opening, ...list],
    advice: pages.length > 0 ? 'Read on with page: N.' : 'Read on from line N with lines: "N-".',
    notes: [...notes, scannedPages(text.scans, acceptsImages), ...(text.notes ?? [])],
  }
}
