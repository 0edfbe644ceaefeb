// The words of a PDF's page, with their places.
import { RIGHT_TO_LEFT } from '../layout/direction.js'
import { count, extentOf, runsOf, type Word } from '../layout/shapes.js'
import { signOf } from '../office/symbols.js'
import { direct, doubleAt, floatAt, SCRATCH, stringFrom } from './pdfium.js'

/** PDFium puts this in place of a hyphen that ends a line. */
const LINE_END_HYPHEN = 2
const INVISIBLE = 3
const BOLD_WEIGHT = 600
/** A scan's lines may slope by this many degrees, and still count as level. */
const MAX_SLOPE = 8

/** As a share of the type's size. A space is narrower. */
const LEAST_CELL_GAP = 0.3

/** How many glyphs from its letter a vowel sign may be drawn. */
const MARK_REACH = 20

/** A glyph that its font maps to no character comes as its bare code. */
const CONTROL = /[\p{Cc}\ufffe\uffff]/u
const LIGATURE = /[\ufb00-\ufb06\ufb1d-\ufdff\ufe70-\ufefc]/

const EAST_ASIAN = /[\u3000-\u9fff\uff00-\uffef]/

/** Its place is given in the frame of its `angle`. */
export interface TurnedWord extends Word {
  /** In which its line runs, in degrees against the clock. */
  angle: number
  invisible?: boolean
}

/** Turns the page's coordinates so that lines at `angle` run from left to right, and follow each other downwards. */
export class Frame {
  readonly #cos: number
  readonly #sin: number

  constructor(readonly angle: number) {
    this.#cos = Math.cos((angle * Math.PI) / 180)
    this.#sin = Math.sin((angle * Math.PI) / 180)
  }

  x(pageX: number, pageY: number): number {
    return pageX * this.#cos + pageY * this.#sin
  }

  y(pageX: number, pageY: number): number {
    return pageX * this.#sin - pageY * this.#cos
  }

  /** The same turn leads back to the page's coordinates. */
  point(x: number, y: number): [number, number] {
    return [this.x(x, y), this.y(x, y)]
  }
}

interface Style {
  frame: Frame
  size: number
  run: number
  heavy: boolean
  invisible: boolean
}

const fontNameAt = (textPage: number, index: number): string =>
  stringFrom((...buffer) => direct.FPDFText_GetFontInfo(textPage, index, ...buffer, 0), 'utf8')

/** Of the page that is being read, by the font's handle. */
const heavyFonts = new Map<number, boolean>()

/** Many programs give every font the same weight, so that only its name tells. */
function isHeavyAt(textPage: number, index: number, object: number): boolean {
  const font = direct.FPDFTextObj_GetFont(object)
  if (!heavyFonts.has(font))
    heavyFonts.set(
      font,
      direct.FPDFText_GetFontWeight(textPage, index) >= BOLD_WEIGHT ||
        /bold/i.test(fontNameAt(textPage, index)),
    )
  return heavyFonts.get(font)!
}

function styleAt(textPage: number, index: number, object: number, last?: Style): Style {
  direct.FPDFText_GetMatrix(textPage, index, SCRATCH)
  const [a, b, c, d] = [floatAt(0), floatAt(1), floatAt(2), floatAt(3)]
  const fontSize = direct.FPDFText_GetFontSize(textPage, index)
  const exact = (Math.atan2(b * fontSize, a * fontSize) * 180) / Math.PI
  const square = 90 * Math.round(exact / 90)
  const angle = ((Math.abs(exact - square) <= MAX_SLOPE ? square : Math.round(exact)) + 360) % 360
  return {
    frame: last?.frame.angle === angle ? last.frame : new Frame(angle),
    size: Math.abs((fontSize * (a * d - b * c)) / Math.hypot(a, b)) || 1,
    run: object,
    heavy: isHeavyAt(textPage, index, object),
    invisible: direct.FPDFTextObj_GetTextRenderMode(object) === INVISIBLE,
  }
}

/** The word of the characters from `from` up to `to`. */
function wordAt(textPage: number, from: number, to: number, text: string, style: Style): TurnedWord {
  const { frame, run, heavy, invisible } = style
  direct.FPDFText_GetCharOrigin(textPage, from, SCRATCH, SCRATCH + 8)
  const [left, baseline] = [frame.x(doubleAt(0), doubleAt(1)), frame.y(doubleAt(0), doubleAt(1))]
  direct.FPDFText_GetLooseCharBox(textPage, to - 1, SCRATCH)
  const right = Math.max(left, frame.x(floatAt(0), floatAt(1)), frame.x(floatAt(2), floatAt(3)))
  // A font that is made of drawings may give any size, so its letters' width tells more.
  const letter = (right - left) / (to - from)
  const size = letter > 3 * style.size ? 2 * letter : style.size

  return {
    text,
    left,
    right,
    baseline,
    size,
    from,
    to,
    run,
    heavy,
    invisible,
    beginsCell: false,
    angle: frame.angle,
  }
}

const isSpace = (code: number): boolean =>
  code === 32 || ((code < 32 || code > 127) && /[\s\u200b]/.test(String.fromCharCode(Math.min(code, 0xffff))))

