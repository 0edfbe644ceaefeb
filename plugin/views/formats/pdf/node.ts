// The tree of a PDF.
import { writeFile } from 'node:fs/promises'
import { ocrOffer, someOf } from '../../advice.js'
import { fileBytes, joinedBytes } from '../../bytes.js'
import { documentHelper } from '../../helper/index.js'
import { listedPath } from '../../members/paths.js'
import { UTF_8 } from '../../text/encoding.js'
import {
  type Heading,
  type Member,
  type Members,
  type Node,
  type Text,
  type TextRequest,
  Unreadable,
  type ViewedFile,
} from '../../tree.js'
import { Recognition } from '../ocr/recognition.js'
import { type Batch, Batches, type KeptPage, NO_TEXT, STAMPED } from './batches.js'

const CONTENTS = new URL('./contents.js', import.meta.url)
const PICTURE = new URL('./picture.js', import.meta.url)
type Contents = typeof import('./contents.js')
type Pictures = typeof import('./picture.js')

/** Type that is this much larger than the body's is a heading's. */
const HEADING_SIZE = 1.15
const HEADING_LEVELS = 3

const LAYERED =
  'A scan in it comes with text that its scanner recognised, which can be wrong; picture: true shows the page.'
const DAMAGED = "A page of it can't be read, and says so in its place."
const GARBLED = 'U+FFFD stands for a sign whose font does not say what it is.'
const ATTACHED = 'Where a page names an attached file, read that with member: NAME.'
const XFA =
  "It is an XFA form, which can't be read: its pages only stand in for it. Ask for a copy that is printed to PDF."

/** Runs one of the jobs that only tell something, once. */
async function keptAnswer<Name extends 'summarise' | 'bookmarks' | 'listFiles'>(
  file: ViewedFile,
  name: Name,
): Promise<Awaited<ReturnType<Contents[Name]>>> {
  const { details } = await file.keep(`pdf-${name}`, async (path, signal) => {
    await writeFile(path, '', { mode: 0o600 })
    const call = documentHelper.callerOf<Record<string, (path: string) => unknown>>(CONTENTS, signal)
    return call(name, await file.localPath())
  })
  return details as Awaited<ReturnType<Contents[Name]>>
}

function factsOf(pages: KeptPage[]): Pick<Text, 'scans' | 'splitWords' | 'notes'> {
  const has = (content: KeptPage['content']): boolean => pages.some((page) => page.content === content)
  const formulas = pages.filter(({ hasFormulas }) => hasFormulas).map(({ name }) => name)
  const notes = [
    has('layered') && LAYERED,
    has('illustrated') && !has('scan') && `Any text in its images is left out. ${ocrOffer()}`,
    pages.some(({ damage }) => damage) && DAMAGED,
    pages.some(({ hasFiles }) => hasFiles) && ATTACHED,
    pages.some(({ isGarbled }) => isGarbled) && GARBLED,
    formulas.length > 0 &&
      `Pages with formulas, which may be garbled: ${someOf(formulas, 80)}. With picture: true, a page is shown as it is.`,
  ]
  return {
    scans: pages.filter(({ content }) => content === 'scan').map(({ name }) => name),
    splitWords: pages.flatMap(({ splitWords = [] }) => splitWords),
    notes: notes.filter((note) => note !== false),
  }
}

async function pageOf(batches: Batches, number: number): Promise<[KeptPage, Text]> {
  const { path, details } = await batches.of(number)
  const page = details[number - Number(details[0]!.name)]!
  const bytes = fileBytes(path, page.end - page.heading, page.heading)
  const text = {
    bytes,
    encoding: UTF_8,
    start: page.start - page.heading,
    headed: true,
    isPlaceholder: page.blank,
    damage: page.damage,
  }
  return [page, { ...text, ...factsOf([page]) }]
}

async function wholeText(batches: Batches, { upTo }: TextRequest = {}): Promise<Text> {
  const read: Batch[] = []
  let [bytes, lines, isSound] = [0, 0, false]
  for await (const batch of batches) {
    read.push(batch)
    bytes += batch.size
    for (const page of batch.details) lines += page.lines
    isSound ||= batch.details.some(({ damage }) => !damage)
    if (isSound && upTo && ('line' in upTo ? lines > upTo.line : bytes > upTo.byte)) break
  }
  if (!isSound) throw new Unreadable('It is a damaged PDF: it has no page that can be read.')
  const pages = read.flatMap(({ details }) => details)
  const facts = factsOf(pages)
  if (facts.scans!.length > 0 && pages.length < batches.pages)
    facts.notes!.push(`Pages after ${pages.length} may be scans too.`)
  return {
    bytes: joinedBytes(read.map(({ path, size }) => fileBytes(path, size))),
    encoding: UTF_8,
    start: 0,
    ...facts,
    within(start, end) {
      let at = 0
      return factsOf(
        pages.filter((page) => {
          const from = at
          at += page.end - page.heading
          return from < end && at > start
        }),
      )
    },
  }
}

