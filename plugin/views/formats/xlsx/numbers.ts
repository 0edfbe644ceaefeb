// A cell's number as Excel shows it, but with dates and times in ISO form.
import {
  format,
  getFormatDateInfo,
  getFormatFromId,
  getFormatInfo,
  isDateFormat,
  isTextFormat,
  isValidFormat,
} from 'numfmt'

/** Takes the number as the sheet stores it. */
export type NumberWriter = (stored: string) => string

/** The days between the two dates from which workbooks count. */
const DAYS_FROM_1900_TO_1904 = 1462
/** Hours, minutes or seconds in brackets count a duration, and do not wrap round. */
const DURATION = /\[(h+|m+|s+)\]/i
/** As in `[$€-407]`. numfmt would take that country's decimal comma for this one cell, which Excel does not. */
const CURRENCY_WITH_LOCALE = /\[\$([^\]"-]*)-[^\]]*\]/g

/** All 15 digits that Excel keeps. Its General format would show fewer in a narrow column. */
const plain = (value: number): string => String(Number(value.toPrecision(15)))

function dateWriter(pattern: string, from1904: boolean): (value: number) => string {
  const { hours, minutes, seconds } = getFormatDateInfo(pattern)
  const fraction = /s(\.0+)/i.exec(pattern)?.[1] ?? ''
  const time = seconds ? `hh:mm:ss${fraction}` : 'hh:mm'
  if (getFormatInfo(pattern).type === 'time') return (value) => format(time, value)
  const iso = hours || minutes || seconds ? `yyyy-mm-dd"T"${time}` : 'yyyy-mm-dd'
  return (value) => format(iso, from1904 ? value + DAYS_FROM_1900_TO_1904 : value)
}

function writerFor(pattern: string, from1904: boolean): (value: number) => string {
  if (/^general$/i.test(pattern) || !isValidFormat(pattern) || isTextFormat(pattern)) return plain
  if (isDateFormat(pattern) && !DURATION.test(pattern)) return dateWriter(pattern, from1904)
  const neutral = pattern.replace(CURRENCY_WITH_LOCALE, '"$1"')
  // A pattern can hide a value, as `;;;` does.
  return (value) => format(neutral, value).trim() || plain(value)
}

/** `pattern` is a number format, or the id of one that Excel has built in. */
export function numberWriter(pattern: string | number, from1904: boolean): NumberWriter {
  const write = writerFor(
    typeof pattern === 'string' ? pattern : getFormatFromId(pattern) || 'General',
    from1904,
  )
  return (stored) => (Number.isFinite(Number(stored)) ? write(Number(stored)) : stored)
}
