import type { IncomingMessage, RequestListener, ServerResponse } from 'node:http'
import { type Duplex, Readable } from 'node:stream'
import { finished, pipeline } from 'node:stream/promises'
import createRouter, { type HTTPMethod } from 'find-my-way'
import type { Method, RouteResponse } from '../../contract.js'
import { XmsgError } from '../../wire/errors.js'
import type { Core } from '../core.js'
import { childSignal, type JsonObject, parseObject, refusal } from '../requests.js'

/** How long the unread rest of a request is taken in, so that a client that writes first gets to read its answer. */
const DRAIN_MS = 10_000

/** A request, with whoever its listener found the caller to be. */
export class HttpCall<Caller> {
  constructor(
    private readonly core: Core,
    readonly request: IncomingMessage,
    private readonly response: ServerResponse,
    readonly caller: Caller,
    readonly params: Record<string, string>,
    readonly query: object,
  ) {}

  /** Leaving it early does not close the connection. */
  async *body(): AsyncGenerator<Buffer> {
    try {
      yield* this.request.iterator({ destroyOnReturn: false }) as AsyncIterable<Buffer>
    } catch (cause) {
      throw new XmsgError('bad_request', 'the request was cut off before its body ended', { cause })
    }
  }

  async json(maxBytes: number): Promise<JsonObject> {
    const chunks: Buffer[] = []
    let size = 0
    for await (const chunk of this.body()) {
      size += chunk.length
      if (size > maxBytes) {
        throw new XmsgError(
          'payload_too_large',
          `the JSON body is longer than --max-body allows (${maxBytes} bytes)`,
        )
      }
      chunks.push(chunk)
    }
    return parseObject(Buffer.concat(chunks), 'the body')
  }

  /** For a long poll, whose silence is no stall. The signal aborts when nobody is left to answer. */
  waiting(): AbortSignal {
    const { signal, abort } = childSignal(this.core.stopping)
    this.response.once('close', abort).setTimeout(0)
    this.response.once('finish', () =>
      this.request.socket.setTimeout(this.core.settings.stallTimeoutSeconds * 1000),
    )
    return signal
  }
}

export interface Endpoint<Caller> {
  method: Method
  path: string
  handle(call: HttpCall<Caller>): RouteResponse | Promise<RouteResponse>
}

async function respond(
  request: IncomingMessage,
  response: ServerResponse,
  answer: RouteResponse,
): Promise<void> {
  const { status = 200, headers = {}, json } = answer
  const body = json ? Buffer.from(JSON.stringify(json)) : answer.body
  if (body instanceof Readable) {
    try {
      response.writeHead(status, headers)
      await pipeline(body, response)
    } finally {
      body.destroy()
    }
    return
  }
  response.writeHead(status, {
    ...(json && { 'content-type': 'application/json' }),
    ...(body && { 'content-length': body.length }),
    ...headers,
  })
  if (request.complete) return void response.end(body)
  // Ending now could close the connection under a client that is still writing.
  if (body) response.write(body)
  const cutOff = setTimeout(() => request.socket.destroy(), DRAIN_MS)
  await finished(request.resume()).finally(() => clearTimeout(cutOff))
  response.end()
}

/** Node would answer a request that it can't parse with a bare 400. curl sends one for an unencoded file name. */
export function refuseUnparsable(error: NodeJS.ErrnoException, socket: Duplex): void {
  if (socket.writable && error.code?.startsWith('HPE_') && error.code !== 'HPE_INVALID_EOF_STATE') {
    const advice = error.code === 'HPE_INVALID_URL' ? '; percent-encode what is not ASCII' : ''
    const body = JSON.stringify(
      new XmsgError('bad_request', `the request is not valid HTTP (${error.message})${advice}`),
    )
    const headers = `content-type: application/json\r\ncontent-length: ${Buffer.byteLength(body)}\r\nconnection: close`
    socket.write(`HTTP/1.1 400 Bad Request\r\n${headers}\r\n\r\n${body}`)
  }
  socket.destroy()
}

/** Serves endpoints to the callers that `identify` lets in; it refuses the others by throwing. */
export function httpHandler<Caller>(
  core: Core,
  endpoints: readonly Endpoint<Caller>[],
  identify: (request: IncomingMessage) => Caller,
): RequestListener {
  const router = createRouter({ maxParamLength: 1024 })
  for (const endpoint of endpoints) {
    router.on(
      endpoint.method === 'GET' ? ['GET', 'HEAD'] : endpoint.method,
      endpoint.path,
      () => undefined,
      endpoint,
    )
  }

  async function answer(request: IncomingMessage, response: ServerResponse): Promise<RouteResponse> {
    try {
      const caller = identify(request)
      const match = router.find(request.method as HTTPMethod, request.url ?? '/')
      if (!match) throw new XmsgError('not_found', `no route answers ${request.method} on this path`)
      const params = match.params as Record<string, string>
      const call = new HttpCall(core, request, response, caller, params, match.searchParams)
      return await (match.store as Endpoint<Caller>).handle(call)
    } catch (thrown) {
      const error = refusal(thrown, core.log)
      return { status: error.httpStatus, json: error }
    }
  }

  return (request, response) => {
    answer(request, response)
      .then((result) => respond(request, response, result))
      .catch((error: unknown) => {
        if (error instanceof XmsgError) refusal(error, core.log)
        response.destroy()
      })
  }
}
