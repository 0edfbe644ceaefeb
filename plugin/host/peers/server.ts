import type { IncomingMessage } from 'node:http'
import { createServer, type Server } from 'node:https'
import type { Socket } from 'node:net'
import type { TLSSocket } from 'node:tls'
import { XmsgError } from '../../wire/errors.js'
import type { HostParts } from '../parts.js'
import { httpHandler } from '../http/server.js'
import type { Federation, PeerConfig } from './config.js'
import { pinOf } from './pins.js'
import { RateLimit } from './rate-limit.js'
import { peerEndpoints } from './routes.js'

/** The listener for peers. The pin alone identifies one: dates, names and chains are not checked. */
export function peerServer(parts: HostParts, { tls, peers }: Federation): Server {
  const { core } = parts
  const perPeer = new RateLimit(60, 'a peer', core.now)
  const authenticated = new WeakMap<Socket, PeerConfig>()

  const identify = ({ socket }: IncomingMessage): PeerConfig => {
    const peer = authenticated.get(socket)
    if (!peer) throw new XmsgError('denied', 'unknown certificate')
    perPeer.take(peer.name)
    return peer
  }

  const options = { ...tls, requestCert: true, rejectUnauthorized: false, handshakeTimeout: 10_000 }
  const server = createServer(options, httpHandler(core, peerEndpoints(parts), identify))
  return server.prependListener('secureConnection', (socket: TLSSocket) => {
    const certificate = socket.getPeerX509Certificate()
    const pin = certificate && pinOf(certificate)
    const peer = peers.find((known) => known.pin === pin)
    if (peer) return void authenticated.set(socket, peer)
    core.log.warn(
      { pin, from: socket.remoteAddress },
      'refused a certificate that the peers file does not pin',
    )
    socket.destroy()
  })
}
