import { once } from 'node:events'
import { connect, type TLSSocket } from 'node:tls'
import type { Pool } from 'undici'
import { endpointOf } from './addresses.js'
import type { TlsIdentity } from './own-node.js'
import { pinOf } from './pins.js'

export const CONNECT_TIMEOUT_MS = 5000

/** The node at an address has another key than the one that we expect. */
export class WrongPin extends Error {}

/** Gives a connection only once the pin matches. Sessions are never resumed, so each shows its certificate. */
export async function connectPinned(
  address: string,
  pin: string,
  tls: TlsIdentity,
  signal?: AbortSignal,
): Promise<TLSSocket> {
  const socket = connect({ ...endpointOf(address), ...tls, rejectUnauthorized: false })
  const timer = setTimeout(() => socket.destroy(new Error('the handshake timed out')), CONNECT_TIMEOUT_MS)
  try {
    await once(
      socket.on('error', () => socket.destroy()),
      'secureConnect',
      { signal },
    )
    const certificate = socket.getPeerX509Certificate()
    if (certificate && pinOf(certificate) === pin) return socket.setNoDelay()
    throw new WrongPin(
      'its certificate does not match the pin in the peers file, so its key has changed or another node has that address',
    )
  } catch (error) {
    socket.destroy()
    throw error
  } finally {
    clearTimeout(timer)
  }
}

/** An HTTP client on the connections that `open` gives. undici is loaded here, since most daemons never call a peer. */
export async function poolOver(
  host: string,
  open: () => Promise<TLSSocket>,
  options: Pool.Options,
): Promise<Pool> {
  const { Pool } = await import('undici')
  return new Pool(`https://${host}`, {
    ...options,
    connect: (_target, done) => {
      open().then(
        (socket) => done(null, socket),
        (error: Error) => done(error, null),
      )
    },
  })
}
