import { once } from 'node:events'
import { existsSync } from 'node:fs'
import { createServer as createHttpServer, type Server as HttpServer } from 'node:http'
import { type AddressInfo, BlockList, createServer, isIPv6, type Server, type Socket } from 'node:net'
import { dirname } from 'node:path'
import type { TLSSocket } from 'node:tls'
import type { SocketPaths } from '../platform/locations.js'
import { messageOf } from '../utilities/thrown.js'
import { toXmsgError, XmsgError } from '../wire/errors.js'
import { identifyOnSocket, identifyOnTcp } from './http/identify.js'
import { localEndpoints } from './http/routes.js'
import { httpHandler, rawRefusal, refuseUnparsable } from './http/server.js'
import type { CallingProcess } from './identity/processes.js'
import type { ConnectionGate, ListenerKind } from './load/connection-gate.js'
import type { ListenAddress } from './options.js'
import type { HostParts } from './parts.js'
import { pinOf } from './peers/pins.js'
import { agentProtocol } from './sockets/agent.js'
import { errorLine, FrameConnection } from './sockets/connection.js'
import type { Protocol } from './sockets/protocol.js'
import { registerProtocol } from './sockets/register.js'
import { BACKLOG, SocketListener } from './sockets/socket-listener.js'

const DRAIN_MS = 5000
const SOCKET_CHECK_MS = 1000

function isLoopback(host: string): boolean {
  const loopback = new BlockList()
  loopback.addSubnet('127.0.0.0', 8)
  loopback.addAddress('::1', 'ipv6')
  return loopback.check(host, isIPv6(host) ? 'ipv6' : 'ipv4')
}

/** Every server of the daemon, and their connections. */
export class Listeners {
  readonly #gate: ConnectionGate
  readonly #servers: Server[] = []
  readonly #httpServers: HttpServer[] = []
  readonly #socketListeners: SocketListener[] = []
  readonly #connections = new Map<FrameConnection, Promise<void>>()
  #checkTimer: NodeJS.Timeout | undefined
  #checking: Promise<void> | undefined

  /** `onFailure` hears that the daemon has lost its sockets for good. */
  constructor(
    private readonly parts: HostParts,
    private readonly onFailure: (error: XmsgError) => void,
  ) {
    this.#gate = parts.core.load.gate
  }

  /** How long there has been no connection. */
  get idleSeconds(): number {
    return this.#gate.idleSeconds
  }

