import type { IncomingMessage } from 'node:http'
import { createServer, type Server } from 'node:https'
import type { Socket } from 'node:net'
import type { TLSSocket } from 'node:tls'
import { XmsgError } from '../../wire/errors.js'
import type { HostParts } from '../parts.js'
import { httpHandler } from '../http/server.js'
import type { Federation, PeerConfig } from './config.js'
import { pinOf } from './pins.js'
import { peerEndpoints } from './routes.js'

const MAX_CONNECTIONS_A_PEER = 128

/** The listener for peers. The pin alone identifies one: dates, names and chains are not checked. */
export function peerServer(parts: HostParts, { tls }: Federation): Server {
  const { core, network } = parts
  /** The open connections of peers, each with its pin. */
  const pins = new Map<Socket, string>()

  const identify = ({ socket }: IncomingMessage): PeerConfig => {
    const peer = network.table.withPin(pins.get(socket))
    if (!peer) throw new XmsgError('denied', 'unknown certificate')
    return peer.config
  }

  const refusalOf = (pin: string | undefined): string | undefined => {
    if (!network.table.withPin(pin)) return 'refused a certificate that the peers file does not pin'
    const open = [...pins.values()].filter((other) => other === pin).length
    return open < MAX_CONNECTIONS_A_PEER ? undefined : `refused a peer that already has ${open} connections`
  }

  network.table.on('changed', () => {
    for (const [socket, pin] of pins) if (!network.table.withPin(pin)) socket.destroy()
  })

  const options = { ...tls, requestCert: true, rejectUnauthorized: false, handshakeTimeout: 10_000 }
  const server = createServer(options, httpHandler(core, peerEndpoints(parts), identify))
  return server.prependListener('secureConnection', (socket: TLSSocket) => {
    const certificate = socket.getPeerX509Certificate()
    const pin = certificate && pinOf(certificate)
    const refusal = refusalOf(pin)
    if (!refusal)
      return void pins.set(
        socket.once('close', () => pins.delete(socket)),
        pin!,
      )
    core.refusalLog.warn({ pin, from: socket.remoteAddress }, refusal)
    socket.destroy()
  })
}