/** PDFium reverses right-to-left text letter by letter, and so also the letters that share one glyph. */
function withLigaturesJoined(letters: TurnedWord[]): TurnedWord[] {
  const isSameGlyph = (letter: TurnedWord, last: TurnedWord): boolean =>
    letter.from === last.to && Math.abs(letter.left - last.left) < 0.001 && letter.run === last.run
  const isMark = (letter: TurnedWord): boolean => /^\p{M}+$/u.test(letter.text)
  const glyphs = runsOf(letters, isSameGlyph).map((run) => {
    const text = run.map((letter) => letter.text).join('')
    const isReversed =
      RIGHT_TO_LEFT.test(text) &&
      !/^(\u0644[\u0622\u0623\u0625\u0627]|\u0627\u0644\u0644\u0647|\P{M}\p{M}+)$/u.test(text)
    return {
      ...run[0]!,
      right: extentOf(run).right,
      to: run.at(-1)!.to,
      text: isReversed ? [...text].reverse().join('') : text,
    }
  })
  // A vowel sign goes with the letter over or under which it stands.
  return glyphs.filter((mark, at) => {
    if (!isMark(mark)) return true
    const x = (mark.left + mark.right) / 2
    const away = ({ left, right, baseline }: TurnedWord): number =>
      Math.max(left - x, x - right) + Math.abs(baseline - mark.baseline)
    const near = glyphs
      .slice(Math.max(at - MARK_REACH, 0), at + MARK_REACH)
      .filter((glyph) => /\p{L}/u.test(glyph.text))
    const [letter] = near.sort((a, b) => away(a) - away(b))
    if (letter) letter.text += mark.text
    return !letter
  })
}

/** Japanese and Chinese may be set in upright characters that follow each other down the page. */
function withColumnsTurned(letters: TurnedWord[]): TurnedWord[] {
  const isBelow = (letter: TurnedWord, last: TurnedWord): boolean =>
    letter.angle === 0 &&
    Math.abs(letter.left - last.left) < 0.7 * last.size &&
    Math.abs(letter.baseline - last.baseline - last.size) < 0.7 * last.size
  const runs = runsOf(letters, isBelow)
  if (runs.length > letters.length / 4) return letters
  return runs.flatMap((run) =>
    run.length < 2
      ? run
      : run.map((letter, at) => {
          const top = run[0]!.baseline + (at - 1) * letter.size
          return {
            ...letter,
            angle: 270,
            left: top,
            right: top + letter.size,
            baseline: -run[0]!.left,
            from: run[0]!.from + at,
            to: run[0]!.from + at + 1,
          }
        }),
  )
}

/** Office gives the signs of fonts such as Symbol private codes, which mean nothing without the font. */
function symbolAt(textPage: number, index: number, character: string): string {
  const name = fontNameAt(textPage, index)
  const [, family, number] = /(?<![a-z])(symbol|wingdings|webdings)[ -]?([23])?/i.exec(name) ?? []
  return (family && signOf(character, number ? `${family} ${number}` : family)) ?? character
}

function textOfCode(textPage: number, index: number, code: number): string {
  if (code === LINE_END_HYPHEN) return '-'
  if (code >= 0xf020 && code <= 0xf0ff) return symbolAt(textPage, index, String.fromCharCode(code))
  const character = String.fromCodePoint(code > 0x10ffff ? 0xfffd : code)
  if (CONTROL.test(character)) return '\ufffd'
  return LIGATURE.test(character) ? character.normalize('NFKC') : character
}

/**
 * Most programs draw the spaces between words, and none between cells. That parts cells which are set closer than
 * words may be. `leaps` are the indexes of the words before which PDFium inferred a space.
 */
function markCells(words: TurnedWord[], leaps: number[]): void {
  const gapBefore = (at: number): number => (words[at]!.left - words[at - 1]!.right) / words[at]!.size
  const spaces = count(leaps, (at) => gapBefore(at) > 0 && gapBefore(at) < LEAST_CELL_GAP)
  if (spaces > 0.05 * words.length) return
  for (const at of leaps) {
    if (gapBefore(at) >= LEAST_CELL_GAP && words[at]!.run !== words[at - 1]!.run) words[at]!.beginsCell = true
  }
}

function wordsOfText(textPage: number, codes: number[], byLetter: boolean): TurnedWord[] {
  const words: TurnedWord[] = []
  let [from, text, object] = [0, '', 0]
  let style: Style | undefined
  const leaps: number[] = []
  const endWord = (to: number): void => {
    if (text) words.push(wordAt(textPage, from, to, text, style!))
    text = ''
  }
  for (let index = 0; index < codes.length; index++) {
    const code = codes[index]!
    if (isSpace(code)) {
      const endsWord = text !== '' && code === 32
      endWord(index)
      if (endsWord && direct.FPDFText_IsGenerated(textPage, index) === 1) leaps.push(words.length)
      continue
    }
    const own = direct.FPDFText_GetTextObject(textPage, index)
    const isSecondHalf = code >= 0xdc00 && code <= 0xdfff
    if (own !== object || (byLetter && !isSecondHalf)) endWord(index)
    if (own !== object || !style) style = styleAt(textPage, index, (object = own), style)
    if (!text) from = index
    text += code < 127 && code > 32 ? String.fromCharCode(code) : textOfCode(textPage, index, code)

    if (code === LINE_END_HYPHEN) endWord(index + 1)
  }
  endWord(codes.length)
  markCells(
    words,
    leaps.filter((at) => at < words.length),
  )
  return words
}

export function wordsOf(page: number): TurnedWord[] {
  const textPage = direct.FPDFText_LoadPage(page)
  heavyFonts.clear()
  try {
    const codes: number[] = []
    let others = ''
    for (let index = 0, length = direct.FPDFText_CountChars(textPage); index < length; index++) {
      const code = direct.FPDFText_GetUnicode(textPage, index)
      codes.push(code)
      if (code >= 0x590) others += String.fromCharCode(code)
    }
    if (RIGHT_TO_LEFT.test(others)) return withLigaturesJoined(wordsOfText(textPage, codes, true))
    if (EAST_ASIAN.test(others)) return withColumnsTurned(wordsOfText(textPage, codes, true))
    return wordsOfText(textPage, codes, false)
  } finally {
    direct.FPDFText_ClosePage(textPage)
  }
}
