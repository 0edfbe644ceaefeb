import { once } from 'node:events'
import { setTimeout as sleep } from 'node:timers/promises'
import type { HeldCall, Peers } from '../../contract.js'
import { messageOf } from '../../utilities/thrown.js'
import type { JoinedPeer, JoinPeerRequest, PeerStatus } from '../../wire/types.js'
import type { ListenAddress } from '../options.js'
import type { StoredItem } from '../store/items.js'
import { Arrivals } from './arrivals.js'
import { CONNECT_TIMEOUT_MS } from './connections.js'
import { PeerCourier } from './courier.js'
import { PeerListeners, type ServerKeeper } from './listeners.js'
import { Outbox } from './outbox.js'
import { Pairing } from './pairing.js'
import type { RouteParts } from './routes.js'
import type { PeerServers } from './server.js'
import { storedStatus } from './status.js'
import type { PeerTable } from './table.js'

/** How long a caller's `replies` waits for a peer that is asked for more. */
const PULL_WAIT_MS = 2000

interface NetworkParts extends Omit<RouteParts, 'arrivals'> {
  heldCallAnswered: (itemId: string, call: HeldCall) => void
}

/** What plugins are lent. They are mounted before the network is made, so that is asked for only when it is used. */
export function lendPeers(table: PeerTable, network: () => PeerNetwork): Peers {
  return {
    find: (node) => {
      const peer = table.all.find(({ name }) => name === node)
      return peer && table.describe(peer)
    },
    absence: (node) => table.absence(node),
    call: async (node, call) => table.named(node).call(call),
    hold: (itemId, call) => network().outbox.holdCall(itemId, call),
  }
}

/** All that the host does with other nodes, and its start and end. */
export class PeerNetwork {
  readonly table: PeerTable
  readonly outbox: Outbox
  readonly courier: PeerCourier
  /** These two are there once it has started. */
  listeners!: PeerListeners
  pairing!: Pairing
  readonly #arrivals: Arrivals
  #servers: Promise<PeerServers> | undefined

  constructor(private readonly parts: NetworkParts) {
    const { core, table, fields, messages } = parts
    this.table = table
    this.outbox = new Outbox(core, table, parts, parts.heldCallAnswered)
    this.courier = new PeerCourier(core, table, fields, this.outbox)
    this.#arrivals = new Arrivals(core, fields, messages)
  }

  get holdsMail(): boolean {
    return this.parts.core.outbox.nodes().length > 0
  }

  /** Listens, dials, and goes on with what is held. `listen` is --fed-listen. */
  async start(keeper: ServerKeeper, listen: ListenAddress | undefined): Promise<void> {
    const { core, table } = this.parts
    const servers = (): Promise<PeerServers> => (this.#servers ??= this.#makeServers(keeper))
    this.listeners = new PeerListeners(core, table, keeper, servers)
    this.pairing = new Pairing(core, table, this.listeners, this.outbox)
    table.on('changed', () => void this.#peersChanged(servers))
    table.on('linked', ({ name }) => this.outbox.resume(name))
    core.stopping.addEventListener('abort', () => table.all.forEach(({ channel }) => channel.unlink()))
    if (listen && table.own.key) await this.listeners.open(listen, table.own.key)
    await this.listeners.openKept()
    await this.#peersChanged(servers)
  }

  /** As `pairing.join`, but it waits for the link, so that the other node can call as soon as this returns. */
  async join(request: JoinPeerRequest): Promise<JoinedPeer> {
    const joined = await this.pairing.join(request)
    const signal = AbortSignal.timeout(CONNECT_TIMEOUT_MS)
    while (!signal.aborted && !this.table.find(joined.node)?.channel.isLinked)
      await once(this.table, 'linked', { signal }).catch(() => undefined)
    return joined
  }

  /** Each peer's state and held mail. A peer without a link is asked, which may take 5 s. */
  statuses(): Promise<PeerStatus[]> {
    return Promise.all(
      this.table.all.map(async (peer) => {
        const whyDown = await peer.whyDown()
        const stored = storedStatus(this.parts.core, peer.config)
        return {
          ...stored,
          state: whyDown === undefined ? 'up' : 'down',
          last_seen: peer.lastSeen ?? null,
          detail: whyDown ?? (stored.held > 0 ? peer.whyHeld : undefined),
        }
      }),
    )
  }

  /** Asks an item's peer for replies that it could not push. A peer with a link is ours, and pushes them later. */
  async pullReplies({ id, recipient }: StoredItem): Promise<void> {
    const peer = this.table.find(recipient.node)
    if (!peer?.config.allow.includes('reply') || peer.config.address === undefined || peer.channel.dials)
      return
    const isWorthWaiting = peer.mayAskForReplies
    const pulled = this.#arrivals.pull(peer, id)
    if (isWorthWaiting) await Promise.race([pulled, sleep(PULL_WAIT_MS, undefined, { ref: false })])
  }

  async sweep(time: number): Promise<void> {
    await this.listeners.openKept()
    await this.table.remember()
    await this.outbox.sweep(time)
  }

  async close(): Promise<void> {
    await Promise.all(this.table.all.map(({ channel }) => channel.close()))
    await this.outbox.close()
    await this.table.remember()
  }

  async #peersChanged(servers: () => Promise<PeerServers>): Promise<void> {
    const { core, table } = this.parts
    // A daemon that was started without its --fed-* flags has not lost its peers, and keeps their mail.
    if (!table.own.key) return
    try {
      if (table.all.some(({ config }) => config.dial)) {
        const made = await servers()
        if (core.stopping.aborted) return
        for (const peer of table.all) peer.channel.keepLinked((socket) => made.serveReversed(peer, socket))
      }
      await Promise.all([table.remember(), this.outbox.peersChanged()])
    } catch (error) {
      core.log.warn({ cause: messageOf(error) }, 'could not act on a change of the peers')
    }
  }

  async #makeServers(keeper: ServerKeeper): Promise<PeerServers> {
    // Loaded only here, since a TLS server costs memory that most daemons have no use for.
    const { PeerServers } = await import('./server.js')
    const servers = new PeerServers({ ...this.parts, arrivals: this.#arrivals }, (pin, secret) =>
      this.pairing.admit(pin, secret),
    )
    keeper.adoptPeerServer(servers.reversed)
    return servers
  }
}
