import type { Socket } from 'node:net'
import { XmsgError } from '../wire/errors.js'
import { platform } from '../platform/index.js'
import type { Party } from './parties.js'

const MAX_PARENTS = 32

/** The process at the other end of a socket. */
export interface CallingProcess {
  pid: number
  /** It and its ancestors, nearest first, each as a key that a reused pid does not repeat. */
  lineage: string[]
}

/** Returns the refusal, rather than throwing it, for the connection to give as its answer. */
export function callingProcess(socket: Socket): CallingProcess | XmsgError {
  const { tracer } = platform()
  const peer = tracer?.peerOf(socket)
  if (!tracer || !peer || peer.uid !== process.getuid?.()) {
    return new XmsgError('denied', 'callers must run as the same user as the daemon')
  }
  if (peer.pid === 0) {
    return new XmsgError(
      'denied',
      "the caller is not visible in the parts's PID namespace, so it can't be identified; run both in one namespace",
    )
  }
  return { pid: peer.pid, lineage: tracer.lineageOf(peer.pid, MAX_PARENTS) }
}

/** Which processes are registered, and so who a caller is. */
export class ProcessRegistry {
  /** A process that is still registering has no party yet. */
  readonly #parties = new Map<string, Party | undefined>()
  readonly #harnesses = new Set<CallingProcess>()

  /** Makes a process the party that `register` gives; returns that party, and the way to undo it. */
  async claim(
    { lineage: [key = ''] }: CallingProcess,
    register: () => Promise<Party>,
  ): Promise<{ party: Party; unclaim: () => void }> {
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
  addHarness(harness: CallingProcess): () => void {
    this.#harnesses.add(harness)
    return () => this.#harnesses.delete(harness)
  }

  /** The nearest registered ancestor's party. A service stands only for its own process. */
  trace({ lineage }: CallingProcess): Party | undefined {
    for (const [depth, key] of lineage.entries()) {
      const party = this.#parties.get(key)
      if (party && (party.kind !== 'service' || depth === 0)) return party
      for (const harness of this.#harnesses) if (harness.lineage[0] === key) return undefined
    }
    return undefined
  }
}
