import { once } from 'node:events'
import { createConnection, type Socket } from 'node:net'
import { systemCode, XmsgError } from '../wire/errors.js'
import { platform } from '../platform/index.js'
import { readLines } from '../wire/lines.js'
import type { SocketError } from '../wire/types.js'
import { clientClosed, lostDaemon } from './errors.js'
import type { CallOptions } from './transport.js'

/** How long the daemon may take over an answer, beyond the wait that the request asks for. */
const PATIENCE_SECONDS = 30

/** Connects to a socket that this user's own daemon listens on: secrets and files go to nobody else. */
export async function openSocket(path: string): Promise<Socket> {
  const { maxSocketPathBytes } = platform()
  if (Buffer.byteLength(path) > maxSocketPathBytes) {
    throw new XmsgError('unavailable', `the socket path ${path} is over ${maxSocketPathBytes} bytes long`)
  }
  const socket = createConnection({ path })
  await once(socket, 'connect').catch((error: unknown) => {
    throw new XmsgError(
      'unavailable',
      `no daemon answers at ${path} (${systemCode(error)}); start one with \`xmsg-attachments serve\`, ` +
        'or set XMSG_AGENT_SOCK, XMSG_REGISTER_SOCK and XMSG_HTTP_SOCK to its sockets',
      { cause: error },
    )
  })
  const uid = platform().listenerUid(socket, path)
  if (uid !== process.geteuid?.()) {
    socket.destroy()
    throw new XmsgError(
      'insecure_socket_dir',
      `another user (uid ${uid}) listens at ${path}; set XDG_RUNTIME_DIR to a folder of your own`,
    )
  }
  return socket
}

/** One connection to agent.sock or register.sock, where frames are answered in order. */
export class FrameConnection {
  /** Resolves when the connection has ended, from either side. */
  readonly closed: Promise<void>
  private readonly waiting: { resolve(answer: unknown): void; reject(error: XmsgError): void }[] = []
  private failure: XmsgError | undefined

  static async open(path: string): Promise<FrameConnection> {
    return new FrameConnection(path, await openSocket(path))
  }

  private constructor(
    private readonly path: string,
    private readonly socket: Socket,
  ) {
    this.closed = this.readAnswers().then(
      () => this.destroy(lostDaemon(path)),
      (error: unknown) => this.destroy(lostDaemon(path, error)),
    )
  }

  get isOpen(): boolean {
    return this.failure === undefined
  }

  /** Sends a frame and gives its answer; a refusal is thrown. An abort leaves the answer to be dropped. */
  request<Answer>(frame: object, { wait = 0, signal }: CallOptions = {}): Promise<Answer> {
    return new Promise((resolve, reject) => {
      if (this.failure) throw this.failure
      signal?.throwIfAborted()
      const line = `${JSON.stringify(frame)}\n`
      const abort = (): void => reject(signal?.reason as Error)
      const timer = setTimeout(
        () => this.destroy(lostDaemon(this.path, `no answer for ${wait + PATIENCE_SECONDS} s`)),
        (wait + PATIENCE_SECONDS) * 1000,
      )
      const settling =
        <T>(settle: (value: T) => void) =>
        (value: T): void => {
          clearTimeout(timer)
          signal?.removeEventListener('abort', abort)
          settle(value)
        }
      signal?.addEventListener('abort', abort)
      this.waiting.push({ resolve: settling(resolve as (answer: unknown) => void), reject: settling(reject) })
      this.socket.write(line)
    })
  }

  /** Waits a moment for the daemon to hang up too: only then is a registration free to be taken again. */
  async close(): Promise<void> {
    if (this.isOpen) this.socket.setTimeout(1000, () => this.socket.destroy()).end()
    this.refuse(clientClosed())
    await this.closed
  }

  destroy(error: XmsgError = clientClosed()): void {
    this.refuse(error)
    this.socket.destroy()
  }

  private async readAnswers(): Promise<void> {
    for await (const line of readLines(this.socket)) {
      if (line.length === 0) continue
      const answer = JSON.parse(line.toString()) as SocketError | { status?: 'ok' }
      if (answer.status === 'error') this.waiting.shift()?.reject(new XmsgError(answer.error, answer.detail))
      else this.waiting.shift()?.resolve(answer)
    }
  }

  private refuse(error: XmsgError): void {
    this.failure ??= error
    for (const request of this.waiting.splice(0)) request.reject(this.failure)
  }
}
