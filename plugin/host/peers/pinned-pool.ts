import { connect } from 'node:tls'
import type { buildConnector, Pool } from 'undici'
import type { PeerConfig, TlsIdentity } from './config.js'
import { pinOf } from './pins.js'

const HANDSHAKE_TIMEOUT_MS = 5000

/** Hands a connection over only once the pin matches. Sessions are never resumed, so each shows its certificate. */
function pinnedConnector({ origin, pin }: PeerConfig, tls: TlsIdentity): buildConnector.connector {
  return (_options, done) => {
    const host = origin.hostname.replace(/^\[|\]$/g, '')
    const socket = connect({ host, port: Number(origin.port || 443), ...tls, rejectUnauthorized: false })
    const timer = setTimeout(() => socket.destroy(new Error('the handshake timed out')), HANDSHAKE_TIMEOUT_MS)
    const fail = (error: Error): void => {
      clearTimeout(timer)
      done(error, null)
    }
    socket.once('error', fail).once('secureConnect', () => {
      const certificate = socket.getPeerX509Certificate()
      if (!certificate || pinOf(certificate) !== pin) {
        return void socket.destroy(new Error('its certificate does not match the pin in the peers file'))
      }
      clearTimeout(timer)
      done(null, socket.off('error', fail).setNoDelay())
    })
  }
}

/** Connections to one peer. undici is loaded here, so that a daemon that never calls a peer does without it. */
export async function pinnedPool(
  config: PeerConfig,
  tls: TlsIdentity,
  options?: Pool.Options,
): Promise<Pool> {
  const { Pool } = await import('undici')
  return new Pool(config.origin, { ...options, connect: pinnedConnector(config, tls) })
}
