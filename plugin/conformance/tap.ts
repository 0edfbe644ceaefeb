import { isUtf8 } from 'node:buffer'
import type { Failure } from './story.js'

const MAX_SHOWN = 1000

function shorten(text: string): string {
  return text.length > MAX_SHOWN
    ? `${text.slice(0, MAX_SHOWN / 2)}… ${text.length - MAX_SHOWN} more …${text.slice(-MAX_SHOWN / 2)}`
    : text
}

function readable(value: unknown): unknown {
  if (typeof value === 'string') return shorten(value)
  if (Buffer.isBuffer(value)) {
    return isUtf8(value)
      ? shorten(value.toString())
      : `${value.length} bytes, from hex ${value.toString('hex', 0, 32)}`
  }
  if (Array.isArray(value)) return value.map(readable)
  if (typeof value !== 'object' || value === null) return value
  return Object.fromEntries(Object.entries(value).map(([key, entry]) => [key, readable(entry)]))
}

/** A YAML block. JSON is YAML, and keeps whatever a daemon answered on its one line. */
function diagnostics({ facts }: Failure): string[] {
  const known = Object.entries(facts).filter(([, value]) => value !== undefined)
  return ['  ---', ...known.map(([key, value]) => `  ${key}: ${JSON.stringify(readable(value))}`), '  ...']
}

export function testPoint(number: number, title: string, failure: Failure | undefined): string {
  return failure
    ? [`not ok ${number} - ${title}`, ...diagnostics(failure)].join('\n')
    : `ok ${number} - ${title}`
}

export function bailOut(reason: string, failure?: Failure): string {
  const comments = failure
    ? diagnostics(failure)
        .slice(1, -1)
        .map((line) => `# ${line.trim()}`)
    : []
  return [...comments, `Bail out! ${reason}`].join('\n')
}
