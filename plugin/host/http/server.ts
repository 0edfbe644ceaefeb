import type { IncomingMessage, RequestListener, ServerResponse } from 'node:http'
import type { Socket } from 'node:net'
import type { Duplex } from 'node:stream'
import createRouter, { type HTTPMethod } from 'find-my-way'
import type { Method, RouteResponse } from '../../contract.js'
import { messageOf } from '../../utilities/thrown.js'
import { XmsgError } from '../../wire/errors.js'
import { refusal } from '../activity-log.js'
import type { Core } from '../core.js'
import type { Holding } from '../load/buffer-budget.js'
import { RequestQueue } from './request-queue.js'
import { HttpResponder } from './responder.js'

/** A request that has found its route, with whoever its listener found the caller to be. */
export type HttpCall<Caller> = HttpResponder & {
  caller: Caller
  params: Record<string, string>
  query: object
}

export interface Endpoint<Caller> {
  method: Method
  path: string
  handle(call: HttpCall<Caller>): RouteResponse | Promise<RouteResponse>
}

/** A whole response that refuses, for a connection that Node's HTTP server can't or won't serve. */
export function rawRefusal(error: XmsgError): string {
  const body = JSON.stringify(error)
  const headers = `content-type: application/json\r\ncontent-length: ${Buffer.byteLength(body)}\r\nconnection: close`
  return `HTTP/1.1 ${error.httpStatus} Refused\r\n${headers}\r\n\r\n${body}`
}

/** Node would answer a request that it can't parse with a bare 400. curl sends one for an unencoded file name. */
export function refuseUnparsable(core: Core, error: NodeJS.ErrnoException, socket: Duplex): void {
  if (socket.writable && error.code?.startsWith('HPE_') && error.code !== 'HPE_INVALID_EOF_STATE') {
    const advice = error.code === 'HPE_INVALID_URL' ? '; percent-encode what is not ASCII' : ''
    const refused = new XmsgError('bad_request', `the request is not valid HTTP (${error.message})${advice}`)
    socket.write(rawRefusal(refusal(refused, core)))
  }
  socket.destroy()
}

function routerOf<Caller>(endpoints: readonly Endpoint<Caller>[]): ReturnType<typeof createRouter> {
  const router = createRouter({ maxParamLength: 1024 })
  for (const endpoint of endpoints) {
    const { method, path } = endpoint
    try {
      router.on(method === 'GET' ? ['GET', 'HEAD'] : method, path, () => undefined, endpoint)
    } catch (cause) {
      throw new XmsgError('bad_request', `cannot mount ${method} ${path}: ${messageOf(cause)}`, { cause })
    }
  }
  return router
}

/** Serves endpoints to the callers that `identify` lets in; it refuses the others by throwing. */
export function httpHandler<Caller>(
  core: Core,
  endpoints: readonly Endpoint<Caller>[],
  identify: (request: IncomingMessage, response: ServerResponse) => Caller,
): RequestListener {
  const router = routerOf(endpoints)
  const queues = new WeakMap<Socket, RequestQueue>()

  async function serve(request: IncomingMessage, response: ServerResponse, holding: Holding): Promise<void> {
    const responder = new HttpResponder(core, request, response, holding)
    let route: string | undefined
    try {
      const match = router.find(request.method as HTTPMethod, request.url ?? '/')
      const endpoint = match?.store as Endpoint<Caller> | undefined
      route = endpoint && `${endpoint.method} ${endpoint.path}`
      const caller = identify(request, response)
      if (!match || !endpoint)
        throw new XmsgError('not_found', `no route answers ${request.method} on this path`)
      const params = match.params as Record<string, string>
      const call = Object.assign(responder, { caller, params, query: match.searchParams })
      await responder.respond(await endpoint.handle(call))
    } catch (thrown) {
      await responder.refuse(thrown, route)
    }
  }

  return (request, response) => {
    const queue = queues.get(request.socket) ?? new RequestQueue(core, request.socket)
    queues.set(request.socket, queue)
    queue.add(
      request,
      response,
      () => void serve(request, response, queue.holding).catch(() => response.destroy()),
    )
  }
}
