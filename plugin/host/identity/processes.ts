// Knowing a caller by its process. This is how xmsg's own clients, which carry no credential, are identified.
import type { Socket } from 'node:net'
import { platform } from '../../platform/index.js'
import { messageOf } from '../../utilities/thrown.js'
import { XmsgError } from '../../wire/errors.js'
import type { Party } from '../parties.js'

const MAX_PARENTS = 32

/** The process at the other end of a socket. */
export interface CallingProcess {
  /** Absent where the platform can't trace, and for a process outside the daemon's PID namespace. */
  pid?: number
  /** It and its ancestors, nearest first, each as a key that a reused pid does not repeat. */
  lineage: string[]
  /** Set for a process that the daemon should be able to trace, but can't see. It needs a credential. */
  invisible?: XmsgError
}

/** Returns the refusal, rather than throwing it, for the connection to give as its answer. */
export function callingProcess(socket: Socket): CallingProcess | XmsgError {
  const { tracer } = platform()
  // Without a tracer, the mode of the sockets' folder is what keeps other users out.
  if (!tracer) return { lineage: [] }
  const peer = tracer.peerOf(socket)
  if (!peer || peer.uid !== process.getuid?.()) {
    return new XmsgError('denied', 'callers must run as the same user as the daemon, or use a token')
  }
  if (peer.pid === 0) {
    const detail =
      "the caller is not visible in the daemon's PID namespace, so it can't be identified; run both in one namespace, or use a credential or a token"
    return { lineage: [], invisible: new XmsgError('denied', detail) }
  }
  try {
    return { pid: peer.pid, lineage: tracer.lineageOf(peer.pid, MAX_PARENTS) }
  } catch (cause) {
    const detail = `the daemon could not look up the calling process (${messageOf(cause)}); try again`
    return new XmsgError('service_unavailable', detail, { cause })
  }
}

/** Which processes are registered, and so who a caller without a credential is. */
export class ProcessRegistry {
  /** A process that is still registering has no party yet. */
  readonly #parties = new Map<string, Party | undefined>()
  /** For each process that is a plugin harness, how many connections it has. */
  readonly #harnesses = new Map<string, number>()

  /**
   * Makes a process the party that `register` gives; returns that party, and the way to undo it. With `mayShare`, a
   * process that already is a party registers all the same, and stays known as the first.
   */
  async claim(
    { lineage: [key], invisible }: CallingProcess,
    register: () => Promise<Party>,
    { mayShare }: { mayShare: boolean },
  ): Promise<{ party: Party; unclaim: () => void }> {
    if (invisible && !mayShare) throw invisible
    if (key === undefined || (mayShare && this.#parties.has(key)))
      return { party: await register(), unclaim() {} }
    if (this.#parties.has(key)) {
      throw new XmsgError('process_already_registered', 'this process already holds a session or a service')
    }
    const unclaim = (): void => void this.#parties.delete(key)
    this.#parties.set(key, undefined)
    try {
      const party = await register()
      this.#parties.set(key, party)
      return { party, unclaim }
    } catch (error) {
      unclaim()
      throw error
    }
  }

  /** Marks a process as a plugin harness, whose sessions can't be told apart by pid. Returns the way to undo it. */
  addHarness({ lineage: [key = ''] }: CallingProcess): () => void {
    const count = (change: number): void => {
      const connections = (this.#harnesses.get(key) ?? 0) + change
      if (connections > 0) this.#harnesses.set(key, connections)
      else this.#harnesses.delete(key)
    }
    count(1)
    return () => count(-1)
  }

  /** The nearest registered ancestor's party. A service stands only for its own process. */
  trace({ lineage, invisible }: CallingProcess): Party | undefined {
    if (invisible) throw invisible
    for (const [depth, key] of lineage.entries()) {
      const party = this.#parties.get(key)
      if (party && (party.kind !== 'service' || depth === 0)) return party
      if (this.#harnesses.has(key)) return undefined
    }
    return undefined
  }
}
