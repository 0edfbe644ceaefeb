import { once } from 'node:events'
import { chmod } from 'node:fs/promises'
import { createServer as createHttpServer, type Server as HttpServer } from 'node:http'
import { type AddressInfo, createServer, type Server, type Socket } from 'node:net'
import { messageOf, XmsgError } from '../wire/errors.js'
import type { SocketPaths } from '../platform/locations.js'
import type { CallingProcess } from './processes.js'
import type { HostParts } from './parts.js'
import { socketCaller, tcpCaller } from './http/identify.js'
import { localEndpoints } from './http/routes.js'
import { httpHandler, refuseUnparsable } from './http/server.js'
import type { ListenAddress } from './options.js'
import type { Federation } from './peers/config.js'
import { peerServer } from './peers/server.js'
import { agentProtocol } from './sockets/agent.js'
import { FrameConnection } from './sockets/connection.js'
import type { Protocol } from './sockets/protocol.js'
import { registerProtocol } from './sockets/register.js'
import { clearSocketPath } from './sockets/socket-files.js'

const DRAIN_MS = 5000

/** Every server of the daemon, and their connections. */
export class Listeners {
  readonly #servers: Server[] = []
  readonly #httpServers: HttpServer[] = []
  readonly #sockets = new Set<Socket>()
  readonly #connections = new Map<FrameConnection, Promise<void>>()

  constructor(private readonly parts: HostParts) {}

  async openSockets(paths: SocketPaths): Promise<void> {
    const { core, processes } = this.parts
    const http = createHttpServer(httpHandler(core, localEndpoints(this.parts), socketCaller(processes)))
    for (const [path, server] of [
      [paths.agent, this.#framed(agentProtocol)],
      [paths.register, this.#framed(registerProtocol)],
      [paths.http, this.#adopt(http)],
    ] as const) {
      await clearSocketPath(path)
      await this.#listen(server, { path })
      await chmod(path, 0o600)
    }
  }

  openTcp(address: ListenAddress): Promise<ListenAddress> {
    return this.#listenOnTcp(
      createHttpServer(httpHandler(this.parts.core, localEndpoints(this.parts), tcpCaller)),
      address,
    )
  }

  openToPeers(federation: Federation, address: ListenAddress): Promise<ListenAddress> {
    return this.#listenOnTcp(peerServer(this.parts, federation), address)
  }

  /** Stops listening, lets requests under way finish for a few seconds, then cuts the rest. */
  async close(): Promise<void> {
    const closed = this.#servers.map((server) => new Promise((resolve) => server.close(resolve)))
    for (const connection of this.#connections.keys()) connection.close()
    const idle = setInterval(() => this.#httpServers.forEach((server) => server.closeIdleConnections()), 20)
    const deadline = setTimeout(() => this.#sockets.forEach((socket) => socket.destroy()), DRAIN_MS)
    await Promise.all([...closed, ...this.#connections.values()])
    clearInterval(idle)
    clearTimeout(deadline)
  }

  #framed(
    open: (parts: HostParts, connection: FrameConnection, process: CallingProcess) => Protocol,
  ): Server {
    return createServer({ allowHalfOpen: true }, (socket) => {
      const connection = new FrameConnection(socket, this.parts.core)
      const served = connection.serve((process) => open(this.parts, connection, process))
      this.#connections.set(
        connection,
        served.finally(() => this.#connections.delete(connection)),
      )
    })
  }

  #adopt(server: HttpServer): HttpServer {
    // A transfer may take as long as it needs, so long as it moves.
    server.requestTimeout = 0
    server.timeout = this.parts.core.settings.stallTimeoutSeconds * 1000
    this.#httpServers.push(server)
    return server.on('clientError', refuseUnparsable)
  }

  async #listenOnTcp(server: HttpServer, address: ListenAddress): Promise<ListenAddress> {
    await this.#listen(this.#adopt(server), address)
    return { host: address.host, port: (server.address() as AddressInfo).port }
  }

  async #listen(server: Server, where: { path: string } | ListenAddress): Promise<void> {
    server.on('connection', (socket: Socket) => {
      this.#sockets.add(socket.once('close', () => this.#sockets.delete(socket)))
    })
    await once(server.listen(where), 'listening').catch((error: unknown) => {
      throw new XmsgError('unavailable', messageOf(error), { cause: error })
    })
    server.on('error', (error) =>
      this.parts.core.log.error({ cause: error.message }, 'could not accept a connection'),
    )
    this.#servers.push(server)
  }
}
