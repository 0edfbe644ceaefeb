import type { Server } from 'node:http'
import { isIPv4 } from 'node:net'
import { messageOf } from '../../utilities/thrown.js'
import type { Core } from '../core.js'
import type { ListenAddress } from '../options.js'
import { formatAddress, isWildcard } from './addresses.js'
import type { NodeKey } from './own-node.js'
import type { PeerServers } from './server.js'
import type { PeerTable } from './table.js'

/** How the daemon's other listeners count the connections of a server, and close it when they stop. */
export interface ServerKeeper {
  adoptPeerServer(server: Server): void
  listenOnTcp(server: Server, address: ListenAddress): Promise<ListenAddress>
}

interface Listener {
  address: ListenAddress
  server: Server
}

/** Whether what listens at `open` takes the calls that are meant for `wanted`. Port 0 stands for any. */
function covers(open: ListenAddress, wanted: ListenAddress): boolean {
  const takesHost =
    open.host === wanted.host || (isWildcard(open.host) && (!isIPv4(open.host) || isIPv4(wanted.host)))
  return takesHost && (wanted.port === 0 || wanted.port === open.port)
}

/** Where peers dial this node: at --fed-listen, and at each address that an invitation has had. */
export class PeerListeners {
  #open: Listener[] = []
  /** A server that could not listen, for the next attempt. */
  #spare: Server | undefined

  constructor(
    private readonly core: Core,
    private readonly table: PeerTable,
    private readonly keeper: ServerKeeper,
    private readonly servers: () => Promise<PeerServers>,
  ) {}

  get addresses(): ListenAddress[] {
    return this.#open.map(({ address }) => address)
  }

  /** The kept addresses at which the node does not listen. */
  get missing(): ListenAddress[] {
    return this.table.own.listen.filter((kept) => !this.addresses.some((open) => covers(open, kept)))
  }

  async open(wanted: ListenAddress, { tls }: NodeKey): Promise<Listener> {
    let server = this.#spare
    this.#spare = undefined
    if (!server) this.keeper.adoptPeerServer((server = (await this.servers()).create(tls)))
    this.core.stopping.throwIfAborted()
    const { port } = await this.keeper.listenOnTcp(server, wanted).catch((error: unknown) => {
      this.#spare = server
      throw error
    })
    const listener = { address: { host: wanted.host, port }, server }
    this.#set([...this.#open, listener])
    return listener
  }

  /** An address may be taken, or not be this machine's yet. That must not keep local agents from their daemon. */
  async openKept(): Promise<void> {
    const { key } = this.table.own
    for (const address of this.missing) {
      try {
        if (key) await this.open(address, key)
      } catch (error) {
        const fields = { listen: formatAddress(address), cause: messageOf(error) }
        this.core.log.error(fields, 'cannot listen for peers; the next sweep tries again')
      }
    }
  }

  /** Listens at `wanted` from now on, across restarts too, under `key`, which becomes the node's if it has none. */
  async add(wanted: ListenAddress, key: NodeKey): Promise<ListenAddress> {
    const { own } = this.table
    const already = this.addresses.find((open) => covers(open, wanted))
    if (already) return own.adopt(key).then(() => already)
    // A wildcard can't listen beside another address on its port, and takes that one's calls anyway.
    const isReplaced = (address: ListenAddress): boolean => covers(wanted, address)
    const replaced = this.#open.filter(({ address }) => isReplaced(address))
    for (const listener of replaced) this.#close(listener)
    let added: Listener | undefined
    try {
      added = await this.open(wanted, key)
      await own.adopt(key)
      await own.saveListen([...own.listen.filter((kept) => !isReplaced(kept)), added.address])
      return added.address
    } catch (error) {
      if (added) this.#close(added)
      for (const { address } of replaced) await this.open(address, key)
      throw error
    }
  }

  #close(listener: Listener): void {
    listener.server.close()
    this.#set(this.#open.filter((other) => other !== listener))
  }

  #set(listeners: Listener[]): void {
    this.#open = listeners
    this.table.isListening = listeners.length > 0
  }
}
