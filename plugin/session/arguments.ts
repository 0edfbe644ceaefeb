// Checks of the ids and limits that a session is given.
import { checkCount, quoted } from '../argument-checks.js'
import { XmsgError } from '../wire/errors.js'
import type { SessionLimits } from './types.js'

const MIB = 1024 * 1024

const DEFAULT_LIMITS: SessionLimits = {
  maxFileBytes: 100 * MIB,
  maxFiles: 200,
  maxPerMessage: 16,
  maxUploadBytes: 2048 * MIB,
  maxChunkBytes: 8 * MIB,
  maxOpenUploads: 8,
  uploadTtlSeconds: 3600,
  maxResultBytes: 32_000,
  maxResultLines: 1900,
  // 5,000,000 bytes once it is base64, which model APIs take.
  maxImageBytes: 3_750_000,
  maxMessageTexts: 500,
  maxMessageTextBytes: 64 * MIB,
}

const OF_RESULTS = ['maxResultBytes', 'maxResultLines', 'maxImageBytes']

export const SESSION_ID = /^[\w-]{1,128}$/
export const SHA256 = /^[0-9a-f]{64}$/

export function checkSessionId(value: unknown): string {
  if (typeof value === 'string' && SESSION_ID.test(value)) return value
  throw new XmsgError(
    'bad_request',
    `the session id ${quoted(value)} is not 1 to 128 of the characters A-Z, a-z, 0-9, _ and -`,
  )
}

function parseDigits(value: unknown, fewest: number): string {
  const digits = typeof value === 'string' ? value.replace(/^attachment:/, '') : ''
  if (digits.length >= fewest && /^[0-9a-f]{1,64}$/.test(digits)) return digits
  const wanted = fewest === 64 ? 'all 64' : `${fewest} to 64 of its first`
  throw new XmsgError(
    'bad_request',
    `${quoted(value)} is not a file's id: give ${wanted} lower-case hex digits, with or without attachment:, as a listing has them`,
  )
}

/** The hash that an id names. */
export const parseId = (value: unknown): string => parseDigits(value, 64)

/** An id, or enough of its first digits to stand for it. */
export const parseIdPrefix = (value: unknown): string => parseDigits(value, 12)

/** What the file that holds a long message is called. */
export function longTextName(messageId: string): string {
  return `message-${messageId}.txt`
}

export function parseLimits(given: Partial<SessionLimits> = {}): SessionLimits {
  const limits = { ...DEFAULT_LIMITS }
  for (const [name, value] of Object.entries(given)) {
    if (!Object.hasOwn(limits, name)) {
      throw new XmsgError('bad_request', `limits has no ${name}; it takes ${Object.keys(limits).join(', ')}`)
    }
    if (value === undefined) continue
    if (OF_RESULTS.includes(name)) checkCount(`limits.${name}`, value, 1)
    if (typeof value !== 'number' || !(value >= 0)) {
      throw new XmsgError('bad_request', `limits.${name} must be a number, 0 or more, not ${quoted(value)}`)
    }
    limits[name as keyof SessionLimits] = value
  }
  return limits
}

export function checkSize(
  size: number,
  limits: SessionLimits,
  limit: 'maxFileBytes' | 'maxUploadBytes',
  what = 'the file',
): void {
  if (size <= limits[limit]) return
  const advice = limit === 'maxFileBytes' ? 'put it in memory instead' : 'split it'
  throw new XmsgError(
    'payload_too_large',
    `${what} is larger than ${limits[limit]} bytes (${limit}); ${advice}`,
  )
}
