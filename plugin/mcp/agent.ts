import { DaemonLink } from '../client/link.js'
import { claimOwnAddress } from '../client/own-address.js'
import type { PathGuard } from '../platform/local-file.js'
import type { SessionOptions } from '../session/index.js'
import { createSession, memoryDirOf, type OpenSession } from '../session/session.js'
import { Retries } from './retries.js'
import { Turns } from './turns.js'

export interface AgentOptions {
  as?: string
  session: Omit<SessionOptions, 'client'>
  guard: PathGuard
  warn: (message: string) => void
}

/** One conversation: its address, its files, and all that its tools remember between calls. */
export interface Agent {
  sessionId: string
  session: OpenSession
  link: DaemonLink
  memoryDir: string
  guard: PathGuard
  retries: Retries
  /** Until one call of `inbox` has acknowledged its messages, the next would be offered the same. */
  inboxTurns: Turns
}

export async function openAgent({ as, session: options, guard, warn }: AgentOptions): Promise<Agent> {
  const { sessionId, stateDir } = options
  const link = new DaemonLink(async () => {
    const identity = as === undefined ? await claimOwnAddress(sessionId, stateDir) : { as }
    return { ...identity, stateDir, onWarning: warn }
  })
  return {
    sessionId,
    session: await createSession({ ...options, client: link.files }),
    link,
    memoryDir: memoryDirOf(options),
    guard,
    retries: new Retries(),
    inboxTurns: new Turns(),
  }
}
