// A cell's number as Excel shows it, but with dates and times in ISO form, and never with another meaning.
import {
  format,
  getFormatDateInfo,
  getFormatFromId,
  getFormatInfo,
  isDateFormat,
  isTextFormat,
  isValidFormat,
} from 'numfmt'
import type { Cell } from '../../tree.js'

/** Both take the number as the sheet stores it. */
export interface NumberFormat {
  shown: (stored: string) => string
  /** Unrounded. */
  value: (stored: string) => Cell
}

type Writer = (value: number) => string

const DAY_MS = 86_400_000
/** The days between the two dates from which workbooks count. */
const DAYS_FROM_1900_TO_1904 = 1462
/** Excel's numbers for 1970-01-01, 1900-03-01 and 10000-01-01. Before the second, it counts a leap day that never was. */
const [EPOCH_DAY, FIRST_TRUE_DAY, END_DAY] = [25_569, 61, 2_958_466]
/** Hours, minutes or seconds in brackets count a duration, and do not wrap round. */
const DURATION = /\[(h+|m+|s+)\]/i
/** As in `[$€-407]`. numfmt would take that country's decimal comma for this one cell, which Excel does not. */
const CURRENCY_WITH_LOCALE = /\[\$([^\]"-]*)-[^\]]*\]/g
/** What can tell a reader that a number is negative: a sign, a bracket, an arrow, or a word such as `CR`. */
const SIGN_MARK = /[-−–(<▲△▼▽↓]|\p{L}+/gu
/** What tells a reader that a number is scaled, as the name of a currency does not. */
const SCALE_MARK =
  /[%千万萬百億亿천만억]|(?<!\p{L})([kmbt]|bn|mn|mm|m[il][odnr]|mrd|tsd|[kmt](eur|usd|chf|gbp|sek|kr)|(thous|[mb]ill)\p{L}*)(?!\p{L})/iu
/** The built-in dates and times of Thai Excel, from id 71 on, as the ids of their Western equals. */
const THAI_IDS = [14, 15, 16, 17, 20, 21, 22, 45, 46, 47, 14]
const MAX_REMEMBERED = 5000

/** All 15 digits that Excel keeps. Its General format would show fewer in a narrow column. */
export function plain(value: number): string {
  const text = String(value)
  return text.length <= 15 ? text : String(Number(value.toPrecision(15)))
}

const isTrueDay = (day: number): boolean => day >= FIRST_TRUE_DAY && day < END_DAY - 1

/** As `2024-02-29T14:30:05.000`, rounded to `stepMs`. */
function isoOf(day: number, stepMs = 1): string {
  if (!isTrueDay(day)) return format('yyyy-mm-dd"T"hh:mm:ss.000', day)
  return new Date(Math.round(((day - EPOCH_DAY) * DAY_MS) / stepMs) * stepMs).toISOString().slice(0, -1)
}

function dateFormat(pattern: string, from1904: boolean): [Writer, (value: number) => Cell] {
  const { year, month, hours, minutes, seconds } = getFormatDateInfo(pattern)
  const fraction = /s(\.0+)/i.exec(pattern)?.[1] ?? ''
  const time = seconds ? `hh:mm:ss${fraction}` : 'hh:mm'
  const signed =
    (write: Writer): Writer =>
    (value) =>
      value < 0 ? `-${write(-value)}` : write(value)
  if (getFormatInfo(pattern).type === 'time') {
    const trueTime = (value: number): Cell =>
      value >= 0 && value < 1
        ? {
            date: isoOf(EPOCH_DAY + value)
              .slice(11)
              .replace('.000', ''),
          }
        : value
    return [signed((value) => format(time, value)), trueTime]
  }
  const hasTime = hours || minutes || seconds
  // Days and hours without a month, as in `d "days" h:mm`, are a duration.
  if (hasTime && !year && !month && !/ddd/i.test(pattern))
    return [signed((value) => format(pattern, value)), (value) => value]
  const shift = from1904 ? DAYS_FROM_1900_TO_1904 : 0
  const iso = hasTime ? `yyyy-mm-dd"T"${time}` : 'yyyy-mm-dd'
  // A Date is several times as quick as numfmt.
  const length = iso.replaceAll('"', '').length
  const write: Writer = (day) =>
    isTrueDay(day) && !fraction ? isoOf(day, 1000).slice(0, length) : format(iso, day)
  const trueDate = (day: number): Cell => ({ date: isoOf(day).replace(/(T00:00:00)?\.000$/, '') })
  return [
    (value) => write(value + shift),
    (value) => (value + shift >= 1 && value + shift < END_DAY ? trueDate(value + shift) : value),
  ]
}

function hasMarkBeyond(text: string, other: string): boolean {
  const count = (within: string, mark: string): number => within.split(mark).length
  return (text.match(SIGN_MARK) ?? []).some((mark) => count(text, mark) > count(other, mark))
}

function numberWriter(pattern: string): Writer {
  const neutral = pattern.replace(CURRENCY_WITH_LOCALE, '"$1"')
  // numfmt counts a negative duration's minutes up from the hour below it.
  const isDuration = DURATION.test(pattern)
  const write: Writer = (value) => format(neutral, isDuration ? Math.abs(value) : value).trim()
  const maySwapSigns = isDuration || /;|\[[<>=]/.test(pattern)
  const scales = /[0#?],+(?![0#?,])/.test(pattern)
  const isBracketed = (text: string): boolean => /^\([^()]*\)$/.test(text)

  /** Only its colour may tell a negative number from a positive one. */
  function signed(value: number): string {
    const text = write(value)
    if (value >= 0 || !maySwapSigns || !/[1-9]/.test(text)) return text
    return /^[-−]/.test(text) || isBracketed(text) || hasMarkBeyond(text, write(-value)) ? text : `-${text}`
  }
  function misleads(text: string, value: number): boolean {
    // `#,##0,` shows thousands, and need not say so.
    if (scales && !SCALE_MARK.test(text)) return text !== plain(value)
    if (!maySwapSigns) return false
    if (text === '-') return Math.abs(value) >= 1
    const looksNegative = /^[-−]/.test(text) || (isBracketed(text) && !write(-value).includes('('))
    return value > 0 && /[1-9]/.test(text) && looksNegative
  }
  return (value) => {
    const text = signed(value)
    // A pattern can hide a value, as `;;;` does.
    if (text === '') return plain(value)
    return value !== 0 && misleads(text, value) ? `${text} [=${plain(value)}]` : text
  }
}

/** Most columns repeat their dates and prices, and numfmt is slow beside the rest of a cell. */
function remembering<T>(work: (value: number) => T): (value: number) => T {
  const known = new Map<number, T>()
  return (value) => {
    let result = known.get(value)
    if (result !== undefined) return result
    result = work(value)
    if (known.size < MAX_REMEMBERED) known.set(value, result)
    return result
  }
}

function writersFor(pattern: string, from1904: boolean): [Writer, (value: number) => Cell] {
  if (/^general$/i.test(pattern) || !isValidFormat(pattern) || isTextFormat(pattern))
    return [plain, (value) => value]
  if (isDateFormat(pattern) && !DURATION.test(pattern)) {
    const [write, trueValue] = dateFormat(pattern, from1904)
    return [remembering(write), remembering(trueValue)]
  }
  const write = remembering(numberWriter(pattern))
  // A pattern such as `00000` is for a code, whose zeros belong to it.
  const isCode = /^00+$/.test(pattern)
  return [write, (value) => (isCode && Number.isInteger(value) ? write(value) : value)]
}

/** `pattern` is a number format, or the id of one that Excel has built in. */
export function numberFormat(pattern: string | number, from1904: boolean): NumberFormat {
  const spelled = typeof pattern === 'string' ? pattern : getFormatFromId(THAI_IDS[pattern - 71] ?? pattern)
  const [write, trueValue] = writersFor(spelled || 'General', from1904)
  const ifNumber =
    <T>(work: (value: number) => T) =>
    (stored: string): T | string => {
      const value = Number(stored)
      return stored !== '' && Number.isFinite(value) ? work(value) : stored
    }
  return { shown: ifNumber(write), value: ifNumber(trueValue) }
}

export const isDatePattern = (pattern = ''): boolean => isValidFormat(pattern) && isDateFormat(pattern)
