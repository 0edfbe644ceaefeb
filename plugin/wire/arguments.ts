// Checks of what a library's callers pass. Many are plain JavaScript, or relay what a model wrote.
import { XmsgError } from './errors.js'

export function quoted(value: unknown): string {
  return typeof value === 'string' ? JSON.stringify(value.slice(0, 200)) : String(value)
}

export function checkText(field: string, value: unknown): string {
  if (typeof value !== 'string') throw new XmsgError('bad_request', `${field} must be a string`)
  return value
}

export function checkCount(field: string, value: unknown, min = 0): number {
  if (!Number.isSafeInteger(value) || (value as number) < min) {
    throw new XmsgError(
      'bad_request',
      `${field} must be a whole number, ${min} or more, not ${quoted(value)}`,
    )
  }
  return value as number
}
