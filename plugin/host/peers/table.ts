import { EventEmitter } from 'node:events'
import type { Logger, PeerNode, Peers } from '../../contract.js'
import { messageOf } from '../../wire/errors.js'
import { PeerRefusal } from './answers.js'
import type { Federation, PeerConfig } from './config.js'
import { Peer } from './peer.js'

export function peerNodeOf({ name, nickname, allow }: PeerConfig): PeerNode {
  return { node: name, nickname, allow }
}

/** The peers, as the peers file had them when it was last read. */
export class PeerTable extends EventEmitter<{ changed: [] }> {
  all: readonly Peer[] = []

  constructor(private readonly federation: Federation | undefined) {
    super()
    this.#replace(federation?.peers ?? [])
  }

  /** By real name or nickname. */
  named(node: string | undefined): Peer {
    const peer = this.all.find(({ config }) => config.name === node || config.nickname === node)
    if (!peer)
      throw new PeerRefusal('not_found', `no node is named ${JSON.stringify(node)} here or in the peers file`)
    return peer
  }

  withPin(pin: string | undefined): Peer | undefined {
    return this.all.find(({ config }) => config.pin === pin)
  }

  /** Reads the peers file again. A bad one is logged and changes nothing, and the answer is then false. */
  reload(log: Logger): boolean {
    try {
      this.#replace(this.federation?.readPeers() ?? [])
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

  /** What plugins are lent. */
  lend(): Peers {
    return {
      find: (node) => {
        const peer = this.all.find(({ name }) => name === node)
        return peer && peerNodeOf(peer.config)
      },
      call: async (node, call) => this.named(node).call(call),
    }
  }

  async close(): Promise<void> {
    await Promise.all(this.all.map((peer) => peer.close()))
  }

  /** A peer that has not moved keeps its connections. */
  #replace(configs: readonly PeerConfig[]): void {
    const before = this.all
    this.all = configs.map((config) => {
      const known = this.withPin(config.pin)
      if (known?.config.origin.href !== config.origin.href) return new Peer(config, this.federation!.tls)
      known.config = config
      return known
    })
    for (const peer of before) if (!this.all.includes(peer)) void peer.close()
  }
}
