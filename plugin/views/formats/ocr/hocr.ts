// Tesseract's words, laid out as those of any page are: it would itself give a table column by column.
import { SaxesParser } from 'saxes'
import { layOut } from '../layout/index.js'
import { type Box, median, overlap, type Word } from '../layout/shapes.js'

/** The layout's lengths are in points, for type of about this size. */
const USUAL_SIZE = 10
/** A confidence, out of 100. */
const SURE = 60
const WORDLIKE = /[\p{L}\p{N}]/u
const LINES = /^ocr_(line|header|caption|textfloat)$/

interface HocrLine {
  /** Its properties, such as `bbox 36 92 580 122; baseline 0.01 -6; x_size 30`. */
  title: string
  words: { title: string; text: string }[]
}

function numbersOf(title: string, property: string): number[] {
  return new RegExp(`\\b${property} ([^;]+)`).exec(title)?.[1]!.split(' ').map(Number) ?? []
}

function boxOf({ title }: { title: string }): Box {
  const [left = 0, top = 0, right = 0, bottom = 0] = numbersOf(title, 'bbox')
  return { left, top, right, bottom }
}

function parse(hocr: string): HocrLine[] {
  const lines: HocrLine[] = []
  let word: HocrLine['words'][0] | undefined
  const parser = new SaxesParser()
  parser.on('opentag', ({ attributes: { class: kind = '', title = '' } }) => {
    if (LINES.test(kind)) lines.push({ title, words: [] })
    if (kind === 'ocrx_word') lines.at(-1)?.words.push((word = { title, text: '' }))
  })
  parser.on('text', (text) => word && (word.text += text.trim()))
  parser.on('closetag', ({ name }) => name === 'span' && (word = undefined))
  parser.write(hocr).close()
  return lines
}

/** A box as it lies once a page whose text runs at `angle` is turned upright. */
function upright({ left, top, right, bottom }: Box, angle: number): Box {
  if (angle === 90) return { left: -bottom, right: -top, top: left, bottom: right }
  if (angle === 180) return { left: -right, right: -left, top: -bottom, bottom: -top }
  return angle === 270
    ? { left: top, right: bottom, top: -right, bottom: -left }
    : { left, top, right, bottom }
}

function wordsOf(lines: HocrLine[]): Word[] {
  const slope = median(
    lines.filter(({ words }) => words.length > 2).map(({ title }) => numbersOf(title, 'baseline')[0] ?? 0),
  )
  const sizeOf = ({ title }: HocrLine): number => numbersOf(title, 'x_size')[0] || USUAL_SIZE
  const usual = median(lines.map(sizeOf))
  const scale = USUAL_SIZE / usual
  let place = 0
  return lines.flatMap((line, run) => {
    const [angle = 0] = numbersOf(line.title, 'textangle')
    const boxes = line.words.map((word) => upright(boxOf(word), angle))
    const { left, right, bottom } = upright(boxOf(line), angle)
    const [ownSlope, rise] = numbersOf(line.title, 'baseline')
    const middle =
      rise === undefined
        ? median(boxes.map((box) => box.bottom))
        : bottom + rise + (ownSlope! * (right - left)) / 2
    const baseline = middle - (slope * (left + right)) / 2
    // A line's size is only estimated, and a small difference would look like raised text.
    const size = (sizeOf(line) > 1.4 * usual ? sizeOf(line) : usual) * scale * 1.1
    return line.words.map(({ text }, at): Word => {
      const shift = slope * baseline
      const [from, to] = [place, (place += text.length + 1) - 1]
      return {
        text,
        left: (boxes[at]!.left + shift) * scale,
        right: (boxes[at]!.right + shift) * scale,
        baseline: baseline * scale,
        size,
        from,
        to,
        run,
      }
    })
  })
}

const confidenceOf = ({ title }: { title: string }): number => numbersOf(title, 'x_wconf')[0] ?? 0

function filtered(lines: HocrLine[], keeps: (word: HocrLine['words'][0]) => unknown): HocrLine[] {
  return lines
    .map((line) => ({ ...line, words: line.words.filter(keeps) }))
    .filter(({ words }) => words.length > 0)
}

/** The first reading, with the words that only the second has and is sure of. */
function merged(first: HocrLine[], second: HocrLine[]): HocrLine[] {
  if (first.some(({ title }) => title.includes('textangle'))) return first
  const taken = first.flatMap(({ words }) => words.map(boxOf))
  const isFree = (box: Box): boolean =>
    !taken.some((other) => overlap(box, other) > 0 && box.top < other.bottom && other.top < box.bottom)
  return [
    ...first,
    ...filtered(
      second,
      (word) => confidenceOf(word) >= SURE && WORDLIKE.test(word.text) && isFree(boxOf(word)),
    ),
  ]
}

/** Only the words whose middle is `within` count, so that overlapping parts of an image give each word once. */
export function textOfHocr(readings: string[], within?: Box): string {
  const isWithin = (item: { title: string }): boolean => {
    const { left, top, right, bottom } = boxOf(item)
    const [x, y] = [(left + right) / 2, (top + bottom) / 2]
    return !within || (x >= within.left && x < within.right && y >= within.top && y < within.bottom)
  }
  // Specks and the remains of rules are read as punctuation.
  const [first = [], second = []] = readings.map((hocr) =>
    filtered(
      parse(hocr),
      (word) => word.text && isWithin(word) && (WORDLIKE.test(word.text) || confidenceOf(word) >= SURE / 2),
    ),
  )
  const lines = merged(first, second)
  return layOut(wordsOf(lines), { across: [], down: [] }).lines.join('\n')
}
