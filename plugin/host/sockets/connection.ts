import { setMaxListeners } from 'node:events'
import type { Socket } from 'node:net'
import { setImmediate as nextTurn } from 'node:timers/promises'
import pLimit from 'p-limit'
import { XmsgError } from '../../wire/errors.js'
import { maxLineBytes, readLines } from '../../wire/lines.js'
import { refusal } from '../activity-log.js'
import type { Core } from '../core.js'
import { type CallingProcess, callingProcess } from '../identity/processes.js'
import { MAX_UNANSWERED_BYTES, MAX_UNANSWERED_FRAMES } from '../limits.js'
import type { Holding } from '../load/buffer-budget.js'
import { childSignal, parseObject } from '../requests.js'
import type { Pacing, Protocol } from './protocol.js'

/** After so many lines of one connection, it waits for its turn among the others. */
const LINES_A_TURN = 4
/** Roughly what the daemon spends on a frame that is being answered, and on a piece of a line, beside their bytes. */
const FRAME_OVERHEAD_BYTES = 4096
const PIECE_OVERHEAD_BYTES = 512
/** How long a refused client may go on writing before it is cut, so that it gets to read why. */
const LINGER_MS = 2000

export function errorLine(error: XmsgError, echo: object = {}): string {
  return `${JSON.stringify({ status: 'error', ...error.toJSON(), ...echo })}\n`
}

/** A connection to agent.sock or register.sock: one JSON object a line, each way. */
export class FrameConnection implements Pacing {
  readonly #waits: ReturnType<typeof childSignal>
  readonly #holding: Holding
  readonly #unanswered = new Set<Promise<void>>()
  #unansweredBytes = 0
  /** Tells the reading loop, if it has paused, that a frame was answered. */
  #onAnswered: (() => void) | undefined
  /** Resolves when the next frame may start. */
  #nextMayStart: Promise<void> = Promise.resolve()
  /** Resolves when all that was written so far has been handed to the system. */
  #written: Promise<void> = Promise.resolve()
  readonly #inTurn = pLimit(1)
  #awaitsRestOfLine = false
  #closing = false
  #wasCut = false

