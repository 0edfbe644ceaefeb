// Acting as an address whose secret is saved here. This never registers a new address or changes a label.
import { findSockets } from '../platform/find-daemon.js'
import { defaultStateDir } from '../platform/locations.js'
import { Channel } from './channel/channel.js'
import { clientOver } from './client.js'
import { reclaimAny } from './identity/hello.js'
import { withIdentityFile } from './identity/identity-file.js'
import { keep } from './identity/presence.js'
import { SocketTransport } from './transports/socket-transport.js'
import type { Client } from './types.js'

/** A client for the key's address, or undefined when the daemon knows none of those saved. */
export async function connectSaved(key: string, stateDir = defaultStateDir()): Promise<Client | undefined> {
  const sockets = await findSockets()
  const presence = await withIdentityFile(stateDir, key, async (file) => {
    const hello = await reclaimAny(sockets.register, file.reclaims, {})
    return hello && keep(hello, file)
  })
  return presence && clientOver(new Channel(new SocketTransport(sockets, presence)))
}
