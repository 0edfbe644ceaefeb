import type { IncomingMessage, ServerResponse } from 'node:http'
import { Readable } from 'node:stream'
import { finished, pipeline } from 'node:stream/promises'
import type { RouteResponse } from '../../contract.js'
import { toXmsgError, XmsgError } from '../../wire/errors.js'
import { refusal } from '../activity-log.js'
import type { Core } from '../core.js'
import { UNCOUNTED_BYTES } from '../limits.js'
import type { Holding } from '../load/buffer-budget.js'
import type { Transfer, TransferSlots } from '../load/transfer-slots.js'
import { childSignal, type JsonObject, parseObject } from '../requests.js'

/** How long the unread rest of a request is taken in, so that a client that writes first gets to read its answer. */
const DRAIN_MS = 10_000
/** That time begins anew after each of so many MiB, for a client on a slow link or a busy machine. */
const PATIENT_MEBIBYTES = 16
/** Smaller pieces of a body are joined, since each costs more memory than its bytes. */
const MIN_PIECE_BYTES = 4096

function responseTo(error: XmsgError): RouteResponse {
  const { httpStatus: status } = error
  return { status, json: error, headers: status === 401 ? { 'www-authenticate': 'Bearer' } : {} }
}

async function drain(request: IncomingMessage): Promise<void> {
  const cutOff = setTimeout(() => request.socket.destroy(), DRAIN_MS)
  let [bytes, renewals] = [0, 0]
  request.on('data', ({ length }: Buffer) => {
    bytes += length
    if (renewals === PATIENT_MEBIBYTES || bytes < (renewals + 1) * 2 ** 20) return
    renewals++
    cutOff.refresh()
  })
  await finished(request.resume()).finally(() => clearTimeout(cutOff))
}

/** One request and its response, apart from who is calling and for what. */
export class HttpResponder {
  #awaitsBody = false
  #interruption: XmsgError | undefined

  constructor(
    private readonly core: Core,
    readonly request: IncomingMessage,
    private readonly response: ServerResponse,
    private readonly holding: Holding,
  ) {}

  /** Leaving it early does not close the connection. */
  async *body(): AsyncGenerator<Buffer> {
    let piece: Buffer | undefined
    try {
      this.#awaitsBody = true
      for await (const chunk of this.request.iterator({ destroyOnReturn: false }) as AsyncIterable<Buffer>) {
        if (this.#interruption) break
        piece = piece ? Buffer.concat([piece, chunk]) : chunk
        if (piece.length < MIN_PIECE_BYTES) continue
        this.#awaitsBody = false
        yield piece
        this.#awaitsBody = true
        piece = undefined
      }
    } catch (cause) {
      throw (
        this.#interruption ??
        new XmsgError('bad_request', 'the request was cut off before its body ended', { cause })
      )
    } finally {
      this.#awaitsBody = false
    }
    if (this.#interruption) throw this.#interruption
    if (piece) yield piece
  }

  async json(maxBytes: number): Promise<JsonObject> {
    const chunks: Buffer[] = []
    const held: (() => void)[] = []
    this.response.once('close', () => held.forEach((giveBack) => giveBack()))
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
      held.push(this.holding.add(chunk.length))
    }
    return parseObject(Buffer.concat(chunks), 'the body')
  }

  /** For a long poll, whose silence is no stall. The signal aborts when nobody is left to answer. */
  waiting(): AbortSignal {
    const { signal, abort } = childSignal(this.core.stopping)
    if (this.#isOver()) abort()
    this.response.once('close', abort).setTimeout(0)
    return signal
  }

  /** Waits until a large answer may be made. */
  async turn(): Promise<void> {
    await this.core.load.turn()
    this.#checkNotOver()
  }

  /** For a request that may move a file: waits for one of `slots`, and keeps it until the response has ended. */
  async takeSlot(slots: TransferSlots): Promise<void> {
    const { socket, method } = this.request
    if (method === 'HEAD' || method === 'DELETE') return
    this.#checkNotOver()
    const transfer: Transfer = {
      moved: () => socket.bytesRead + socket.bytesWritten - socket.writableLength,
      waitsForCaller: () => this.#awaitsBody || this.response.headersSent,
      cut: (why) => this.interrupt(why),
    }
    this.response.once('close', () => slots.leave(transfer))
    if (slots.enterIfFree(transfer)) return
    socket.setTimeout(0)
    await slots.enter(transfer)
    this.#checkNotOver()
    this.#watchForStall()
  }

  /** Interrupts the request when `signal` aborts, unless it is a change that has arrived whole and is under way. */
  endWith(signal: AbortSignal): void {
    const end = (): void => {
      const isChange = this.request.method !== 'GET' && this.request.method !== 'HEAD'
      if (!isChange || !this.request.readableEnded) this.interrupt(signal.reason as XmsgError)
    }
    signal.addEventListener('abort', end)
    this.response.once('close', () => signal.removeEventListener('abort', end))
  }

  /** Answers with `why` at once and hangs up. If an answer has begun, it is cut off. */
  interrupt(why: XmsgError): void {
    if (this.#interruption) return
    this.#interruption = refusal(why, this.core)
    if (this.response.headersSent) return void this.response.destroy()
    const { status = 500, headers } = responseTo(why)
    this.response.writeHead(status, { ...headers, 'content-type': 'application/json', connection: 'close' })
    // Node does not end a request whose response is complete, which would leave its reader waiting for ever.
    this.request.socket.once('close', () => this.request.destroy())
    this.response.end(JSON.stringify(why))
  }

  async respond({ status = 200, headers = {}, json, body: given }: RouteResponse): Promise<void> {
    const { request, response } = this
    if (given instanceof Readable && !json) {
      try {
        if (this.#isOver()) return
        this.#watchForStall()
        return await pipeline(given, response.writeHead(status, headers))
      } finally {
        given.destroy()
      }
    }
    if (this.#isOver()) return
    this.#watchForStall()
    const body = json ? Buffer.from(JSON.stringify(json)) : (given as Buffer | undefined)
    response.writeHead(status, {
      ...(json && { 'content-type': 'application/json' }),
      ...(body && { 'content-length': body.length }),
      ...headers,
    })
    // Only one answer of a connection is under way at a time, so a small one need not be counted.
    if (body && body.length > UNCOUNTED_BYTES) response.once('close', this.holding.add(body.length))
    if (request.complete) return void response.end(body)
    // Ending now could close the connection under a client that is still writing.
    if (body) response.write(body)
    await drain(request)
    response.end()
  }

  /** Answers with the error. If it arose midway through an answer, all that can be done is to cut that off. */
  async refuse(thrown: unknown, route: string | undefined): Promise<void> {
    if (this.#interruption) return
    if (!this.response.headersSent) return this.respond(responseTo(refusal(thrown, this.core, route)))
    // A caller that hangs up in the middle of a download is no fault, and is not logged.
    if (toXmsgError(thrown).code !== 'internal') refusal(thrown, this.core, route)
    this.response.destroy()
  }

  #watchForStall(): void {
    const { socket } = this.request
    const timeout = this.core.settings.stallTimeoutSeconds * 1000
    if (socket.timeout !== timeout) socket.setTimeout(timeout)
  }

  #isOver(): boolean {
    return this.#interruption !== undefined || this.request.socket.destroyed
  }

  #checkNotOver(): void {
    if (this.#isOver()) throw this.#interruption ?? new XmsgError('unavailable', 'the connection has closed')
  }
}
