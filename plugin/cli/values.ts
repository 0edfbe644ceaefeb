// Parsers for the values of flags. What they throw ends the command with exit 2.
import { createRequire } from 'node:module'
import { InvalidArgumentError, Option } from 'commander'
import type Ms from 'ms'
import type XBytes from 'xbytes'

// Most runs of a command need neither library, and loading them would add a tenth to its time.
const require = createRequire(import.meta.url)
const ms = (text: string): number => (require('ms') as typeof Ms)(text as Ms.StringValue)
const xbytes = (): typeof XBytes => require('xbytes') as typeof XBytes

type Parser = (text: string) => number

function bounded(parse: Parser, expected: string, min: number, max: number): Parser {
  return (text) => {
    const value = /^\d+$/.test(text) ? Number(text) : parse(text)
    if (!Number.isFinite(value)) throw new InvalidArgumentError(`Give ${expected}.`)
    if (value < min) throw new InvalidArgumentError(`The least allowed is ${min}.`)
    if (value > max) throw new InvalidArgumentError(`The most allowed is ${max}.`)
    return value
  }
}

export function count(min = 0, max = Number.MAX_SAFE_INTEGER): Parser {
  return bounded(() => NaN, 'a whole number', min, max)
}

export function byteSize(min = 1, max = Number.MAX_SAFE_INTEGER): Parser {
  const parse: Parser = (text) =>
    /^\d+(\.\d+)? ?([KMGT]i?)?B$/i.test(text) ? Math.floor(xbytes().parseSize(text, { bits: false })) : NaN
  return bounded(parse, 'a number of bytes, or a size such as 8MiB', min, max)
}

export function seconds(min = 0, max = 100 * 365 * 86_400): Parser {
  const parse: Parser = (text) => (/^\d*\.\d+$/.test(text) ? Number(text) : ms(text || '?') / 1000)
  return bounded(parse, 'a number of seconds, or a time such as 7d', min, max)
}

/** A moment in epoch seconds: so long ago, `today`, or a date and perhaps a time. Without a zone it is local. */
export function moment(text: string): number {
  const [, year, month, day, time = 'T00:00'] = /^(\d{4})-(\d\d)-(\d\d)([T ].+)?$/.exec(text) ?? []
  // A bare number this large is no age in seconds, but a moment as `created_at` gives it.
  if (/^\d{10}$/.test(text)) return Number(text)
  let milliseconds = /^\d/.test(text) && !year ? Date.now() - 1000 * seconds()(text) : NaN
  if (text === 'today') milliseconds = new Date().setHours(0, 0, 0, 0)
  // Date would take 31 April for 1 May.
  if (year && new Date(`${year}-${month}-${day}`).getUTCDate() === Number(day))
    milliseconds = Date.parse(`${year}-${month}-${day}T${time.slice(1)}`)
  if (Number.isNaN(milliseconds))
    throw new InvalidArgumentError('Give a time such as 2h, today, 2026-01-31 or 2026-01-31T09:30Z.')
  return Math.floor(milliseconds / 1000)
}

/** For a flag that may be repeated. */
export function repeated(value: string, earlier: string[] = []): string[] {
  return [...earlier, value]
}

export function secretsOption(): Option {
  return new Option(
    '--secrets <rule>',
    'what to do with a file that looks like a secret (default: $XMSG_SECRETS, else warn)',
  ).choices(['warn', 'refuse'])
}

export function formatSize(bytes: number): string {
  return bytes < 1024 ? `${bytes} B` : xbytes()(bytes, { iec: true, fixed: 1 })
}
