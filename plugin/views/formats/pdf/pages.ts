// The text of a PDF's pages.
import { listedPath } from '../../members/paths.js'
import { type Layout, layOut } from '../layout/index.js'
import { linesOf, phrasesOf } from '../layout/lines.js'
import {
  type Box,
  count,
  heightOf,
  overlap,
  type Phrase,
  type Rules,
  share,
  widthOf,
  type Word,
} from '../layout/shapes.js'
import { annotationsOf, flattenAppearances } from './annotations.js'
import { Frame, type TurnedWord, wordsOf } from './characters.js'
import { withCheckBoxes } from './check-boxes.js'
import { boxAround, drawingsOf } from './drawings.js'
import { hasFormulaSigns, withFractions } from './formulas.js'
import { commentLine, withMarks } from './marks.js'
import { floatAt, type Pdf, pdfium, SCRATCH, withPage } from './pdfium.js'

/** Shares of a page. */
const SCAN_AREA = 0.5
const PICTURE_AREA = 0.04
const MARGIN = 0.1
const MAX_STAMP_CHARACTERS = 80
const MAX_HEADING_CHARACTERS = 120
/** More words than these, at another angle than the page's, may be a table. */
const MAX_LABEL_WORDS = 5
const NO_RULES: Rules = { across: [], down: [] }

/** What is known of a page besides its text. */
export interface PageFacts {
  /**
   * - `scan`: a picture, or letters that can't be decoded, with at most a stamp for text.
   * - `layered`: a scan with invisible text that its scanner recognised.
   * - `illustrated`: text, and pictures that are large enough to hold more.
   */
  content?: 'scan' | 'layered' | 'illustrated'
  /** Why it could not be read. */
  damage?: string
  /** Whether some of its letters can't be decoded. */
  isGarbled?: true
  hasFiles?: boolean
  hasFormulas?: true
  splitWords?: string[]
  /** How many characters it has in each size of type, and its lines in larger type than most. */
  sizes?: Record<number, number>
  largeLines?: { text: string; size: number }[]
}

export interface PageText extends PageFacts {
  number: number
  text: string
}

/** The pages from `first` to `last` that any number of threads share, until `deadline`. */
export interface Share {
  first: number
  last: number
  deadline: number
  /** `taken[0]` counts the pages that have been begun. */
  taken: Int32Array
}

const charactersIn = (words: Word[]): number => words.reduce((sum, { text }) => sum + text.length, 0)

/** The words of each direction, with the commonest first. */
function byDirection(words: TurnedWord[]): TurnedWord[][] {
  if (words.length > 0 && words.every(({ angle }) => angle === words[0]!.angle)) return [words]
  const groups = new Map<number, TurnedWord[]>()
  for (const word of words) {
    if (!groups.has(word.angle)) groups.set(word.angle, [])
    groups.get(word.angle)!.push(word)
  }
  return [...groups.values()].sort((a, b) => charactersIn(b) - charactersIn(a))
}

/** Headings that are set upright over a table's columns, as words of the lines around them. */
function uprightHeadings(words: TurnedWord[], main: Frame, { down }: Rules): Word[] | undefined {
  const own = new Frame(words[0]!.angle)
  if (Math.abs(own.angle - main.angle) % 180 !== 90) return undefined
  const phrases = phrasesOf(
    words.map((word) => ({ ...word })),
    [],
  )
  // Such words are a table of their own, which lies on its side.
  if (count(linesOf(phrases), (line) => line.phrases.length > 1) > 2) return undefined
  const headings = phrases.map((phrase: Phrase): Word & Box => {
    const { left, right, baseline, size, text } = phrase
    const box = boxAround(
      [own.point(left, baseline), own.point(right, baseline - 0.7 * size)].map((point) =>
        main.point(...point),
      ),
    )
    return { ...box, text, size, baseline: box.bottom, from: NaN, to: NaN }
  })
  const isInCell = (heading: Word & Box): boolean =>
    [-1, 1].every((side) =>
      down.some(
        ({ at, from, to }) =>
          from < heading.top &&
          to > heading.bottom &&
          side * (at - heading.left) > 0 &&
          side * (at - heading.left) < 8 * heading.size,
      ),
    )
  const isInRow = (heading: Word): boolean =>
    count(headings, ({ baseline }) => Math.abs(baseline - heading.baseline) < 2) > 1
  return headings.length <= 100 &&
    headings.every((heading) => heading.text.length < 60 && (isInCell(heading) || isInRow(heading)))
    ? headings
    : undefined
}

