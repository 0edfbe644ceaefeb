import { Readable } from 'node:stream'
import { encodeExtended, format } from 'content-disposition'
import parseRange from 'range-parser'
import type { RouteRequest, RouteResponse } from '../../contract.js'
import { XmsgError } from '../../wire/errors.js'
import type { ReadQuery } from '../../wire/types.js'
import type { HeldFile } from './access.js'
import type { Context } from '../context.js'
import { readPage, readRange } from './pages.js'
import type { StoredFile } from '../store/stored-file.js'

/** The bytes from `start` up to `end`. */
interface Span {
  start: number
  end: number
}

function contentRange({ start, end }: Span, size: number): string {
  return end > start ? `bytes ${start}-${end - 1}/${size}` : `bytes */${size}`
}

/** The sender chose the name, the type and the bytes, so a browser must never treat them as a page. */
function headersOf(
  { name, media_type, sha256, size }: StoredFile,
  span: Span,
): Record<string, string | number> {
  const parameters = { filename: name.replace(/[^ -~]|%/gu, '_'), 'filename*': encodeExtended(name) }
  return {
    'content-type': media_type,
    'content-length': span.end - span.start,
    'content-range': contentRange(span, size),
    'content-disposition': format({ type: 'attachment', parameters }),
    'content-security-policy': 'sandbox',
    'x-content-type-options': 'nosniff',
    'x-xmsg-sha256': sha256,
  }
}

/** Undefined for a Range that is to be ignored: malformed, in another unit, or of several parts. */
function requestedSpan(header: string, size: number): Span | 'unsatisfiable' | undefined {
  if (!/^bytes=/i.test(header)) return undefined
  // The parser refuses a suffix that is longer than the file, which HTTP says is the whole file.
  const ranges = parseRange(
    size,
    header.replace(/(?<=[=,\s]-)\d+/g, (last) => String(Math.min(Number(last), size))),
    { combine: true },
  )
  if (ranges === -1) return 'unsatisfiable'
  if (ranges === -2 || ranges.length > 1) return undefined
  return { start: ranges[0]!.start, end: ranges[0]!.end + 1 }
}

function stream({ store }: Context, file: StoredFile, { start, end }: Span): Readable {
  const pieces = store.blobs.pieces(file.blob, start, end)
  // Read before the headers go, so that damage at the start is answered as `integrity`.
  let first: IteratorResult<Buffer, void> | undefined = pieces.next()
  const unpin = store.blobs.pin(file.blob)
  return new Readable({
    read() {
      // A fast reader would otherwise keep the event loop to itself.
      setImmediate(() => {
        try {
          if (!this.destroyed) this.push((first ?? pieces.next()).value ?? null)
          first = undefined
        } catch (error) {
          this.destroy(error as Error)
        }
      })
    },
    destroy(error, done) {
      unpin()
      done(error)
    },
  })
}

/** The answer to a request for a file: a page, the whole file, a Range of it, or only headers. */
function answerWith(
  context: Context,
  file: StoredFile,
  query: ReadQuery,
  { method, headers }: Pick<RouteRequest, 'method' | 'headers'>,
): RouteResponse {
  if (query.format === 'json') return { json: { status: 'ok', ...readRange(context, file, query) } }
  if (query.offset !== undefined || query.length !== undefined) {
    const body = readPage(context, file, query)
    const start = query.offset ?? 0
    return { headers: headersOf(file, { start, end: start + body.length }), body }
  }

  const etag = `"${file.sha256}"`
  const known = headers['if-none-match']
  if (known === '*' || known?.includes(etag)) return { status: 304, headers: { etag } }

  // HTTP defines Range for GET alone (RFC 9110, 14.2).
  const rangeApplies =
    method === 'GET' &&
    typeof headers.range === 'string' &&
    file.size > 0 &&
    (headers['if-range'] ?? etag) === etag
  const part = rangeApplies ? requestedSpan(headers.range as string, file.size) : undefined
  if (part === 'unsatisfiable') {
    const json = new XmsgError('bad_request', `the Range lies outside the file's ${file.size} bytes`)
    return { status: 416, headers: { 'content-range': `bytes */${file.size}` }, json }
  }
  const span = part ?? { start: 0, end: file.size }
  return {
    status: part ? 206 : 200,
    headers: { ...headersOf(file, span), etag, 'accept-ranges': 'bytes' },
    body: method === 'HEAD' ? undefined : stream(context, file, span),
  }
}

/** Serves a file that the caller may read. A revoke cuts the download if `isAllowed` is false by then. */
export function download(
  context: Context,
  file: HeldFile,
  query: ReadQuery,
  request: Pick<RouteRequest, 'method' | 'headers' | 'caller'>,
  isAllowed: () => boolean,
): RouteResponse {
  const response = answerWith(context, file, query, request)
  const { body } = response
  if (body instanceof Readable) context.downloads.add(body, isAllowed)
  const givesBytes = request.method === 'GET' && (body !== undefined || query.format === 'json')
  if (givesBytes && file.state === 'stored') context.readTimes.noteRead(file, request.caller)
  return response
}
