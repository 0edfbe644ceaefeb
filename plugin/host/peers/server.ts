// The servers on which peers are answered. The pin alone identifies one: dates, names and chains are not checked.
import {
  createServer as createHttpServer,
  type IncomingMessage,
  type RequestListener,
  type Server,
} from 'node:http'
import { createServer as createHttpsServer } from 'node:https'
import type { Socket } from 'node:net'
import type { TLSSocket } from 'node:tls'
import { XmsgError } from '../../wire/errors.js'
import type { PeerJoinAnswer } from '../../wire/types.js'
import { check } from '../../wire/validate.js'
import { type Endpoint, httpHandler, rawRefusal } from '../http/server.js'
import { JOIN_PATH, JOIN_TIMEOUT_MS } from './join-request.js'
import { LINK_PATH, LINK_PROTOCOL, REVERSED_PATH } from './link.js'
import type { TlsIdentity } from './own-node.js'
import type { Peer } from './peer.js'
import { pinOf } from './pins.js'
import { perMinute } from './rates.js'
import { peerEndpoints, type RouteParts } from './routes.js'

const MAX_CONNECTIONS_A_PEER = 128
/** Connections of unknown certificates, while an invitation is open. One more ends the oldest. */
const MAX_STRANGERS = 16
const MAX_JOIN_BYTES = 1024
const SWITCHED = `HTTP/1.1 101 Switching Protocols\r\nconnection: upgrade\r\nupgrade: ${LINK_PROTOCOL}\r\n\r\n`

/** Pairs the node that has shown `pin`, if `secret` is that of an open invitation. */
type Admit = (pin: string, secret: string) => Promise<PeerJoinAnswer>

function joinEndpoint(admit: Admit): Endpoint<string> {
  const fromOneAddress = perMinute('an address', 10, 'requests to join')
  const fromAll = perMinute('strangers', 60, 'requests to join')
  return {
    method: 'POST',
    path: JOIN_PATH,
    async handle(call) {
      fromOneAddress(call.request.socket.remoteAddress ?? '')
      fromAll('')
      const { secret } = check('PeerJoin', await call.json(MAX_JOIN_BYTES))
      return { json: await admit(call.caller, secret), headers: { connection: 'close' } }
    },
  }
}

export class PeerServers {
  /** Serves the connections that this node has dialled for its peers. It listens nowhere. */
  readonly reversed: Server
  /** The pin that the other end of each open connection has shown. */
  readonly #pins = new Map<Socket, string>()
  /** Those that came without a known pin. They stay strangers, even once their node has joined. */
  readonly #strangers = new Set<Socket>()
  readonly #servePeer: RequestListener
  readonly #serveJoin: RequestListener

  constructor(
    private readonly parts: RouteParts,
    admit: Admit,
  ) {
    const { core, table } = parts
    this.#servePeer = httpHandler(core, peerEndpoints(parts), ({ socket }) => this.#peerOn(socket))
    this.#serveJoin = httpHandler(core, [joinEndpoint(admit)], ({ socket }) => this.#pins.get(socket)!)
    this.reversed = createHttpServer(this.#servePeer)
    table.on('changed', () => {
      for (const [socket, pin] of this.#pins)
        if (!table.withPin(pin) && !this.#strangers.has(socket)) socket.destroy()
    })
  }

  /** A server for one address at which peers dial this node. */
  create(tls: TlsIdentity): Server {
    const options = { ...tls, requestCert: true, rejectUnauthorized: false, handshakeTimeout: 10_000 }
    const server = createHttpsServer(options, (request, response) => {
      const { method, url, socket } = request
      if (socket.destroyed) return
      if (method === 'POST' && url === JOIN_PATH) this.#serveJoin(request, response)
      else if (this.#strangers.has(socket)) socket.destroy()
      else this.#servePeer(request, response)
    })
    return server
      .prependListener('secureConnection', (socket: TLSSocket) => this.#meet(socket))
      .on('upgrade', (request: IncomingMessage, socket: TLSSocket) => this.#upgrade(request, socket))
  }

  /** `socket` is a connection to `peer`, whose pin has been checked. */
  serveReversed(peer: Peer, socket: TLSSocket): void {
    this.#note(socket, peer.config.pin)
    this.reversed.emit('connection', socket)
  }

  #note(socket: Socket, pin: string): void {
    this.#pins.set(socket, pin)
    socket.once('close', () => {
      this.#pins.delete(socket)
      this.#strangers.delete(socket)
    })
  }

  #peerOn(socket: Socket): Peer {
    const peer = this.parts.table.withPin(this.#pins.get(socket))
    if (!peer) throw new XmsgError('denied', 'unknown certificate')
    peer.noteSeen()
    return peer
  }

  #meet(socket: TLSSocket): void {
    const { core, table } = this.parts
    const certificate = socket.getPeerX509Certificate()
    const pin = certificate && pinOf(certificate)
    const refuse = (why: string): void => {
      core.refusalLog.warn({ pin, from: socket.remoteAddress }, `refused ${why}`)
      socket.destroy()
    }
    if (pin && table.withPin(pin)) {
      const open = [...this.#pins.values()].filter((other) => other === pin).length
      if (open >= MAX_CONNECTIONS_A_PEER) return refuse(`a peer that already has ${open} connections`)
      return this.#note(socket, pin)
    }
    if (!pin || !core.invitations.anyOpen(core.now()))
      return refuse('a certificate that the peers file does not pin')
    this.#note(socket, pin)
    const [oldest] = this.#strangers.add(socket)
    if (this.#strangers.size > MAX_STRANGERS && this.#strangers.delete(oldest!)) oldest!.destroy()
    const timer = setTimeout(() => socket.destroy(), JOIN_TIMEOUT_MS)
    socket.once('close', () => clearTimeout(timer))
  }

  /** A link or a reversed connection belongs to the peer whose certificate it has shown, and to no other. */
  #upgrade({ method, url, headers }: IncomingMessage, socket: TLSSocket): void {
    socket.on('error', () => socket.destroy())
    const peer = this.parts.table.withPin(this.#pins.get(socket))
    if (!peer || this.#strangers.has(socket) || this.parts.core.stopping.aborted) return void socket.destroy()
    const refuse = (error: XmsgError): void => void socket.end(rawRefusal(error), () => socket.destroy())
    if (method !== 'GET' || headers.upgrade !== LINK_PROTOCOL || (url !== LINK_PATH && url !== REVERSED_PATH))
      return refuse(new XmsgError('not_found', 'no route takes this upgrade'))
    if (url === REVERSED_PATH && !peer.channel.wantsConnection)
      return refuse(new XmsgError('conflict', "no connection was asked for on this node's link"))
    socket.setTimeout(0).write(SWITCHED)
    if (url === LINK_PATH) peer.channel.acceptLink(socket)
    else peer.channel.acceptReversed(socket)
  }
}
