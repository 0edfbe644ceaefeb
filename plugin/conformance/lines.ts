import type { Socket } from 'node:net'
import { parseJson, type LastExchange } from './answers.js'

/** A connection that carries one JSON value a line, with one question open at a time. */
export class Lines {
  readonly closed: Promise<void>
  #received = ''
  #wake = (): void => {}

  constructor(
    readonly socket: Socket,
    readonly transport: string,
    readonly exchange: LastExchange,
  ) {
    // A reset shows as the close that follows it.
    socket.on('error', () => {})
    socket.setEncoding('utf8').on('data', (text: string) => {
      this.#received += text
      this.#wake()
    })
    this.closed = new Promise<void>((resolve) => socket.on('close', () => resolve())).then(() => this.#wake())
  }

  /** A string goes as it is. */
  async ask(request: object | string): Promise<unknown> {
    Object.assign(this.exchange, { transport: this.transport, request, actual: undefined })
    this.socket.write(`${typeof request === 'string' ? request : JSON.stringify(request)}\n`)
    while (!this.#received.includes('\n')) {
      if (this.socket.closed) throw new Error(`the daemon closed ${this.transport} without an answer`)
      await new Promise<void>((resolve) => (this.#wake = resolve))
    }
    const end = this.#received.indexOf('\n')
    const line = this.#received.slice(0, end)
    this.#received = this.#received.slice(end + 1)
    this.exchange.actual = line
    return (this.exchange.actual = parseJson(line))
  }

  /** Hangs up, and waits until the daemon has too. */
  async end(): Promise<void> {
    this.socket.end()
    await this.closed
  }
}
