// How a node that can't be dialled is reached. It keeps a link open to its peer, on which both sides show that they
// are alive. For each `+` on the link it opens one more connection, and there the two swap roles: the peer makes
// requests, and the node that dialled serves them.
import { once } from 'node:events'
import { type IncomingMessage, request } from 'node:http'
import { setTimeout as sleep } from 'node:timers/promises'
import type { TLSSocket } from 'node:tls'
import { messageOf } from '../../utilities/thrown.js'
import { CONNECT_TIMEOUT_MS } from './connections.js'

export const LINK_PROTOCOL = 'xmsg-link'
export const LINK_PATH = '/fed/v2/link'
export const REVERSED_PATH = '/fed/v2/link/connections'

const ALIVE = '\n'
const DIAL_AGAIN = '+'
const HEARTBEAT_MS = 5000
const SILENCE_MS = 20_000
const BACKOFF = { firstMs: 200, maxMs: 10_000 }
/** A peer of ours uses at most 8. */
const MAX_REVERSED = 32

/** Ends the link once the other side has been silent for too long. */
function keepAlive(socket: TLSSocket): void {
  const heartbeat = setInterval(() => socket.write(ALIVE), HEARTBEAT_MS)
  const silence = setTimeout(() => socket.destroy(), SILENCE_MS)
  socket
    .on('data', () => silence.refresh())
    .on('end', () => socket.destroy())
    .once('close', () => {
      clearInterval(heartbeat)
      clearTimeout(silence)
    })
}

/** A link that a peer has opened to this node. */
export class IncomingLink {
  readonly #waiting = new Set<(connection: TLSSocket | Error) => void>()

  constructor(readonly socket: TLSSocket) {
    keepAlive(socket)
    socket.once('close', () => this.#waiting.forEach((settle) => settle(new Error('its link was lost'))))
  }

  get wantsConnection(): boolean {
    return this.#waiting.size > 0
  }

  /** Asks the peer for a connection on which to make requests. */
  connect(): Promise<TLSSocket> {
    return new Promise((resolve, reject) => {
      const settle = (connection: TLSSocket | Error): void => {
        clearTimeout(timer)
        this.#waiting.delete(settle)
        if (connection instanceof Error) reject(connection)
        else resolve(connection)
      }
      const timer = setTimeout(() => settle(new Error('it did not dial back')), CONNECT_TIMEOUT_MS)
      this.#waiting.add(settle)
      this.socket.write(DIAL_AGAIN)
    })
  }

  /** Hands over a connection that `connect` has asked for. */
  supply(connection: TLSSocket): void {
    const [first] = this.#waiting
    first?.(connection)
  }
}

/** The peer answered, but not by taking the link, as an xmsg or an older release does. */
class LinkRefused extends Error {}

interface DialerHooks {
  connect(signal: AbortSignal): Promise<TLSSocket>
  /** Serves the peer's requests on a reversed connection. */
  serve(connection: TLSSocket): void
  /** Called with the link each time that it is up. */
  linked(link: TLSSocket): void
  /** Called for the first of a run of failed attempts. */
  failed(cause: string): void
}

/** Keeps a link open to a peer, until `stop`. */
export class Dialer {
  /** Whether the peer's last answer was that it takes no link. */
  refused = false
  readonly #stopping = new AbortController()
  readonly #sockets = new Set<TLSSocket>()
  #pause: AbortController | undefined

  constructor(private readonly hooks: DialerHooks) {
    void this.#run()
  }

  /** Cuts the pause before the next attempt short. */
  hurry(): void {
    this.#pause?.abort()
  }

  stop(): void {
    this.#stopping.abort()
    this.hurry()
    this.#hangUp()
  }

  async #run(): Promise<void> {
    const { signal } = this.#stopping
    for (let failures = 0; !signal.aborted; failures++) {
      try {
        const link = await this.#upgrade(LINK_PATH)
        const since = performance.now()
        this.refused = false
        await this.#hold(link)
        // A link that ends at once, as when two daemons share a key, counts as a failure.
        if (performance.now() - since > HEARTBEAT_MS) failures = -1
      } catch (error) {
        this.refused = error instanceof LinkRefused
        if (failures === 0 && !signal.aborted) this.hooks.failed(messageOf(error))
      }
      this.#hangUp()
      this.#pause = new AbortController()
      const pauseMs = Math.min(BACKOFF.firstMs * 2 ** failures, BACKOFF.maxMs) * (0.5 + Math.random() / 2)
      await sleep(pauseMs, undefined, { signal: this.#pause.signal, ref: false }).catch(() => undefined)
    }
  }

  async #hold(link: TLSSocket): Promise<void> {
    let reversed = 0
    const dialAgain = async (): Promise<void> => {
      const connection = await this.#upgrade(REVERSED_PATH)
      this.hooks.serve(connection)
      await once(connection, 'close')
    }
    keepAlive(link)
    link.on('data', (bytes: Buffer) => {
      for (const mark of bytes.toString('latin1')) {
        if (mark !== DIAL_AGAIN || reversed >= MAX_REVERSED) continue
        reversed++
        // The peer learns of a failure by its own timeout.
        void dialAgain()
          .catch(() => undefined)
          .then(() => reversed--)
      }
    })
    this.hooks.linked(link)
    await new Promise((resolve) => link.once('close', resolve))
  }

  async #upgrade(path: string): Promise<TLSSocket> {
    const socket = await this.hooks.connect(this.#stopping.signal)
    this.#sockets.add(socket.once('close', () => this.#sockets.delete(socket)))
    const timer = setTimeout(() => socket.destroy(new Error('it did not answer')), CONNECT_TIMEOUT_MS)
    try {
      const headers = { connection: 'upgrade', upgrade: LINK_PROTOCOL }
      const asking = request({ path, headers, createConnection: () => socket }).end()
      asking.once('response', ({ statusCode }: IncomingMessage) =>
        asking.destroy(new LinkRefused(`it takes no link (HTTP ${statusCode}), as an older node does not`)),
      )
      const [, , head] = (await once(asking, 'upgrade')) as [unknown, unknown, Buffer]
      if (head.length > 0) socket.unshift(head)
      return socket
    } finally {
      clearTimeout(timer)
    }
  }

  #hangUp(): void {
    for (const socket of this.#sockets) socket.destroy()
  }
}
