import { userInfo } from 'node:os'
import { setTimeout as sleep } from 'node:timers/promises'
import { XmsgError } from '../wire/errors.js'
import { defaultStateDir, type SocketPaths } from '../platform/locations.js'
import type { McpStartAnswer, Reclaim, SessionHello, SessionWelcome } from '../wire/types.js'
import { FrameConnection } from './frame-connection.js'
import { hasCode } from './errors.js'
import { withIdentityFile } from './identity-file.js'
import type { ConnectOptions, Identity } from './types.js'

/** How long to wait for a label that a daemon without `shared` has given to another process. */
const TURN_WAIT_MS = 3000
const TURN_RETRY_MS = 50

export interface Presence {
  identity: Identity
  /** Stays open for the client's life. It holds the registration, if there is one. */
  connection: FrameConnection
}

interface AcceptedHello {
  connection: FrameConnection
  welcome: SessionWelcome
}

/** Runs `work` on a new connection, which stays open only if it succeeds. */
async function opening<T>(path: string, work: (connection: FrameConnection) => Promise<T>): Promise<T> {
  const connection = await FrameConnection.open(path)
  try {
    return await work(connection)
  } catch (error) {
    await connection.close()
    throw error
  }
}

/** The session that this process runs inside, if the daemon traces it to one. Its address has no `@NODE`. */
async function enclosingSession(path: string): Promise<Presence | undefined> {
  try {
    return await opening(path, async (connection) => {
      const { address } = await connection.request<McpStartAnswer>({ action: 'mcp_start' })
      return { connection, identity: { address, registered: false } }
    })
  } catch (error) {
    if (hasCode(error, 'unattested', 'denied')) return undefined
    throw error
  }
}

/** Says hello as `label`: as `shared`, or in the plain form once the daemon has refused that. */
function greeter(path: string, label: string): (reclaim?: Reclaim) => Promise<AcceptedHello> {
  let shared: true | undefined = true
  return async (reclaim) => {
    const deadline = performance.now() + TURN_WAIT_MS
    for (;;) {
      const hello: SessionHello = { harness: 'pi', sessionName: label, reclaim, shared }
      try {
        return await opening(path, async (connection) => ({
          connection,
          welcome: await connection.request<SessionWelcome>(hello),
        }))
      } catch (error) {
        if (shared && hasCode(error, 'bad_request')) shared = undefined
        else if (!hasCode(error, 'live_elsewhere')) throw error
        else if (performance.now() < deadline) await sleep(TURN_RETRY_MS)
        else {
          throw new XmsgError(
            'live_elsewhere',
            `another process is connected as "${label}", and the daemon does not let the two share that ` +
              'address (an addition to the baseline xmsg protocol); end it, or use another label',
          )
        }
      }
    }
  }
}

async function register(path: string, label: string, options: ConnectOptions): Promise<Presence> {
  if (label.trim() === '' || /[@·]/.test(label)) {
    // The daemon would drop such a label, and nobody could write to it.
    throw new XmsgError('bad_request', `the label "${label}" is empty or holds @ or ·; choose another`)
  }
  const greet = greeter(path, label)
  const reclaimAny = async (reclaims: readonly Reclaim[]): Promise<AcceptedHello | undefined> => {
    for (const reclaim of reclaims) {
      try {
        return await greet(reclaim)
      } catch (error) {
        if (!hasCode(error, 'denied')) throw error
      }
    }
    return undefined
  }

  return withIdentityFile(
    options.stateDir ?? defaultStateDir(),
    options.identityKey ?? label,
    async (file) => {
      const reclaimed = await reclaimAny(file.reclaims)
      const { connection, welcome } = reclaimed ?? (await greet())
      try {
        await file.remember({ id: welcome.sessionId, secret: welcome.reclaim })
        if (!reclaimed && file.reclaims.length > 0) {
          options.onWarning?.(
            `the daemon refused the address saved for "${label}" (it has expired, or is another daemon's); ` +
              `registered afresh as ${welcome.address}`,
          )
        }
      } catch (error) {
        await connection.close()
        throw error
      }
      return { connection, identity: { address: welcome.address, label, registered: true } }
    },
  )
}

function userLabel(): string {
  try {
    // A directory's accounts are named USER@DOMAIN, and a label can't hold @.
    return userInfo().username.replace(/@.*/, '')
  } catch {
    // Containers often run under a uid that has no account.
    return `uid-${process.getuid?.()}`
  }
}

/** Settles who this process is to the daemon. */
export async function identify(sockets: SocketPaths, options: ConnectOptions): Promise<Presence> {
  const enclosing = options.as === undefined ? await enclosingSession(sockets.agent) : undefined
  return enclosing ?? register(sockets.register, options.as ?? options.defaultLabel ?? userLabel(), options)
}