async function headingsBySize(batches: Batches): Promise<Heading[]> {
  const characters = new Map<number, number>()
  const lines: { title: string; size: number; page: number }[] = []
  for await (const { details } of batches) {
    for (const { name, sizes = {}, largeLines = [] } of details) {
      for (const [size, count] of Object.entries(sizes))
        characters.set(Number(size), (characters.get(Number(size)) ?? 0) + count)
      lines.push(...largeLines.map(({ text, size }) => ({ title: text, size, page: Number(name) })))
    }
  }
  const [body = 0] = [...characters].sort(([, a], [, b]) => b - a)[0] ?? []
  const levels = [...new Set(lines.map(({ size }) => size))]
    .filter((size) => size >= HEADING_SIZE * body)
    .sort((a, b) => b - a)
  // A running head stands on many pages, and counts on the first.
  const seen = new Set<string>()
  return lines
    .filter(({ title, size }) => levels.includes(size) && !seen.has(title) && seen.add(title))
    .map(({ title, size, page }) => ({
      title,
      level: Math.min(levels.indexOf(size) + 1, HEADING_LEVELS),
      page,
    }))
}

async function membersOf(file: ViewedFile): Promise<Members> {
  const byPath = new Map<string, Member & { index: number }>()
  for (const [index, { name, size }] of (await keptAnswer(file, 'listFiles')).entries()) {
    const wanted = listedPath(name) || 'file'
    const path = byPath.has(wanted) ? `${index + 1}-${wanted}` : wanted
    byPath.set(path, { path, size, index })
  }
  return {
    byPath,
    async open({ path }) {
      const { index } = byPath.get(path)!
      const expanded = await file.expand(`pdf-file-${index}`, path, async (target, maxBytes, signal) =>
        documentHelper.callerOf<Contents>(CONTENTS, signal)(
          'extractFile',
          await file.localPath(),
          index,
          target,
          maxBytes,
        ),
      )
      return expanded.file
    },
  }
}

/** A page's own text, and then what is recognised in a scan or in its pictures. */
async function recognisedPage(
  file: ViewedFile,
  batches: Batches,
  recognition: Recognition,
  number: number,
): Promise<Text> {
  const [page, text] = await pageOf(batches, number)
  const { content } = page
  if (content !== 'scan' && content !== 'illustrated') return text
  const whole = (await text.bytes.slice(text.start, text.bytes.size)).toString()
  const own = whole.replace(`${NO_TEXT}\n`, '').replace(`${STAMPED}\n`, '')
  const draw = async (signal: AbortSignal): Promise<{ png: Buffer }> => ({
    png: await documentHelper.callerOf<Pictures>(PICTURE, signal)(
      'drawForOcr',
      await file.localPath(),
      number,
      !own.includes('\ufffd'),
    ),
  })
  const recognised = await recognition.page(number, draw, own)
  const { notes, splitWords } = factsOf([{ ...page, content: undefined }])
  return { ...recognised, splitWords, notes: [...notes!, ...recognised.notes!] }
}

export async function openPdf(file: ViewedFile): Promise<Node> {
  const { pages, files, isXfa } = await keptAnswer(file, 'summarise')
  const batches = new Batches(file, pages)
  const embedded = `Its embedded files are not part of its text; give one as member: ${someOf(files.map(listedPath), 200)}.`
  const node: Node = {
    kind: 'document',
    name: 'pdf',
    holds: 'page',
    notes: [...(isXfa ? [XFA] : []), ...(files.length > 0 ? [embedded] : [])],
    children: () =>
      Promise.resolve(
        Array.from({ length: pages }, (_, index) => ({
          kind: 'page',
          name: String(index + 1),
          text: async () => (await pageOf(batches, index + 1))[1],
        })),
      ),
    text: (request) => wholeText(batches, request),
    members: () => membersOf(file),
    async headings() {
      const bookmarks = await keptAnswer(file, 'bookmarks')
      return bookmarks.length > 0 ? bookmarks : headingsBySize(batches)
    },
    async picture(request) {
      const call = documentHelper.callerOf<Pictures>(PICTURE, file.signal)
      return call('drawPage', await file.localPath(), { ...request, page: request.page ?? 1 })
    },
  }
  return {
    ...node,
    recognised() {
      const recognition = new Recognition(file)
      return Promise.resolve({
        ...node,
        ...recognition.paged(pages, (number) => recognisedPage(file, batches, recognition, number)),
      })
    },
  }
}
