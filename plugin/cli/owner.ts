// How the owner's commands reach the daemon: with the secret of its state folder, and with no address of their own.
import { readFile } from 'node:fs/promises'
import { existsSync, realpathSync } from 'node:fs'
import { hasCode } from '../client/transports/errors.js'
import { FrameConnection } from '../client/transports/frame-connection.js'
import { findSockets } from '../platform/find-daemon.js'
import { ownerSecretPath } from '../platform/locations.js'
import { messageOf } from '../utilities/thrown.js'
import { XmsgError } from '../wire/errors.js'
import type { DaemonFiles, Health } from '../wire/types.js'
import { refuseToken } from './caller.js'

async function readSecret(path: string): Promise<string> {
  try {
    return (await readFile(path, 'utf8')).trim()
  } catch (error) {
    throw new XmsgError(
      'denied',
      `only the daemon's owner may do this, and its secret can't be read (${messageOf(error)}); use the daemon's HOME and XDG_STATE_HOME`,
    )
  }
}

/**
 * Calls one of the owner's actions, and gives its answer. It throws `DaemonDown` if no daemon answers, and
 * `unavailable` if the daemon lacks the action. `wait` is the seconds that the action may take, beyond the usual 30.
 */
export async function callAsOwner<Answer>(
  action: string,
  fields: object = {},
  { wait = 0 } = {},
): Promise<Answer> {
  refuseToken("do what the daemon's owner does")
  const connection = await FrameConnection.open((await findSockets()).agent)
  try {
    // Asked first, so that the secret goes to no daemon that has no use for it.
    const { actions } = await connection
      .request<{ actions: string[] }>({ action: 'daemon_info' })
      .catch((error: unknown) => {
        if (hasCode(error, 'unavailable')) throw error
        return { actions: [] as string[] }
      })
    if (!actions.includes(action)) {
      throw new XmsgError(
        'unavailable',
        `the running daemon lacks the action ${action}; restart it with this release's \`xmsg-attachments serve\``,
      )
    }
    const owner_secret = await readSecret(ownerSecretPath())
    return await connection.request<Answer>({ ...fields, action, owner_secret }, { wait })
  } finally {
    await connection.close()
  }
}

/** The sockets and `--db-path` are chosen apart, so they may belong to two daemons. */
export function servesDatabase({ database }: DaemonFiles, path: string): boolean {
  return database === (existsSync(path) ? realpathSync(path) : path)
}

/** For a command that adds the daemon's findings to its own. Undefined if no daemon tells this caller. */
export function healthIfTold(): Promise<Health | undefined> {
  return callAsOwner<Health>('health').catch(() => undefined)
}
