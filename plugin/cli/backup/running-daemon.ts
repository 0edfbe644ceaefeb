// What `backup` and `restore` can learn of the daemon that answers, which may be of an older release.
import { join } from 'node:path'
import { FrameConnection } from '../../client/transports/frame-connection.js'
import { findSockets } from '../../platform/find-daemon.js'
import { defaultStateDir, ownerSecretPath, SESSIONS_FOLDER } from '../../platform/locations.js'
import type { DaemonFiles, DaemonFilesAnswer, DaemonInfo } from '../../wire/types.js'
import { callAsOwner } from '../owner.js'

interface RunningDaemon {
  /** As far as it tells them. */
  files?: DaemonFiles
  /** Whether `files` has all that its flags name. */
  tellsAll: boolean
  /** Whether it is known to use this user's state folder. */
  usesStateDir: boolean
}

/** Any caller may ask for the protected paths. The database is the first, and `--fed-key` follows the sessions. */
async function askAsAnyone(): Promise<RunningDaemon | undefined> {
  const connection = await FrameConnection.open((await findSockets()).agent).catch(() => undefined)
  if (!connection) return undefined
  const info = await connection.request<DaemonInfo>({ action: 'daemon_info' }).catch(() => undefined)
  await connection.close()
  const [database, ...paths] = info?.protected_paths ?? []
  if (database === undefined) return { tellsAll: false, usesStateDir: false }
  const sessions = paths.indexOf(join(defaultStateDir(), SESSIONS_FOLDER))
  if (sessions < 0) return { files: { database }, tellsAll: false, usesStateDir: false }
  const fed_key = paths.slice(sessions + 1).find((path) => path !== ownerSecretPath())
  // The --fed-* flags come together, so a daemon without the key has none of them.
  return { files: { database, fed_key }, tellsAll: fed_key === undefined, usesStateDir: true }
}

/** Undefined if none answers. */
export function runningDaemon(): Promise<RunningDaemon | undefined> {
  return callAsOwner<DaemonFilesAnswer>('daemon_files').then(
    ({ files }) => ({ files, tellsAll: true, usesStateDir: true }),
    askAsAnyone,
  )
}
