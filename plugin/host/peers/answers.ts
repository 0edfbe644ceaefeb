// What a peer answers: read within limits, and put into the words that our own wire has.
import { HTTP_STATUS, XmsgError } from '../../wire/errors.js'
import { mismatch } from '../../wire/validate.js'
import type { ErrorCode, HttpError, PeerSession, Wire } from '../../wire/types.js'

/** For any answer but the list of sessions. */
export const MAX_ANSWER_BYTES = 64 * 1024
/** Some 80,000 sessions: an older node lists every one that it has parked. */
export const MAX_LISTING_BYTES = 16 * 2 ** 20
/** Parsing costs memory for each JSON value, however short it is. */
const MAX_JSON_VALUES = 1_000_000
const MAX_SESSIONS = 5000
const MAX_QUOTED = 1000

/** The peer did not take the request, and has kept nothing of it. */
export class PeerRefusal extends XmsgError {}

/** Refusals with a 5xx status that still leave no doubt. After any other, the peer may have stored the item. */
const SURE_REFUSALS: readonly ErrorCode[] = ['unavailable', 'service_unavailable', 'storage_full']

/** For a 4xx answer that is not one of our errors, such as the plain text of xmsg's web framework. */
const CODE_OF_STATUS: Record<number, ErrorCode> = {
  403: 'denied',
  404: 'not_found',
  409: 'conflict',
  410: 'gone',
  413: 'payload_too_large',
  429: 'rate_limited',
}

function quoted(text: string): string {
  return text.slice(0, MAX_QUOTED).replace(/\p{Cc}+/gu, ' ')
}

export function unexpected(who: string, fault: string): XmsgError {
  return new XmsgError('peer_unreachable', `${who} gave an unexpected answer: ${quoted(fault)}`)
}

/** The whole body, or undefined as soon as it passes `maxBytes`. */
export async function readUpTo(body: AsyncIterable<Buffer>, maxBytes: number): Promise<Buffer | undefined> {
  const chunks: Buffer[] = []
  let size = 0
  for await (const chunk of body) {
    size += chunk.length
    if (size > maxBytes) return undefined
    chunks.push(chunk)
  }
  return Buffer.concat(chunks)
}

/** Undefined for what is not JSON, or holds too many values. */
export function parseAnswer(bytes: Buffer): unknown {
  let values = 0
  for (const mark of Buffer.from(',[{')) {
    for (let at = bytes.indexOf(mark); at >= 0; at = bytes.indexOf(mark, at + 1)) {
      if (++values > MAX_JSON_VALUES) return undefined
    }
  }
  try {
    return JSON.parse(bytes.toString())
  } catch {
    return undefined
  }
}

/** The error that an answer with a status of 300 or more stands for. */
export function errorOf(who: string, status: number, body: Buffer = Buffer.alloc(0)): XmsgError {
  const { error, detail } = Object(parseAnswer(body)) as Partial<Record<keyof HttpError, unknown>>
  if (typeof error === 'string' && Object.hasOwn(HTTP_STATUS, error) && typeof detail === 'string') {
    const code = error as ErrorCode
    const sure = HTTP_STATUS[code] < 500 || SURE_REFUSALS.includes(code)
    return sure
      ? new PeerRefusal(code, `${who} refused: ${quoted(detail)}`)
      : new XmsgError(code, `${who} failed: ${quoted(detail)}`)
  }
  const said = `HTTP ${status} ${quoted(body.toString())}`.trim()
  if (status < 400 || status >= 500) return unexpected(who, said)
  return new PeerRefusal(CODE_OF_STATUS[status] ?? 'bad_request', `${who} refused: ${said}`)
}

export function checkAnswer<Name extends keyof Wire>(who: string, name: Name, answer: unknown): Wire[Name] {
  const fault = mismatch(name, answer)
  if (fault) throw unexpected(who, fault)
  return answer as Wire[Name]
}

/** Newer xmsg answers with values that our schemas lack. Each becomes the nearest value that they have. */
const NEAREST = {
  subagent: 'instance',
  registered: 'live',
  seen: 'live',
  delivery_unknown: 'pending',
  relayed: 'pushed',
} as const

type Nearest<Word> = Word extends keyof typeof NEAREST ? (typeof NEAREST)[Word] : Word

export function nearest<Word extends string | null>(word: Word): Nearest<Word> {
  return ((NEAREST as Record<string, string>)[String(word)] ?? word) as Nearest<Word>
}

/** The live sessions, then those that were seen most lately. The first entry that is malformed ends the reading. */
export function sessionsOf(who: string, answer: unknown): PeerSession[] {
  if (!Array.isArray(answer)) throw unexpected(who, 'its sessions are not a list')
  const sessions = answer.map((entry): PeerSession => {
    const { id, kind, status, user, label, harness, registered_at, last_seen } = checkAnswer(
      who,
      'ListedPeerSession',
      entry,
    )
    return {
      id,
      kind: nearest(kind),
      status: nearest(status),
      user: user.slice(0, 256),
      label: label?.slice(0, 256),
      harness: harness?.slice(0, 256),
      registered_at,
      last_seen,
    }
  })
  const lateness = ({ status, last_seen = 0 }: PeerSession): number =>
    status === 'live' ? Number.MAX_SAFE_INTEGER : last_seen
  return sessions.sort((a, b) => lateness(b) - lateness(a)).slice(0, MAX_SESSIONS)
}