function contentOf(page: number, frame: Frame, words: TurnedWord[], pictures: Box[]): PageFacts['content'] {
  if (share(words, ({ text }) => text.includes('\ufffd')) > 0.5) return 'scan'
  if (pictures.length === 0) return undefined
  pdfium.FPDF_GetPageBoundingBox(page, SCRATCH)
  const sheet = boxAround([frame.point(floatAt(0), floatAt(1)), frame.point(floatAt(2), floatAt(3))])
  const height = sheet.bottom - sheet.top
  const shares = pictures.map(
    (box) =>
      (Math.max(overlap(box, sheet), 0) *
        Math.max(Math.min(box.bottom, sheet.bottom) - Math.max(box.top, sheet.top), 0)) /
      (widthOf(sheet) * height),
  )
  const covered = shares.reduce((sum, part) => sum + part, 0)
  if (covered >= SCAN_AREA) {
    if (share(words, ({ invisible }) => invisible) > 0.5) return 'layered'
    const isInBody = (word: TurnedWord): boolean =>
      word.angle === frame.angle &&
      heightOf(word) > sheet.top + MARGIN * height &&
      heightOf(word) < sheet.bottom - MARGIN * height
    if (charactersIn(words.filter(isInBody)) <= MAX_STAMP_CHARACTERS) return 'scan'
  }
  return covered >= PICTURE_AREA ? 'illustrated' : undefined
}

function typeSizes({ prose }: Layout): Pick<PageFacts, 'sizes' | 'largeLines'> {
  const sizes: Record<number, number> = {}
  const lines = prose.map(({ text, size }) => ({ text, size: Math.round(size) }))
  for (const { text, size } of lines) sizes[size] = (sizes[size] ?? 0) + text.length
  const isLarge = ({ text, size }: (typeof lines)[0]): boolean =>
    text.length <= MAX_HEADING_CHARACTERS &&
    /\p{L}{2}/u.test(text) &&
    count(lines, (line) => line.size >= size) <= 8
  return {
    sizes,
    largeLines: lines.filter(({ size }) => sizes[size]! <= 8 * MAX_HEADING_CHARACTERS).filter(isLarge),
  }
}

async function readPage(pdf: Pdf, number: number): Promise<PageText> {
  const read = await withPage(pdf, number, async (page): Promise<PageText> => {
    const drawn = wordsOf(page)
    const frame = new Frame(byDirection(drawn)[0]?.[0]!.angle ?? 90 * pdfium.FPDFPage_GetRotation(page))
    const annotations = annotationsOf(pdf, page, frame)
    const { rules, pictures, figures } = drawingsOf(page, frame)
    const all = (flattenAppearances(pdf, page) && (await withPage(pdf, number, wordsOf))) || drawn

    let level: Word[] = all.filter(({ angle }) => angle === frame.angle)
    const turned: Layout[] = []
    for (const words of byDirection(all.filter(({ angle }) => angle !== frame.angle))) {
      const headings = uprightHeadings(words, frame, rules)
      if (headings) level = level.concat(headings)
      else
        turned.push(
          layOut(
            words,
            words.length > MAX_LABEL_WORDS ? drawingsOf(page, new Frame(words[0]!.angle)).rules : NO_RULES,
          ),
        )
    }
    const [withBoxes, otherRules] = withCheckBoxes(level, rules, figures, [...annotations.words, ...pictures])
    const [marked, unstruck] = withMarks(withBoxes, otherRules.across, annotations)
    const [words, rest] = withFractions(marked, { ...otherRules, across: unstruck })
    const layouts = [layOut(words, rest), ...turned]
    const remarks = [
      ...annotations.comments.map((comment) => commentLine(comment, level)),
      ...annotations.files.map((name) => `[attached file: ${listedPath(name)}]`),
    ]
    const splitWords = layouts.flatMap((layout) => layout.splitWords)
    const hasText = layouts.some(({ lines }) => lines.length > 0)
    const text = [...layouts.map(({ lines }) => lines), remarks]
      .filter(({ length }) => length > 0)
      .map((lines) => lines.join('\n'))
      .join('\n\n')
    return {
      number,
      text,
      ...((words !== marked || hasFormulaSigns(text)) && { hasFormulas: true }),
      content: hasText ? contentOf(page, frame, all, pictures) : 'scan',
      ...(layouts.some(({ lines }) => lines.some((line) => line.includes('\ufffd'))) && { isGarbled: true }),
      ...(annotations.files.length > 0 && { hasFiles: true }),
      ...(splitWords.length > 0 && { splitWords }),
      ...typeSizes(layouts[0]!),
    }
  })
  return read ?? { number, text: '', damage: 'This page is damaged.' }
}

/** Reads pages until none is left or the time is up. The first is always read. */
export async function readPages(pdf: Pdf, { first, last, deadline, taken }: Share): Promise<PageText[]> {
  const pages: PageText[] = []
  for (let number; (number = first + Atomics.add(taken, 0, 1)) <= last;) {
    pages.push(await readPage(pdf, number))
    if (Date.now() > deadline) break
  }
  return pages
}
