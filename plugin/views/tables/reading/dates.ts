// Dates and times as people write them.

export interface WrittenDate {
  type: 'DATE' | 'TIMESTAMP' | 'TIMESTAMPTZ' | 'TIME'
  /** In ISO form, if the day comes before the month, and if it comes after. One of them may be impossible. */
  dayFirst?: string
  monthFirst?: string
}

const MONTHS = 'january february march april may june july august september october november december'.split(
  ' ',
)
const TIME_OF_DAY = /^(?:[01]\d|2[0-3]):[0-5]\d:[0-5]\d(?:\.\d{1,6})?$/
/** A TIMESTAMP holds six digits of a second's fraction. */
const TIME = String.raw`(?:(?:T|,? )(\d\d?):([0-5]\d)(:[0-5]\d(?:\.\d{1,6}0*)?)?(?: ?([AP])M)? ?(Z|UTC|[+-](?:0\d|1[0-4])(?::?[0-5]\d)?)?)?`
const DATE = new RegExp(
  String.raw`^(\d{4}|\d\d?|[a-z]{3,9})([-/.]|\.? )(\d\d?|[a-z]{3,9})(?:\2|[.,]? )(\d{4}|\d\d?)${TIME}$`,
  'i',
)

function monthOf(text: string): number {
  return Number(text) || MONTHS.findIndex((name) => name.startsWith(text.toLowerCase())) + 1
}

function isoDay(year: string, monthText: string, dayText: string): string | undefined {
  const [month, day] = [monthOf(monthText), Number(dayText)]
  if (!/^[1-9]\d{3}$/.test(year) || !(month >= 1 && month <= 12 && day >= 1)) return undefined
  if (day > 28 && day > new Date(Date.UTC(Number(year), month, 0)).getUTCDate()) return undefined
  return `${year}-${month < 10 ? '0' : ''}${month}-${day < 10 ? '0' : ''}${day}`
}

export function parseDate(text: string): WrittenDate | undefined {
  const parts = DATE.exec(text)
  if (!parts) return TIME_OF_DAY.test(text) ? { type: 'TIME', dayFirst: text, monthFirst: text } : undefined
  const [, first = '', , second = '', third = '', hours, minutes, seconds = ':00', half, zone] = parts
  const hour = half ? (Number(hours) % 12) + (half.toUpperCase() === 'P' ? 12 : 0) : Number(hours)
  if (hour > 23) return undefined
  const time = hours ? ` ${hour}:${minutes}${seconds}${zone?.replace(/z|utc/i, '+00') ?? ''}` : ''
  const yearFirst = isoDay(first, second, third)
  const dayFirst = yearFirst ?? isoDay(third, second, first)
  const monthFirst = yearFirst ?? isoDay(third, first, second)
  if (!dayFirst && !monthFirst) return undefined
  // A month's name leaves no doubt, so it stands for both orders.
  const named = /[a-z]/i.test(first + second) ? (dayFirst ?? monthFirst) : undefined
  const withTime = (day?: string): string | undefined => day && day + time
  return {
    type: zone ? 'TIMESTAMPTZ' : hours ? 'TIMESTAMP' : 'DATE',
    dayFirst: withTime(named ?? dayFirst),
    monthFirst: withTime(named ?? monthFirst),
  }
}
