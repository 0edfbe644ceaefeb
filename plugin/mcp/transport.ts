import type { JSONRPCMessage, RequestId } from '@modelcontextprotocol/server'
import { CLIENT_INFO_META_KEY, StdioServerTransport } from './sdk.js'

/** A longer line ends the connection. The SDK's 10 MB is too few for a send of several long texts. */
const MAX_LINE_BYTES = 128 * 1024 * 1024

/** A client names itself in `initialize`, or, in the revisions that have none, in each request. */
function clientNameIn(params: { _meta?: Record<string, unknown>; clientInfo?: unknown } = {}): string {
  const { name } = (params.clientInfo ?? params._meta?.[CLIENT_INFO_META_KEY] ?? {}) as { name?: unknown }
  return typeof name === 'string' ? name : ''
}

/** Stdio that tells who the client is, when a result has been written, and when the client has gone. */
export class WatchedStdio extends StdioServerTransport {
  /** From the client's first request; empty if that has none. */
  readonly clientName: Promise<string>
  readonly ended: Promise<void>
  private setClientName: (name: string) => void = () => {}
  private end = (): void => {}
  private readonly waiting = new Map<RequestId, (written: boolean) => void>()

  constructor() {
    super(process.stdin, process.stdout, { maxBufferSize: MAX_LINE_BYTES })
    this.clientName = new Promise((resolve) => (this.setClientName = resolve))
    this.ended = new Promise((resolve) => (this.end = resolve))
  }

  override start(): Promise<void> {
    const handle = this.onmessage
    this.onmessage = (message) => {
      if ('method' in message && message.method !== 'ping') this.setClientName(clientNameIn(message.params))
      handle?.(message)
    }
    return super.start()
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
