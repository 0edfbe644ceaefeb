// Settles who a client on the sockets is: the session that it runs inside, or an address of its own.
import { userInfo } from 'node:os'
import { defaultStateDir, type SocketPaths } from '../../platform/locations.js'
import { XmsgError } from '../../wire/errors.js'
import type { McpStartAnswer } from '../../wire/types.js'
import { DaemonDown, hasCode } from '../transports/errors.js'
import type { Presence } from '../transports/socket-transport.js'
import { type AcceptedHello, isOwnSession, onNewConnection, reclaimAny, rejoin, sayHello } from './hello.js'
import { type IdentityFile, lastReclaim, withIdentityFile } from './identity-file.js'
import type { ConnectOptions, Identity } from '../types.js'

/** The session that this process runs inside, if the daemon traces it to one. Its address has no `@NODE`. */
async function enclosingSession(path: string): Promise<Presence | undefined> {
  try {
    return await onNewConnection(path, async (connection) => {
      const { address } = await connection.request<McpStartAnswer>({ action: 'mcp_start' })
      return { connection, identity: { address, registered: false } }
    })
  } catch (error) {
    if (hasCode(error, 'unattested', 'denied')) return undefined
    throw error
  }
}

function presenceOf({ connection, welcome }: AcceptedHello, label?: string): Presence {
  return {
    connection,
    identity: { address: welcome.address, label, registered: true },
    credential: welcome.credential,
  }
}

/** Saves the secret of an accepted hello, without which the address could not be had again. */
export async function keep(hello: AcceptedHello, file: IdentityFile, label?: string): Promise<Presence> {
  try {
    await file.remember({ id: hello.welcome.sessionId, secret: hello.welcome.reclaim })
  } catch (error) {
    await hello.connection.close()
    throw error
  }
  return presenceOf(hello, label)
}

async function register(path: string, label: string, options: ConnectOptions): Promise<Presence> {
  if (label.trim() === '' || /[@·]/.test(label)) {
    // The daemon would drop such a label, and nobody could write to it.
    throw new XmsgError('bad_request', `the label "${label}" is empty or holds @ or ·; choose another`)
  }
  const { stateDir = defaultStateDir(), identityKey = label } = options
  const last = await lastReclaim(stateDir, identityKey)
  const rejoined = last && (await rejoin(path, label, last))
  if (rejoined) return presenceOf(rejoined, label)

  return withIdentityFile(stateDir, identityKey, async (file) => {
    const reclaimed = await reclaimAny(path, file.reclaims, { label })
    const presence = await keep(reclaimed ?? (await sayHello(path, { label })), file, label)
    if (reclaimed || file.reclaims.length === 0) return presence
    try {
      options.onWarning?.(
        `the daemon refused the address saved for "${label}" (it has expired, or is another daemon's); ` +
          `registered afresh as ${presence.identity.address}`,
      )
    } catch (error) {
      await presence.connection.close()
      throw error
    }
    return presence
  })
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

export interface IdentifyOptions extends ConnectOptions {
  /** Fails outside a session, rather than registering an address. */
  enclosedOnly?: boolean
}

export async function identify(sockets: SocketPaths, options: IdentifyOptions): Promise<Presence> {
  const enclosing = options.as === undefined ? await enclosingSession(sockets.agent) : undefined
  if (enclosing) {
    // An identity key asks for an agent in its own right, which another client of this process is not.
    const isSibling = options.identityKey !== undefined && (await isOwnSession(enclosing.identity.address))
    if (!isSibling) return enclosing
    await enclosing.connection.close()
  }
  if (options.enclosedOnly) {
    throw new DaemonDown(
      'the daemon was restarted, and the session that this runs inside has not registered again',
    )
  }
  return register(sockets.register, options.as ?? options.defaultLabel ?? userLabel(), options)
}

/** Takes up the same identity after a restart of the daemon, and never another. */
export async function resume(
  sockets: SocketPaths,
  options: ConnectOptions,
  identity: Identity,
): Promise<Presence> {
  const { address, label = '', registered } = identity
  if (!registered) {
    const enclosing = await enclosingSession(sockets.agent)
    if (enclosing?.identity.address === address) return enclosing
    await enclosing?.connection.close()
    throw new DaemonDown(`the daemon was restarted, and the session ${address} has not registered again`)
  }
  return withIdentityFile(
    options.stateDir ?? defaultStateDir(),
    options.identityKey ?? label,
    async (file) => {
      const own = file.reclaims.filter(({ id }) => address.startsWith(`${id}@`))
      const reclaimed = await reclaimAny(sockets.register, own, { label })
      if (reclaimed) return keep(reclaimed, file, label)
      throw new XmsgError(
        'unavailable',
        `the daemon that is back does not know ${address} (it was released, or the database is another); connect again`,
      )
    },
  )
}
