import type { TLSSocket } from 'node:tls'
import type { Pool } from 'undici'
import type { Logger } from '../../contract.js'
import type { TlsIdentity } from './own-node.js'
import type { PeerConfig } from './peers-file.js'
import { connectPinned, poolOver } from './connections.js'
import { Dialer, IncomingLink } from './link.js'

/** A plugin's call may take any time, so long as the peer is never silent for this long. */
export const SILENCE_MS = 20_000

/** Plugins have connections of their own, so that a message never waits behind a file. xmsg takes 8 in all. */
export const POOLS = {
  host: { connections: 3 },
  plugins: { connections: 5, headersTimeout: SILENCE_MS, bodyTimeout: SILENCE_MS },
} as const

interface ChannelContext {
  tls: TlsIdentity
  log: Logger
  /** A link has come up or gone down, whichever side dialled. */
  linkChanged(isUp: boolean): void
  /** Something has come from the peer. */
  heard(): void
}

/** The connections to one peer: those that this node dials, and those that the peer dials for it. */
export class Channel {
  #pools: Partial<Record<keyof typeof POOLS, Promise<Pool>>> = {}
  readonly #links = new Set<TLSSocket>()
  #incoming: IncomingLink | undefined
  #dialer: Dialer | undefined
  #isClosed = false

  constructor(
    private readonly config: () => PeerConfig,
    private readonly context: ChannelContext,
  ) {}

  get isLinked(): boolean {
    return this.#links.size > 0
  }

  /** Whether this node has any way to call the peer. */
  get isOpen(): boolean {
    return this.config().address !== undefined || this.#incoming !== undefined
  }

  /** Whether this node dials the peer, and the peer has not said that it has no use for that. */
  get dials(): boolean {
    return this.config().dial && !this.#dialer?.refused
  }

  get wantsConnection(): boolean {
    return this.#incoming?.wantsConnection ?? false
  }

  pool(use: keyof typeof POOLS): Promise<Pool> {
    const { address, name } = this.config()
    if (use === 'host') this.#dialer?.hurry()
    return (this.#pools[use] ??= poolOver(
      address ?? name,
      () => this.#incoming?.connect() ?? this.#dial(),
      POOLS[use],
    ))
  }

  /** Starts to keep a link open, if the peer's entry asks for that. */
  keepLinked(serve: (connection: TLSSocket) => void): void {
    if (!this.config().dial) return
    this.#dialer ??= new Dialer({
      connect: (signal) => this.#dial(signal),
      serve,
      linked: (link) => this.#watch(link),
      failed: (cause) =>
        this.context.log.warn({ peer: this.config().nickname, cause }, 'could not dial a peer; trying again'),
    })
  }

  /** A peer has one link. It dials again only when it has lost the last, which this side may not have noticed yet. */
  acceptLink(socket: TLSSocket): void {
    if (this.#incoming) this.#drop(this.#incoming.socket)
    this.#incoming = new IncomingLink(socket)
    this.#watch(socket)
  }

  acceptReversed(socket: TLSSocket): void {
    this.#incoming?.supply(socket)
  }

  /** Links would keep a listener from closing, so they end before it does. */
  unlink(): void {
    this.#dialer?.stop()
    for (const link of this.#links) this.#drop(link)
  }

  close(): Promise<unknown> {
    this.#isClosed = true
    this.unlink()
    return this.#closePools()
  }

  async #dial(signal?: AbortSignal): Promise<TLSSocket> {
    const { address, pin } = this.config()
    if (this.#isClosed) throw new Error('its connections were closed')
    if (address === undefined) throw new Error('it has no address, and has not dialled this node')
    return connectPinned(address, pin, this.context.tls, signal)
  }

  #watch(link: TLSSocket): void {
    this.#links.add(link.on('data', () => this.context.heard()).once('close', () => this.#drop(link)))
    this.context.log.info({ peer: this.config().nickname }, 'a link to a peer is up')
    this.context.heard()
    this.context.linkChanged(true)
  }

  /** Whatever has killed the link has likely killed the other connections too, and they would only time out. */
  #drop(link: TLSSocket): void {
    if (!this.#links.delete(link)) return
    if (this.#incoming?.socket === link) this.#incoming = undefined
    link.destroy()
    void this.#closePools()
    this.context.log.info({ peer: this.config().nickname }, 'a link to a peer is down')
    this.context.linkChanged(false)
  }

  #closePools(): Promise<unknown> {
    const pools = Object.values(this.#pools)
    this.#pools = {}
    return Promise.all(
      pools.map(async (pool) => (await pool).destroy(new Error('its connections were closed'))),
    )
  }
}
