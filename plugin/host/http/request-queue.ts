import type { IncomingMessage, ServerResponse } from 'node:http'
import type { Socket } from 'node:net'
import type { Core } from '../core.js'
import { MAX_PIPELINED_REQUESTS } from '../limits.js'
import type { Holding } from '../load/buffer-budget.js'

/** Roughly what Node keeps for a request that waits, and for each piece of an unread body, beside their bytes. */
const REQUEST_OVERHEAD_BYTES = 4096
const PIECE_OVERHEAD_BYTES = 256

function hasBody({ headers }: IncomingMessage): boolean {
  return headers['content-length'] !== undefined || headers['transfer-encoding'] !== undefined
}

/**
 * Counts what Node has read of a body ahead of the route. Node bounds that by its bytes, but a body that comes a byte
 * at a time takes far more memory than those, and only `push` sees the pieces.
 */
function countUnreadBody(request: IncomingMessage, response: ServerResponse, holding: Holding): void {
  const push = request.push.bind(request)
  let pieces = 0
  let giveBack: (() => void) | undefined
  request.push = (piece: Buffer | null) => {
    pieces = request.readableLength === 0 ? 1 : pieces + 1
    const wantsMore = push(piece)
    giveBack?.()
    giveBack = response.writableEnded
      ? undefined
      : holding.add(request.readableLength + pieces * PIECE_OVERHEAD_BYTES)
    return wantsMore
  }
  response.once('close', () => {
    giveBack?.()
    giveBack = undefined
  })
}

/** Runs the requests of one connection one at a time. Node would start all that a client pipelines at once. */
export class RequestQueue {
  readonly holding: Holding
  #waiting = 0

  constructor(
    private readonly core: Core,
    private readonly socket: Socket,
  ) {
    this.holding = core.load.buffers.open((why) => this.#cut(why.detail))
    socket.once('close', () => this.holding.close())
  }

  add(request: IncomingMessage, response: ServerResponse, start: () => void): void {
    if (this.socket.destroyed) return
    // The counts here, the token, the transfer and its stream each listen for the response's end.
    response.setMaxListeners(20)
    if (hasBody(request)) countUnreadBody(request, response, this.holding)
    response.on('finish', this.holding.progressed)
    // Node gives a response the socket once the responses before it have ended.
    if (response.socket) return start()
    if (++this.#waiting > MAX_PIPELINED_REQUESTS) {
      return this.#cut(`over ${MAX_PIPELINED_REQUESTS} requests were pipelined`)
    }
    const headBytes = request.rawHeaders.reduce((sum, text) => sum + text.length, request.url?.length ?? 0)
    const giveBack = this.holding.add(REQUEST_OVERHEAD_BYTES + headBytes)
    response.once('socket', () =>
      setImmediate(() => {
        this.#waiting--
        giveBack()
        if (!this.socket.destroyed) start()
      }),
    )
  }

  #cut(why: string): void {
    this.core.refusalLog.warn({}, `cut a connection: ${why}`)
    this.socket.destroy()
  }
}
