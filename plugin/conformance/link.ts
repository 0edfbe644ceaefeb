// The dialling side of a link, for a peer that the daemon has no address for.
import { once } from 'node:events'
import { createServer, type IncomingMessage, request, type RequestListener } from 'node:http'
import type { Socket } from 'node:net'

export class Link {
  readonly #sockets = new Set<Socket>()
  readonly #server

  /** `serve` answers the requests that the daemon makes on the connections that it asks for. */
  constructor(
    private readonly connect: () => Socket,
    serve: RequestListener,
  ) {
    this.#server = createServer(serve)
  }

  async open(): Promise<void> {
    const link = await this.#upgrade('/fed/v2/link')
    link.on('data', (bytes: Buffer) => {
      for (const mark of bytes.toString()) {
        if (mark === '\n') link.write('\n')
        // If the daemon refuses a connection, the step that needs it fails.
        if (mark === '+') void this.#dialBack().catch(() => undefined)
      }
    })
  }

  close(): void {
    for (const socket of this.#sockets) socket.destroy()
    this.#sockets.clear()
  }

  async #dialBack(): Promise<void> {
    this.#server.emit('connection', await this.#upgrade('/fed/v2/link/connections'))
  }

  async #upgrade(path: string): Promise<Socket> {
    const socket = this.connect()
    this.#sockets.add(socket.on('error', () => socket.destroy()))
    const headers = { connection: 'upgrade', upgrade: 'xmsg-link' }
    const asking = request({ path, headers, createConnection: () => socket }).end()
    asking.once('response', ({ statusCode }: IncomingMessage) =>
      asking.destroy(new Error(`${path} answered ${statusCode}, and should have switched protocols`)),
    )
    const [, , head] = (await once(asking, 'upgrade')) as [unknown, unknown, Buffer]
    if (head.length > 0) socket.unshift(head)
    return socket
  }
}
