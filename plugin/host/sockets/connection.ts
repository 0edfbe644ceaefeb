import { setMaxListeners } from 'node:events'
import type { Socket } from 'node:net'
import { XmsgError } from '../../wire/errors.js'
import { maxLineBytes, readLines } from '../../wire/lines.js'
import { type CallingProcess, callingProcess } from '../processes.js'
import type { Core } from '../core.js'
import { childSignal, parseObject, refusal } from '../requests.js'
import type { Protocol } from './protocol.js'

/** Reading pauses while so many frames are unanswered, which bounds what one connection can hold in memory. */
const MAX_UNANSWERED = 64
/** How long a refused client may go on writing, so that it gets to read why. */
const LINGER_MS = 2000

/** One JSON object a line, each way. */
export class FrameConnection {
  readonly #waits: ReturnType<typeof childSignal>
  readonly #unanswered = new Set<Promise<void>>()
  #last: Promise<void> = Promise.resolve()
  #closing = false

  constructor(
    private readonly socket: Socket,
    private readonly core: Core,
  ) {
    this.#waits = childSignal(core.stopping)
    setMaxListeners(0, this.#waits.signal)
    socket.on('error', () => socket.destroy()).on('close', this.#waits.abort)
  }

  /** Aborts when nobody is left to wait for. */
  get signal(): AbortSignal {
    return this.#waits.signal
  }

  /** Hangs up once the frames in hand are answered. */
  close(): void {
    if (this.#closing) return
    this.#closing = true
    this.#waits.abort()
    void Promise.all(this.#unanswered).then(() => this.#end())
  }

  async serve(open: (caller: CallingProcess) => Protocol): Promise<void> {
    const caller = callingProcess(this.socket)
    const protocol = caller instanceof XmsgError ? this.#refusing(caller) : open(caller)
    const input = this.socket.iterator({ destroyOnReturn: false }) as AsyncIterable<Buffer>
    let fault: XmsgError | undefined
    try {
      for await (const line of readLines(input, maxLineBytes(this.core.settings.maxBodyBytes))) {
        if (this.#closing || line.every((byte) => byte <= 0x20)) continue
        this.#accept(line, protocol)
        if (this.#unanswered.size >= MAX_UNANSWERED) await Promise.race(this.#unanswered)
      }
    } catch (error) {
      if (error instanceof XmsgError) fault = error
    }
    if (protocol.leavesAtEnd) this.#waits.abort()
    await Promise.all(this.#unanswered)
    protocol.close?.()
    if (fault) await this.#write({ status: 'error', ...fault.toJSON() })
    this.#end()
  }

  #refusing(error: XmsgError): Protocol {
    return {
      answer: () => {
        this.close()
        throw error
      },
    }
  }

  #accept(line: Buffer, protocol: Protocol): void {
    // Whether a frame holds up the next is decided at its turn: the hello before it may have changed the protocol.
    const turn = this.#last.then(() => ({ alone: !protocol.concurrent, done: this.#answer(line, protocol) }))
    this.#last = turn.then(({ alone, done }) => (alone ? done : undefined))
    const answered = turn.then(({ done }) => done)
    this.#unanswered.add(answered)
    void answered.then(() => this.#unanswered.delete(answered))
  }

  async #answer(line: Buffer, protocol: Protocol): Promise<void> {
    let echo = {}
    let answer: object
    try {
      const frame = parseObject(line, 'the frame')
      // Parsing takes any depth of nesting, but writing JSON does not.
      if (protocol.concurrent && typeof frame.request_id !== 'object') echo = { request_id: frame.request_id }
      answer = await protocol.answer(frame)
    } catch (error) {
      answer = { status: 'error', ...refusal(error, this.core.log).toJSON() }
    }
    await this.#write({ ...answer, ...echo })
  }

  /** Resolves when the line has left, so a client that does not read holds up only itself. */
  #write(answer: object): Promise<unknown> {
    return new Promise((resolve) => this.socket.write(`${JSON.stringify(answer)}\n`, resolve))
  }

  #end(): void {
    this.socket.end().resume()
    if (this.core.stopping.aborted) this.socket.destroySoon()
    else setTimeout(() => this.socket.destroy(), LINGER_MS).unref()
  }
}
