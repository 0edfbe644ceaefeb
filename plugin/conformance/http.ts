// One HTTP request on a connection of its own, and the checks that hold for every response.
import { once } from 'node:events'
import { request, type IncomingHttpHeaders, type IncomingMessage } from 'node:http'
import type { Socket } from 'node:net'
import { buffer } from 'node:stream/consumers'
import { checkSchema, parseJson, type LastExchange } from './answers.js'
import type { Fields } from './values.js'

export interface HttpCall {
  method?: string
  path: string
  query?: Fields
  headers?: Record<string, string>
  body?: Buffer | string
  json?: unknown
  /** Sends the body without a Content-Length. */
  chunked?: boolean
}

export interface HttpAnswer extends Fields {
  status: number
  headers: IncomingHttpHeaders
  bytes: Buffer
  json?: unknown
}

/** Kept apart from the daemon's own table, which it checks. */
const ERRORS_BY_STATUS: Record<number, string[]> = {
  400: ['bad_request', 'bad_sender'],
  401: ['denied'],
  403: ['denied'],
  404: ['not_found'],
  409: ['ambiguous', 'conflict', 'live_elsewhere', 'process_already_registered'],
  410: ['gone'],
  413: ['payload_too_large'],
  429: ['rate_limited'],
  500: ['internal', 'insecure_socket_dir'],
  502: ['integrity'],
  503: ['unavailable', 'service_unavailable', 'peer_unreachable'],
  507: ['storage_full'],
}

const JSON_ROUTES: [route: RegExp, status: number, schema: string][] = [
  [/^POST \/v1\/attachments$/, 200, 'Ref'],
  [/^POST \/v1\/messages$/, 202, 'SendResult'],
  [/^GET \/v1\/messages\/[^/]+$/, 200, 'MessageStatus'],
  [/^POST \/v1\/messages\/[^/]+\/replies$/, 200, 'ReplyRecord'],
  [/^GET \/v1\/messages\/[^/]+\/replies$/, 200, 'ReplyRecords'],
  [/^GET \/v1\/attachments\/limits$/, 200, 'AttachmentLimits'],
  [/^GET \/v1(\/messages\/[^/]+)?\/attachments$/, 200, 'AttachmentList'],
  [/^DELETE \/v1\/messages\/[^/]+\/attachments(\/[^/]+)?$/, 200, 'Revocation'],
  [/^GET \/v1\/messages\/[^/]+\/status$/, 200, 'DeliveryStatus'],
  [/^GET \/v1\/(messages\/[^/]+\/)?attachments\/[^/]+\/progress$/, 200, 'AttachmentProgress'],
  [/^GET \/v1\/recipients$/, 200, 'RecipientList'],
  [/^GET \/v1\/watch$/, 200, 'WatchResult'],
  [/^GET \/v1\/check-send$/, 200, 'SendCheck'],
  [/^GET \/fed\/v2\/attachments\/limits$/, 200, 'PeerLimits'],
  [/^GET \/fed\/v2\/sessions$/, 200, 'PeerSessions'],
  [/^GET \/v1\/info$/, 200, 'DaemonInfo'],
  [/^GET \/v1\/self$/, 200, 'SelfAnswer'],
  [/^GET \/v1\/inbox$/, 200, 'SessionDelivery'],
  [/^POST \/v1\/inbox\/[^/]+\/ack$/, 200, 'Ok'],
]

function check(
  { method = 'GET', path, query }: HttpCall,
  answer: HttpAnswer,
  exchange: LastExchange,
): HttpAnswer {
  const { status, headers, bytes } = answer
  const asksForJson = query?.format === 'json'
  const [, success, schema] = asksForJson
    ? [path, 200, 'Range']
    : (JSON_ROUTES.find(([route]) => route.test(`${method} ${path}`)) ?? [])
  const refused = status >= 400 && status !== 416 && method !== 'HEAD'
  const isEmptyInbox = status === 204 && path === '/v1/inbox'
  if (!refused && (!schema || isEmptyInbox)) return answer
  const json = parseJson(bytes.toString())
  exchange.actual = { status, headers, json }
  if (refused) {
    const fault = checkSchema('HttpError', json)
    if (!ERRORS_BY_STATUS[status]?.includes(fault.error as string))
      throw new Error(`${status} is the wrong status for this error`)
    return { ...answer, ...fault }
  }
  if (status !== success) throw new Error(`the status is ${status}, and should be ${success}`)
  return { ...answer, json: checkSchema(schema!, json) }
}

export async function callHttp(
  socket: Socket,
  transport: string,
  call: HttpCall,
  exchange: LastExchange,
): Promise<HttpAnswer> {
  const { method = 'GET', json, body = JSON.stringify(json) } = call
  const query = Object.entries(call.query ?? {})
    .filter(([, value]) => value !== undefined)
    .map(([key, value]) => `${key}=${encodeURIComponent(String(value))}`)
  const path = query.length > 0 ? `${call.path}?${query.join('&')}` : call.path
  const headers = {
    host: 'localhost',
    connection: 'keep-alive',
    ...(json !== undefined && { 'content-type': 'application/json' }),
    ...(call.chunked && { 'transfer-encoding': 'chunked' }),
    ...call.headers,
  }
  const shown = { line: `${method} ${path}`, headers, body: json ?? body }
  Object.assign(exchange, { transport, request: shown, actual: undefined })

  const outgoing = request({ method, path, headers, createConnection: () => socket })
  const broken = new Promise<never>((_, reject) => socket.on('error', reject))
  // Many clients read nothing until they have written everything, so the daemon must take the whole body.
  const written = once(outgoing.end(body), 'finish')
  const read = once(outgoing, 'response').then(async ([response]: IncomingMessage[]) => {
    const { statusCode = 0, headers } = response!
    exchange.actual = { status: statusCode, headers }
    return { status: statusCode, headers, bytes: await buffer(response!) }
  })
  outgoing.on('error', () => {})
  const [answer] = await Promise.race([Promise.all([read, written]), broken]).finally(() => socket.destroy())
  exchange.actual = answer
  return check(call, answer, exchange)
}
