import { DaemonLink } from '../client/link.js'
import { chooseIdentity } from '../client/own-address.js'
import type { PathGuard } from '../platform/path-guard.js'
import type { SessionOptions } from '../session/index.js'
import { createSession, memoryDirOf, type OpenSession } from '../session/session.js'
import { Retries } from './retries.js'
import { Turns } from './turns.js'
import { startWaking, type Waker } from './wake/index.js'

/** How long a call waits for a file that is still arriving from another node, before it says how far that is. */
const ARRIVAL_WAIT_SECONDS = 10

/** What all agents of one server have in common. */
export interface AgentSettings {
  as?: string
  session: Omit<SessionOptions, 'sessionId' | 'client'>
  guard: PathGuard
  wake?: boolean
  warn: (message: string) => void
}

export interface Conversation {
  sessionId: string
  /** True when `sessionId` is a Codex thread's id. */
  isThread: boolean
  clientName: string
  inboxTurns: Turns
}

/** One conversation: its address, its files, and all that its tools remember between calls. */
export interface Agent {
  sessionId: string
  session: OpenSession
  link: DaemonLink
  memoryDir: string
  /** The server's own guard. The daemon's protected paths are closed as well. */
  guard: PathGuard
  retries: Retries
  /** Until one call of `inbox` has acknowledged its messages, the next would be offered the same. */
  inboxTurns: Turns
  waker?: Waker
  close(): Promise<void>
}

/** The agent holds a connection from now on, so that others can find it and write to it. */
export async function openAgent(settings: AgentSettings, conversation: Conversation): Promise<Agent> {
  const { as, guard, warn } = settings
  const { stateDir } = settings.session
  const { sessionId, isThread, clientName, inboxTurns } = conversation
  const link = new DaemonLink(async () => ({
    ...(await chooseIdentity({ as, session: sessionId, thread: isThread, claim: true, stateDir })),
    arrivalWait: ARRIVAL_WAIT_SECONDS,
    onWarning: warn,
  }))
  const session = await createSession({ ...settings.session, sessionId, client: link.files })
  link.stayConnected()
  const threadId = isThread ? sessionId : undefined
  const waker = settings.wake
    ? startWaking({ clientName, threadId, client: () => link.client(), warn })
    : undefined
  return {
    sessionId,
    session,
    link,
    memoryDir: memoryDirOf(settings.session),
    guard,
    retries: new Retries(),
    inboxTurns,
    waker,
    async close() {
      await waker?.stop()
      await link.close()
    },
  }
}