  constructor(
    private readonly socket: Socket,
    private readonly core: Core,
  ) {
    this.#waits = childSignal(core.stopping)
    setMaxListeners(0, this.#waits.signal)
    this.#holding = core.load.buffers.open((why) => this.#cut(why))
    socket.on('error', () => socket.destroy()).on('close', this.#waits.abort)
    socket.setTimeout(core.settings.stallTimeoutSeconds * 1000).on('timeout', () => this.#cutIfStalled())
  }

  get signal(): AbortSignal {
    return this.#waits.signal
  }

  async turn(): Promise<void> {
    await this.#inTurn(async () => {
      // The frame that had the turn before writes its answer first, and the client has to read that.
      await nextTurn()
      await this.#written
      await this.core.load.turn()
    })
    if (this.socket.destroyed) throw new XmsgError('unavailable', 'the connection has closed')
  }

  /** Takes no more frames, and hangs up once those already taken are answered. */
  close(): void {
    if (this.#closing) return
    this.#closing = true
    this.#waits.abort()
    void Promise.all(this.#unanswered).then(() => this.#end())
  }

  /** Answers frames until the connection ends. `open` gives the protocol for the process that is calling. */
  async serve(open: (caller: CallingProcess) => Protocol): Promise<void> {
    const caller = callingProcess(this.socket)
    const protocol = caller instanceof XmsgError ? this.#refusing(caller) : open(caller)
    // A line that is too long is refused after the answers before it. Any other failure means that the client is gone.
    const fault = await this.#readFrames(protocol).catch((error: unknown) => error)
    if (protocol.leavesAtEnd) this.#waits.abort()
    await Promise.all(this.#unanswered)
    protocol.close?.()
    if (fault instanceof XmsgError) await this.#write(errorLine(refusal(fault, this.core)))
    this.#holding.close()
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

  async #readFrames(protocol: Protocol): Promise<void> {
    let count = 0
    for await (const line of readLines(this.#input(), maxLineBytes(this.core.settings.maxBodyBytes))) {
      if (this.#wasCut) return
      if (!this.#closing && line.some((byte) => byte > 0x20)) this.#accept(line, protocol)
      if (++count % LINES_A_TURN === 0) await this.core.load.turn()
      while (this.#unanswered.size > 0 && this.#isBehind()) {
        await new Promise<void>((resume) => (this.#onAnswered = resume))
      }
    }
  }

  /** While this holds, reading pauses. So a client that writes and does not read holds up only itself. */
  #isBehind(): boolean {
    return (
      this.#unanswered.size >= MAX_UNANSWERED_FRAMES ||
      this.#unansweredBytes >= MAX_UNANSWERED_BYTES ||
      this.socket.writableNeedDrain
    )
  }

  /** The socket's bytes, each counted as held until the line that it belongs to has ended. */
  async *#input(): AsyncGenerator<Buffer> {
    let held: (() => void)[] = []
    for await (const chunk of this.socket.iterator({ destroyOnReturn: false }) as AsyncIterable<Buffer>) {
      this.#awaitsRestOfLine = false
      const lineEnd = chunk.lastIndexOf(0x0a)
      const giveBack = this.#holding.add(chunk.length + PIECE_OVERHEAD_BYTES)
      yield chunk
      if (lineEnd >= 0) {
        for (const giveBackEarlier of held) giveBackEarlier()
        held = []
      }
      this.#awaitsRestOfLine = lineEnd < chunk.length - 1
      if (this.#awaitsRestOfLine) held.push(giveBack)
      else giveBack()
    }
    this.#awaitsRestOfLine = false
  }

  #accept(line: Buffer, protocol: Protocol): void {
    const giveBack = this.#holding.add(line.length + FRAME_OVERHEAD_BYTES)
    // Whether the next frame must wait for this one's answer is decided only as this one starts, because the
    // frame before it may have been the hello that picked the protocol.
    const started = this.#nextMayStart.then(() => ({
      runsAlone: !protocol.concurrent,
      answered: this.#answer(line, protocol),
    }))
    this.#nextMayStart = started.then(({ runsAlone, answered }) => (runsAlone ? answered : undefined))
    const finished: Promise<void> = started
      .then(({ answered }) => answered)
      .then(() => {
        this.#unanswered.delete(finished)
        this.#unansweredBytes -= line.length
        giveBack()
        this.#holding.progressed()
        this.#onAnswered?.()
      })
    this.#unanswered.add(finished)
    this.#unansweredBytes += line.length
  }

  async #answer(line: Buffer, protocol: Protocol): Promise<void> {
    if (!this.#wasCut) return this.#answerLine(line, protocol).then((answer) => this.#write(answer))
  }

  /** Never rejects: whatever goes wrong, even in writing the answer as JSON, is answered as an error. */
  async #answerLine(line: Buffer, protocol: Protocol): Promise<string> {
    let echo = {}
    let action: string | undefined
    try {
      const frame = parseObject(line, 'the frame')
      if (typeof frame.action === 'string' && /^[a-z_]{1,32}$/.test(frame.action)) action = frame.action
      // An object could be nested too deeply to be written back.
      if (protocol.concurrent && typeof frame.request_id !== 'object') echo = { request_id: frame.request_id }
      return `${JSON.stringify({ ...(await protocol.answer(frame)), ...echo })}\n`
    } catch (error) {
      return errorLine(refusal(error, this.core, action), echo)
    }
  }

  /** Resolves when the line has been handed to the system, or the connection has closed. */
  #write(line: string): Promise<void> {
    const bytes = Buffer.from(line)
    const written = new Promise((resolve) => this.socket.write(bytes, resolve))
    const giveBack = this.#holding.add(this.socket.writableLength > 0 ? bytes.length : 0)
    return (this.#written = written.then(giveBack))
  }

  /** A connection that is merely idle, or waits for a message, is never cut. */
  #cutIfStalled(): void {
    if (!this.#awaitsRestOfLine && this.socket.writableLength === 0) return
    const detail = 'a frame was left unfinished, or an answer unread, for longer than --stall-timeout'
    this.#cut(new XmsgError('bad_request', detail))
  }

  #cut(why: XmsgError): void {
    this.#wasCut = true
    this.core.refusalLog.warn({}, `cut a connection: ${why.detail}`)
    // Otherwise the client would take this for the answer to a frame that may have been carried out.
    if (this.#unanswered.size === 0) this.socket.write(errorLine(why))
    this.socket.destroy()
  }

  #end(): void {
    if (this.socket.destroyed) return
    this.socket.end().resume()
    if (this.core.stopping.aborted) return this.socket.destroySoon()
    const timer = setTimeout(() => this.socket.destroy(), LINGER_MS).unref()
    this.socket.once('close', () => clearTimeout(timer))
  }
}
