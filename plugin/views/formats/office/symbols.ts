// Fonts such as Symbol and Wingdings draw other signs than their characters stand for: an `m` in Symbol is µ.
import { codePoint } from 'dingbat-to-unicode'
import type { Omissions } from './omissions.js'

const SYMBOL_FONT = /^(symbol|wingdings( [23])?|webdings)$/i
/** Office often moves such a font's 256 characters here. */
const MOVED = /[\uf020-\uf0ff]/g

/** Signs that people type and search for, each with the rarer ones that mean the same. */
const COMMON_SIGNS = new Map(
  Object.entries({
    µ: 'μ',
    '✓': '🗸✔',
    '✗': '🗶🗴🗙',
    '☑': '🗹',
    '☒': '🗷🗵⮽⌧',
    '☐': '🞎🞏🞐🗆□◻⬜',
    '→': '🡪🡺',
    '←': '🡨🡸',
  }).flatMap(([common, rare]) => [...rare].map((sign) => [sign, common])),
)

export const isSymbolFont = (font = ''): boolean => SYMBOL_FONT.test(font)

export function signOf(character: string, font = ''): string | undefined {
  const sign = codePoint(font, character.charCodeAt(0) & 0xff)?.string
  return sign && (COMMON_SIGNS.get(sign) ?? sign)
}

/** `symbolFont` is the one for moved characters, where a run names that apart. */
export function inUnicode(
  text: string,
  font: string | undefined,
  omissions: Omissions,
  symbolFont = font,
): string {
  const plain = isSymbolFont(font) ? text.replace(/[!-\xff]/g, (typed) => signOf(typed, font) ?? typed) : text
  return plain.replace(MOVED, (moved) => {
    const sign = signOf(moved, symbolFont)
    if (!sign) omissions.count('symbol(s) of an unknown font (shown as \ufffd)')
    return sign ?? '\ufffd'
  })
}

/** A list's bullet, if it says something: a tick, a cross or a box. */
export function tellingBullet(bullet: string, font: string | undefined): string | undefined {
  const sign = isSymbolFont(font) ? signOf(bullet, font) : bullet
  return sign && /^[✓✔✗✘☐☑☒]$/.test(sign) ? sign : undefined
}

export const checkBox = (isTicked: boolean): string => (isTicked ? '[x]' : '[ ]')