  async openSockets(paths: SocketPaths): Promise<void> {
    const { parts } = this
    const http = createHttpServer(httpHandler(parts.core, localEndpoints(parts), identifyOnSocket(parts)))
    this.#socketListeners.push(
      new SocketListener(paths.agent, this.#frameServer(agentProtocol)),
      new SocketListener(paths.register, this.#frameServer(registerProtocol)),
      new SocketListener(paths.http, this.#adoptHttp(http, 'local')),
    )
    for (const listener of this.#socketListeners) await listener.listen()
    this.#checkTimer = setInterval(() => {
      this.#checking ??= this.#restoreSockets().finally(() => (this.#checking = undefined))
    }, SOCKET_CHECK_MS)
  }

  async openTcp(address: ListenAddress, { anonymous }: { anonymous: boolean }): Promise<ListenAddress> {
    const { parts } = this
    const handler = httpHandler(parts.core, localEndpoints(parts), identifyOnTcp(parts, { anonymous }))
    const bound = await this.listenOnTcp(this.#adoptHttp(createHttpServer(handler), 'tcp'), address)
    if (anonymous && !isLoopback(bound.host)) {
      parts.core.log.warn(
        { listen: bound.host },
        '--listen is not on loopback, so anyone who can reach it may list the agents and send to them; add --no-anonymous',
      )
    }
    return { host: address.host, port: bound.port }
  }

  adoptPeerServer(server: HttpServer): void {
    this.#adoptHttp(server, 'peers')
    const seat = (socket: TLSSocket): void => {
      const certificate = socket.getPeerX509Certificate()
      const isKnown = this.parts.network.table.withPin(certificate && pinOf(certificate)) !== undefined
      if (this.#gate.seat(socket, 'peers', { isKnown })) socket.destroy()
    }
    server.on('secureConnection', seat)
    // A connection that this node has dialled comes with its handshake done.
    server.on('connection', (socket: Socket | TLSSocket) => 'encrypted' in socket && seat(socket))
  }

  /** Scrapers are not among the daemon's callers, so they keep none out, and keep no idle daemon up. */
  async openMetrics(address: ListenAddress): Promise<ListenAddress> {
    const { metricsServer } = await import('./metrics.js')
    const server = metricsServer(this.parts)
    const { port } = await this.listenOnTcp(server, address)
    this.parts.core.stopping.addEventListener('abort', () => server.close().closeAllConnections())
    return { host: address.host, port }
  }

  /** Stops listening, lets requests under way finish for a few seconds, then cuts the rest. */
  async close(): Promise<void> {
    clearInterval(this.#checkTimer)
    await this.#checking
    for (const listener of this.#socketListeners) listener.removeFile()
    const closed = this.#servers.map((server) => new Promise((resolve) => server.close(resolve)))
    for (const connection of this.#connections.keys()) connection.close()
    const idle = setInterval(() => this.#httpServers.forEach((server) => server.closeIdleConnections()), 20)
    const deadline = setTimeout(() => this.#gate.cutAll(), DRAIN_MS)
    await Promise.all([...closed, ...this.#connections.values()])
    clearInterval(idle)
    clearTimeout(deadline)
  }

  /** A cleaner of temporary folders may delete the sockets, which would leave the daemon running out of reach. */
  async #restoreSockets(): Promise<void> {
    for (const listener of this.#socketListeners.filter((listener) => !listener.isInPlace())) {
      try {
        const above = dirname(dirname(listener.path))
        if (!existsSync(above)) throw new XmsgError('unavailable', `${above} is gone too`)
        await listener.listen()
        this.parts.core.log.warn({ path: listener.path }, 'a socket was deleted; listening on it again')
      } catch (thrown) {
        const { code, detail } = toXmsgError(thrown)
        return this.onFailure(
          new XmsgError(code, `the daemon stops, since its socket ${listener.path} was deleted: ${detail}`),
        )
      }
    }
  }

  #frameServer(
    open: (parts: HostParts, connection: FrameConnection, process: CallingProcess) => Protocol,
  ): Server {
    const server = createServer({ allowHalfOpen: true }, (socket) => {
      const connection = new FrameConnection(socket, this.parts.core)
      const served = connection.serve((process) => open(this.parts, connection, process))
      this.#connections.set(
        connection,
        served.finally(() => this.#connections.delete(connection)),
      )
    })
    return this.#adopt(server, 'local', errorLine)
  }

  #adoptHttp(server: HttpServer, kind: ListenerKind): Server {
    // A transfer may take as long as it needs, so long as it moves.
    server.requestTimeout = 0
    server.timeout = this.parts.core.settings.stallTimeoutSeconds * 1000
    server.on('clientError', (error, socket) => refuseUnparsable(this.parts.core, error, socket))
    this.#httpServers.push(server)
    // A peer can't be told anything before its TLS handshake.
    return this.#adopt(server, kind, kind === 'peers' ? () => '' : rawRefusal)
  }

  /** Puts the gate in front of the server's own handling of a connection. */
  #adopt(server: Server, kind: ListenerKind, spell: (refusal: XmsgError) => string): Server {
    const handlers = server.listeners('connection')
    server.removeAllListeners('connection').on('connection', (socket: Socket) => {
      if (this.#gate.admit(socket, kind, spell)) for (const handler of handlers) handler.call(server, socket)
    })
    server.once('listening', () =>
      server.on('error', ({ message }) =>
        this.parts.core.refusalLog.warn({ cause: message }, 'could not accept a connection'),
      ),
    )
    this.#servers.push(server)
    return server
  }

  async listenOnTcp(server: Server, address: ListenAddress): Promise<ListenAddress> {
    await once(server.listen({ ...address, backlog: BACKLOG }), 'listening').catch((error: unknown) => {
      throw new XmsgError('unavailable', messageOf(error), { cause: error })
    })
    const { address: host, port } = server.address() as AddressInfo
    return { host, port }
  }
}
