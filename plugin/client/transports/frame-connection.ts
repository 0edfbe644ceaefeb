import { once } from 'node:events'
import { createConnection, type Socket } from 'node:net'
import { dirname } from 'node:path'
import { platform } from '../../platform/index.js'
import { isPrivateFolder } from '../../platform/private-folder.js'
import { systemCode } from '../../utilities/thrown.js'
import { XmsgError } from '../../wire/errors.js'
import { readLines } from '../../wire/lines.js'
import type { SocketError } from '../../wire/types.js'
import { clientClosed, DaemonDown, lostDaemon, SANDBOX_ADVICE } from './errors.js'
import { awaitAnswer, countdown, pause } from './waiting.js'

/** How long to try again while the daemon's backlog of new connections is full. */
const BUSY_SECONDS = 10

/** Connects to a Unix socket, whoever listens on it. */
export async function connectSocket(path: string): Promise<Socket> {
  const { maxSocketPathBytes } = platform()
  if (Buffer.byteLength(path) > maxSocketPathBytes) {
    throw new XmsgError('unavailable', `the socket path ${path} is over ${maxSocketPathBytes} bytes long`)
  }
  for (const secondsLeft = countdown(BUSY_SECONDS); ; await pause()) {
    const socket = createConnection({ path })
    try {
      await once(socket, 'connect')
      return socket
    } catch (error) {
      const code = systemCode(error)
      if (code === 'EAGAIN' && secondsLeft() > 0) continue
      if (code === 'EPERM' || code === 'EACCES') {
        const detail = `this process may not connect to ${path} (${code}); another user needs a token. ${SANDBOX_ADVICE}`
        throw new XmsgError('unavailable', detail, { cause: error })
      }
      throw new DaemonDown(
        `no daemon answers at ${path} (${code}); start one with \`xmsg-attachments serve\`, ` +
          'or set XMSG_AGENT_SOCK, XMSG_REGISTER_SOCK and XMSG_HTTP_SOCK to its sockets',
        { cause: error },
      )
    }
  }
}

/** Connects to a socket that this user's own daemon listens on: secrets and files go to nobody else. */
export async function connectOwnSocket(path: string): Promise<Socket> {
  // Asking the kernel who listens means loading a native addon, which would add a tenth to a command's time.
  if (isPrivateFolder(dirname(path))) return connectSocket(path)
  const socket = await connectSocket(path)
  const uid = platform().listenerUid(socket, path)
  if (uid === process.geteuid?.()) return socket
  socket.destroy()
  throw new XmsgError(
    'insecure_socket_dir',
    `another user (uid ${uid}) listens at ${path}; set XDG_RUNTIME_DIR to a folder of your own`,
  )
}

interface Unanswered {
  wait: number
  resolve(answer: unknown): void
  reject(error: XmsgError): void
}

/** One connection to agent.sock or register.sock, where frames are answered in order. */
export class FrameConnection {
  /** Resolves when the connection has ended, from either side. */
  readonly closed: Promise<void>
  /** What ended the connection. */
  failure: XmsgError | undefined
  private readonly unanswered: Unanswered[] = []
  private stopTimer: (() => void) | undefined

  static async open(path: string): Promise<FrameConnection> {
    return new FrameConnection(path, await connectOwnSocket(path))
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

  /** Throws what ended the connection, if it has ended. */
  checkOpen(): void {
    if (this.failure) throw this.failure
  }

  /** Sends a frame and gives its answer; a refusal is thrown. After an abort, the answer is dropped. */
  request<Answer>(
    frame: object,
    { wait = 0, signal }: { wait?: number; signal?: AbortSignal } = {},
  ): Promise<Answer> {
    let abort: () => void
    return new Promise<Answer>((resolve, reject) => {
      abort = () => reject(signal?.reason as Error)
      this.checkOpen()
      signal?.throwIfAborted()
      this.socket.write(`${JSON.stringify(frame)}\n`)
      signal?.addEventListener('abort', abort)
      if (this.unanswered.push({ wait, resolve, reject }) === 1) this.timeOldest()
    }).finally(() => signal?.removeEventListener('abort', abort))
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
      const request = this.unanswered.shift()
      this.timeOldest()
      if (answer.status === 'error') request?.reject(new XmsgError(answer.error, answer.detail))
      else request?.resolve(answer)
    }
  }

  /** The daemon begins on a frame only when it has answered those before it, so only the oldest can be late. */
  private timeOldest(): void {
    this.stopTimer?.()
    const [oldest] = this.unanswered
    this.stopTimer = oldest && awaitAnswer(this.path, oldest.wait, (error) => this.destroy(error))
  }

  private refuse(error: XmsgError): void {
    this.failure ??= error
    this.stopTimer?.()
    for (const request of this.unanswered.splice(0)) request.reject(this.failure)
  }
}
