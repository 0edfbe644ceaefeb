import pLimit, { type LimitFunction } from 'p-limit'
import { DaemonLink } from '../client/link.js'
import { chooseIdentity } from '../client/identity/own-address.js'
import type { ConnectOptions } from '../client/types.js'
import type { PathPolicy } from '../outgoing/guard.js'
import type { StageOptions } from '../outgoing/stage.js'
import type { SessionOptions } from '../session/index.js'
import { createSession, memoryDirOf, type OpenSession } from '../session/session.js'
import { Retries } from './retries.js'
import { startWaking, type Waker } from './wake.js'

/** How long a call waits for a file that is still arriving from another node, before it says how far that is. */
const ARRIVAL_WAIT_SECONDS = 10

/** What all agents of one server have in common. */
export interface AgentSettings {
  as?: string
  session: Omit<SessionOptions, 'sessionId' | 'client'>
  policy: PathPolicy
  wake?: boolean
  warn: (message: string) => void
}

interface Conversation {
  sessionId: string
  /** True when `sessionId` is a Codex thread's id. */
  isThread: boolean
  clientName: string
}

/** An address at the daemon. */
export interface Mailbox {
  link: DaemonLink
  /** Until one call of `inbox` has acknowledged its messages, the next would be offered the same. */
  inboxTurns: LimitFunction
}

/** One conversation: its address, its files, and all that its tools remember between calls. */
export interface Agent extends Mailbox {
  sessionId: string
  session: OpenSession
  memoryDir: string
  policy: Pick<StageOptions, 'roots' | 'stateDir' | 'secrets'>
  retries: Retries
  waker?: Waker
  close(): Promise<void>
}

/** Also notes the choice, so that the commands in the conversation's shell make the same. */
function claimIdentity({ as, session }: AgentSettings, conversation: Conversation): Promise<ConnectOptions> {
  const { sessionId, isThread } = conversation
  return chooseIdentity({ as, session: sessionId, thread: isThread, claim: true, stateDir: session.stateDir })
}

/** It holds a connection from now on, so that others can find the address and write to it. */
export function openMailbox(settings: AgentSettings, conversation: Conversation): Mailbox {
  const link = new DaemonLink(async () => ({
    ...(await claimIdentity(settings, conversation)),
    arrivalWait: ARRIVAL_WAIT_SECONDS,
    onWarning: settings.warn,
  }))
  link.stayConnected()
  return { link, inboxTurns: pLimit(1) }
}

/** The agent has a mailbox of its own, unless it is given a `shared` one, which it leaves open. */
export async function openAgent(
  settings: AgentSettings,
  conversation: Conversation,
  shared?: Mailbox,
): Promise<Agent> {
  const { policy, warn } = settings
  const { sessionId, isThread, clientName } = conversation
  if (shared) await claimIdentity(settings, conversation)
  const { link, inboxTurns } = shared ?? openMailbox(settings, conversation)
  const closeOwnLink = async (): Promise<void> => {
    if (!shared) await link.close()
  }
  const session = await createSession({ ...settings.session, sessionId, client: link.files }).catch(
    async (error: unknown) => {
      await closeOwnLink()
      throw error
    },
  )
  const threadId = isThread ? sessionId : undefined
  const waker = settings.wake
    ? startWaking({ clientName, threadId, client: () => link.client(), warn })
    : undefined
  return {
    sessionId,
    session,
    link,
    inboxTurns,
    memoryDir: memoryDirOf(settings.session),
    policy: { ...policy, stateDir: settings.session.stateDir, secrets: settings.session.secrets },
    retries: new Retries(),
    waker,
    async close() {
      await waker?.stop()
      await closeOwnLink()
    },
  }
}
