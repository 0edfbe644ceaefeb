import type { Socket } from 'node:net'
import type { Logger } from '../../contract.js'
import { openFilesLimit } from '../../platform/open-files.js'
import { XmsgError } from '../../wire/errors.js'
import { MAX_CONNECTIONS } from '../limits.js'

export type ListenerKind = keyof typeof MAX_CONNECTIONS

/** A refused caller has a moment to make its request, since it would not read an answer that came before that. */
const REFUSAL_WAIT_MS = 1000
const MAX_BEING_REFUSED = 32
/** Descriptors kept for the database, the files that are being read, calls to peers, and callers being refused. */
const RESERVED_DESCRIPTORS = 64 + MAX_BEING_REFUSED

/** Counts connections, and tells those past the limit why they are refused. */
export class ConnectionGate {
  readonly #open = new Set<Socket>()
  readonly #counts: Record<ListenerKind, number> = { local: 0, tcp: 0, peers: 0 }
  /** Each refused connection that is still open, with the function that answers it and hangs up. */
  readonly #beingRefused = new Map<Socket, () => void>()
  readonly #descriptors = Math.max(openFilesLimit() - RESERVED_DESCRIPTORS, 16)
  #lastClosed = performance.now()

  constructor(private readonly log: Logger) {}

  /** 0 while a connection is open. */
  get idleSeconds(): number {
    return this.#open.size > 0 ? 0 : (performance.now() - this.#lastClosed) / 1000
  }

  /** False when the connection was refused. `spell` writes a refusal in the listener's protocol. */
  admit(socket: Socket, kind: ListenerKind, spell: (refusal: XmsgError) => string): boolean {
    const cause = this.#reachedLimit(kind)
    if (cause) {
      this.log.warn({ listener: kind }, `refused a connection: ${cause}`)
      this.#refuse(socket, spell(new XmsgError('service_unavailable', `${cause}; try again later`)))
      return false
    }
    this.#open.add(socket)
    this.#counts[kind]++
    socket.once('close', () => {
      this.#open.delete(socket)
      this.#counts[kind]--
      this.#lastClosed = performance.now()
    })
    return true
  }

  cutAll(): void {
    for (const socket of this.#open) socket.destroy()
  }

  #reachedLimit(kind: ListenerKind): string | undefined {
    const count = this.#counts[kind]
    if (count >= MAX_CONNECTIONS[kind]) return `the daemon has reached its limit of ${count} connections`
    // Callers from the network never get all of the descriptors.
    const share = kind === 'local' ? this.#descriptors : this.#descriptors / 3
    if (count < share && this.#open.size < this.#descriptors) return undefined
    return `the daemon has too many connections for its limit on open files (ulimit -n)`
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
