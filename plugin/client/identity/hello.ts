// Registering on register.sock, with as many of our additions to the hello as the daemon takes.
import { setTimeout as sleep } from 'node:timers/promises'
import { XmsgError } from '../../wire/errors.js'
import type { Reclaim, SessionHello, SessionWelcome } from '../../wire/types.js'
import { hasCode } from '../transports/errors.js'
import { FrameConnection } from '../transports/frame-connection.js'
import { countdown } from '../transports/waiting.js'

/** How long to wait for a label that a daemon without `shared` has given to another process. */
const TURN_WAIT_SECONDS = 3
const TURN_RETRY_MS = 50

/** Our extra fields of the hello. A daemon refuses a field that it does not know, so each set is tried in turn. */
const ADDITIONS: Partial<SessionHello>[] = [{ shared: true, credential: true }, { shared: true }, {}]

export interface AcceptedHello {
  connection: FrameConnection
  welcome: SessionWelcome
}

interface HelloOptions {
  /** Without one, a reclaimed address keeps the label that it has. */
  label?: string
  /** Refuses an address that is connected, with `live_elsewhere`, rather than sharing it. */
  alone?: boolean
}

/** The hellos of this process that are under way or in force. */
const ownHellos = new Set<Promise<AcceptedHello>>()

/** Whether a client of this very process holds the session. */
export async function isOwnSession(id: string): Promise<boolean> {
  const hellos = await Promise.allSettled(ownHellos)
  return hellos.some((hello) => hello.status === 'fulfilled' && hello.value.welcome.sessionId === id)
}

/** Runs `work` on a new connection, which stays open only if it succeeds. */
export async function onNewConnection<T>(
  path: string,
  work: (connection: FrameConnection) => Promise<T>,
): Promise<T> {
  const connection = await FrameConnection.open(path)
  try {
    return await work(connection)
  } catch (error) {
    await connection.close()
    throw error
  }
}

function sendHello(path: string, hello: SessionHello): Promise<AcceptedHello> {
  const accepted = onNewConnection(path, async (connection) => {
    return { connection, welcome: await connection.request<SessionWelcome>(hello) }
  })
  const forget = (): boolean => ownHellos.delete(accepted)
  ownHellos.add(accepted)
  accepted.then(({ connection }) => connection.closed).then(forget, forget)
  return accepted
}

export async function sayHello(
  path: string,
  { label, alone }: HelloOptions,
  reclaim?: Reclaim,
): Promise<AcceptedHello> {
  const additions = ADDITIONS.map((fields) => (alone ? { ...fields, shared: undefined } : fields))
  const secondsLeft = countdown(TURN_WAIT_SECONDS)
  for (;;) {
    try {
      return await sendHello(path, { harness: 'pi', sessionName: label, reclaim, ...additions[0] })
    } catch (error) {
      if (hasCode(error, 'bad_request') && additions.length > 1) additions.shift()
      else if (hasCode(error, 'process_already_registered')) {
        throw new XmsgError(
          error.code,
          'this process is already connected, and the daemon allows one agent to a process (more need an ' +
            'addition to the baseline xmsg protocol); close that client, or run a current `xmsg-attachments serve`',
        )
      } else if (!hasCode(error, 'live_elsewhere') || alone) throw error
      else if (secondsLeft() > 0) await sleep(TURN_RETRY_MS)
      else {
        throw new XmsgError(
          error.code,
          `another process is connected as "${label ?? reclaim?.id}", and the daemon does not let the two share ` +
            'that address (an addition to the baseline xmsg protocol); end it, or use another label',
        )
      }
    }
  }
}

/** A shared hello leaves the secret as it is, so nothing needs saving. Undefined if the daemon does not take it. */
export async function rejoin(
  path: string,
  label: string,
  reclaim: Reclaim,
): Promise<AcceptedHello | undefined> {
  try {
    return await sendHello(path, {
      harness: 'pi',
      sessionName: label,
      reclaim,
      shared: true,
      credential: true,
    })
  } catch (error) {
    if (hasCode(error, 'bad_request', 'denied', 'live_elsewhere')) return undefined
    throw error
  }
}

/** Brings back the first of the addresses whose secret the daemon accepts. */
export async function reclaimAny(
  path: string,
  reclaims: readonly Reclaim[],
  options: HelloOptions,
): Promise<AcceptedHello | undefined> {
  for (const reclaim of reclaims) {
    try {
      return await sayHello(path, options, reclaim)
    } catch (error) {
      if (!hasCode(error, 'denied')) throw error
    }
  }
  return undefined
}
