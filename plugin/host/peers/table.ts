import { EventEmitter } from 'node:events'
import type { PeerNode } from '../../contract.js'
import { messageOf } from '../../utilities/thrown.js'
import type { Core } from '../core.js'
import { PeerRefusal } from './answers.js'
import type { OwnNode } from './own-node.js'
import { Peer } from './peer.js'

/** The peers, as the peers file had them when it was last read. */
export class PeerTable extends EventEmitter<{ changed: []; linked: [Peer] }> {
  all: readonly Peer[] = []
  /** Whether peers can dial this node. */
  isListening = false

  constructor(
    private readonly core: Core,
    readonly own: OwnNode,
  ) {
    super()
    this.#read()
  }

  /** By real name or nickname. */
  find(node: string | undefined): Peer | undefined {
    return this.all.find(({ config }) => config.name === node || config.nickname === node)
  }

  /** As `find`, but it throws `not_found`. */
  named(node: string): Peer {
    const peer = this.find(node)
    if (!peer) throw new PeerRefusal('not_found', this.absence(node))
    return peer
  }

  withPin(pin: string | undefined): Peer | undefined {
    return this.all.find(({ config }) => config.pin === pin)
  }

  /** The real name of the peer that `node` names; undefined for this node. */
  resolve(node: string | undefined): string | undefined {
    if (node === undefined || node === this.core.node) return undefined
    return !this.find(node) && this.own.wasNamed(node) ? undefined : this.named(node).name
  }

  /** Why no peer has this name. */
  absence(node: string): string {
    const nickname = this.core.knownPeers.get(node)?.nickname
    if (nickname === undefined) return `no node is named ${JSON.stringify(node)} here or in the peers file`
    const successor = this.find(nickname)
    return successor
      ? `the key of ${nickname} has changed: it was the node ${node} and is now ${successor.name}, to which earlier messages and addresses do not carry over`
      : `the node ${node} (${nickname}) is no longer in the peers file`
  }

  /** A peer as plugins see it. */
  describe({ config, channel }: Peer): PeerNode {
    return {
      node: config.name,
      nickname: config.nickname,
      allow: config.allow,
      ...(!channel.isOpen && { reachable: false }),
      ...(!this.isListening && this.own.listen.length === 0 && !channel.dials && { reachesUs: false }),
    }
  }

  /** Reads the peers file again. A bad one is logged and changes nothing, and the answer is then false. */
  reload(): boolean {
    const { log } = this.core
    try {
      this.#read()
    } catch (error) {
      log.error(
        { cause: messageOf(error) },
        'could not read the peers file again; the peers stay as they were',
      )
      return false
    }
    log.info({ peers: this.all.length }, 'read the peers file again')
    this.emit('changed')
    return true
  }

  /** Records each peer's nickname, and when it was last seen. */
  async remember(): Promise<void> {
    const { knownPeers, writer, log } = this.core
    const changed = this.all
      .map(({ name, config, lastSeen }) => ({
        node: name,
        nickname: config.nickname,
        last_seen: lastSeen ?? null,
      }))
      .filter((row) => JSON.stringify(row) !== JSON.stringify(knownPeers.get(row.node)))
    if (changed.length === 0) return
    await writer
      .write(() => changed.forEach((row) => knownPeers.save(row)))
      .catch((error: unknown) => log.warn({ cause: messageOf(error) }, 'could not record the peers'))
  }

  /** A peer that has not moved keeps its connections. */
  #read(): void {
    const { key, peersFile } = this.own
    if (!key) return
    const before = this.all
    this.all = peersFile.read(key.name).map((config) => {
      const known = this.withPin(config.pin)
      if (known && known.config.address === config.address && known.config.dial === config.dial)
        return Object.assign(known, { config })
      const peer: Peer = new Peer(config, key.tls, this.core, () => this.emit('linked', peer))
      peer.lastSeen = known?.lastSeen ?? this.core.knownPeers.get(config.name)?.last_seen ?? undefined
      return peer
    })
    for (const peer of before) if (!this.all.includes(peer)) void peer.channel.close()
  }
}
