import type { JSONRPCMessage, RequestId } from '@modelcontextprotocol/server'
import { StdioServerTransport } from '@modelcontextprotocol/server/stdio'

/** A longer line ends the connection. The SDK's 10 MB is too few for a send of several long texts. */
const MAX_LINE_BYTES = 128 * 1024 * 1024

/** Stdio that tells when a result has been written, and when the client has gone. */
export class WatchedStdio extends StdioServerTransport {
  readonly ended: Promise<void>
  private end = (): void => {}
  private readonly waiting = new Map<RequestId, (written: boolean) => void>()

  constructor() {
    super(process.stdin, process.stdout, { maxBufferSize: MAX_LINE_BYTES })
    this.ended = new Promise((resolve) => (this.end = resolve))
  }

  /** True once the request's result has left this process; false if it is cancelled, or the write fails. */
  resultWritten(id: RequestId, signal: AbortSignal): Promise<boolean> {
    return new Promise((resolve) => {
      if (signal.aborted) return resolve(false)
      this.waiting.set(id, resolve)
      signal.addEventListener('abort', () => {
        // Once the write has begun, its outcome decides.
        if (this.waiting.get(id) !== resolve) return
        this.waiting.delete(id)
        resolve(false)
      })
    })
  }

  override async send(message: JSONRPCMessage): Promise<void> {
    const id = 'method' in message ? undefined : message.id
    const settle = id === undefined ? undefined : this.waiting.get(id)
    if (id === undefined || !settle) return super.send(message)
    this.waiting.delete(id)
    try {
      await super.send(message)
      // That resolves once the stream has the line. An empty write behind it tells whether the pipe took it.
      settle(
        await new Promise((resolve) =>
          process.stdout.write('', (error) => resolve(!error && 'result' in message)),
        ),
      )
    } finally {
      settle(false)
    }
  }

  override async close(): Promise<void> {
    await super.close()
    this.end()
  }
}
