import type { Socket } from 'node:net'
import type { Logger } from '../../contract.js'
import { openFilesLimit } from '../../platform/open-files.js'
import { XmsgError } from '../../wire/errors.js'
import { MAX_CONNECTIONS, MAX_ON_TRIAL } from '../limits.js'

export type ListenerKind = keyof typeof MAX_CONNECTIONS

/** A refused caller has a moment to make its request, since it would not read an answer that came before that. */
const REFUSAL_WAIT_MS = 1000
const MAX_BEING_REFUSED = 32
/** Descriptors kept for the database, the files that are being read, calls to peers, and callers being refused. */
const RESERVED_DESCRIPTORS = 64 + MAX_BEING_REFUSED
/** How long a caller on trial has to show a token or a certificate. */
const TRIAL_MS = 10_000

/** The connections of one kind of listener. Each set has the oldest first. */
interface Connections {
  /** Those that count against its limit. */
  seated: Set<Socket>
  /** Those of them, from the network, that have shown no token and no pinned certificate. */
  strangers: Set<Socket>
  /** Those that came past the limit, and may yet take a stranger's place. */
  onTrial: Set<Socket>
}

function noConnections(): Connections {
  return { seated: new Set(), strangers: new Set(), onTrial: new Set() }
}

/** The same for a TCP connection and for the TLS connection over it. */
function endsOf({ localAddress, localPort, remoteAddress, remotePort }: Socket): string {
  return `${localAddress} ${localPort} ${remoteAddress} ${remotePort}`
}

/** Counts connections, tells those past the limit why they are refused, and keeps room for known callers. */
export class ConnectionGate {
  readonly #open = new Set<Socket>()
  readonly #kinds: Record<ListenerKind, Connections> = {
    local: noConnections(),
    tcp: noConnections(),
    peers: noConnections(),
  }
  readonly #peersByEnds = new Map<string, Socket>()
  /** Each refused connection that is still open, with the function that answers it and hangs up. */
  readonly #beingRefused = new Map<Socket, () => void>()
  readonly #descriptors = Math.max(openFilesLimit() - RESERVED_DESCRIPTORS, 16)
  #lastClosed = performance.now()

  constructor(private readonly log: Logger) {}

  /** 0 while a connection is open. */
  get idleSeconds(): number {
    return this.#open.size > 0 ? 0 : (performance.now() - this.#lastClosed) / 1000
  }

  count(kind: ListenerKind): number {
    return this.#kinds[kind].seated.size
  }

  /** False when the connection was refused. `spell` writes a refusal in the listener's protocol. */
  admit(socket: Socket, kind: ListenerKind, spell: (refusal: XmsgError) => string): boolean {
    const { seated, strangers, onTrial } = this.#kinds[kind]
    const cause = this.#reachedLimit(kind)
    if (cause && (strangers.size === 0 || this.#open.size >= this.#descriptors)) {
      this.#refuse(socket, spell(this.#refusal(kind, cause)))
      return false
    }
    this.#open.add(socket)
    socket.once('close', () => {
      for (const set of [this.#open, seated, strangers, onTrial]) set.delete(socket)
      this.#lastClosed = performance.now()
    })
    if (kind === 'peers') {
      const ends = endsOf(socket)
      this.#peersByEnds.set(ends, socket)
      socket.once('close', () => this.#peersByEnds.delete(ends))
    }
    if (cause) this.#putOnTrial(socket, onTrial)
    else {
      seated.add(socket)
      if (kind !== 'local') strangers.add(socket)
    }
    return true
  }

  /**
   * Told who has turned out to call on a connection from the network. A known caller on trial takes the place of the
   * oldest stranger. Gives the refusal for a caller who can't stay.
   */
  seat(connection: Socket, kind: 'tcp' | 'peers', { isKnown }: { isKnown: boolean }): XmsgError | undefined {
    const socket = kind === 'peers' ? (this.#peersByEnds.get(endsOf(connection)) ?? connection) : connection
    const { seated, strangers, onTrial } = this.#kinds[kind]
    if (isKnown) strangers.delete(socket)
    if (!onTrial.has(socket)) return undefined
    const cause = this.#reachedLimit(kind)
    if (cause) {
      const [oldest] = strangers
      if (!isKnown || !oldest) return this.#refusal(kind, cause)
      this.log.warn({ listener: kind }, "cut a stranger's connection, to make room for a known caller")
      for (const set of [seated, strangers]) set.delete(oldest)
      oldest.destroy()
    }
    onTrial.delete(socket)
    seated.add(socket)
    if (!isKnown) strangers.add(socket)
    return undefined
  }

  cutAll(): void {
    for (const socket of this.#open) socket.destroy()
  }

  #putOnTrial(socket: Socket, onTrial: Set<Socket>): void {
    const [oldest] = onTrial.add(socket)
    const most = Math.min(MAX_ON_TRIAL, this.#descriptors / 12)
    if (onTrial.size > most && onTrial.delete(oldest!)) oldest!.destroy()
    const timer = setTimeout(() => onTrial.has(socket) && socket.destroy(), TRIAL_MS)
    socket.once('close', () => clearTimeout(timer))
  }

  #reachedLimit(kind: ListenerKind): string | undefined {
    const count = this.count(kind)
    if (count >= MAX_CONNECTIONS[kind]) return `the daemon has reached its limit of ${count} connections`
    // Callers from the network never get all of the descriptors.
    const share = kind === 'local' ? this.#descriptors : this.#descriptors / 3
    if (count < share && this.#open.size < this.#descriptors) return undefined
    return `the daemon has too many connections for its limit on open files (ulimit -n)`
  }

  #refusal(kind: ListenerKind, cause: string): XmsgError {
    this.log.warn({ listener: kind }, `refused a connection: ${cause}`)
    return new XmsgError('service_unavailable', `${cause}; try again later`)
  }

  #refuse(socket: Socket, refusal: string): void {
    const answer = (): void => {
      clearTimeout(timer)
      this.#beingRefused.delete(socket)
      socket.write(refusal)
      socket.destroy()
    }
    const timer = setTimeout(answer, REFUSAL_WAIT_MS)
    socket.on('error', () => socket.destroy()).once('data', answer)
    this.#beingRefused.set(socket, answer)
    const [answerOldest] = this.#beingRefused.values()
    if (this.#beingRefused.size > MAX_BEING_REFUSED) answerOldest?.()
  }
}
