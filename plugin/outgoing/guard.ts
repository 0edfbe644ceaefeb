// The paths that are never sent or added to a session, whichever command, tool or library call is asked to.
import { realpath } from 'node:fs/promises'
import { join, resolve } from 'node:path'
import { defaultDbPath, nodeFolderOf, defaultStateDir, SESSIONS_FOLDER } from '../platform/locations.js'
import type { PathGuard } from '../platform/path-guard.js'

const SYSTEM_FILE = /^\/(proc|sys)\//

export interface PathPolicy {
  /** When not empty, a path must lie in one of these folders. */
  roots?: readonly string[]
  /** A state folder other than the default one. */
  stateDir?: string
  /** What the daemon says that it protects. An older one does not say. */
  daemonPaths?: readonly string[]
  /** True where a person or a program names the files, and not a model. */
  trustsNames?: boolean
  /** Refuses a path that names a folder, for a caller who would not hear what its zip leaves out. */
  filesOnly?: boolean
}

export interface OpenOptions extends PathPolicy {
  signal?: AbortSignal
}

/** Where a daemon that was started from this environment has its database and its key. */
function usualDaemonFiles(): string[] {
  const databases = [defaultDbPath(), process.env.XMSG_DB_PATH || []].flat()
  return [
    ...databases.flatMap((path) => [path, `${path}-wal`, `${path}-shm`, nodeFolderOf(path)]),
    process.env.XMSG_FED_KEY || [],
  ].flat()
}

/** For a model's paths, and for the files in a folder, which nobody has named one by one. */
export function strictGuard({ roots, stateDir, daemonPaths = [] }: PathPolicy): PathGuard {
  const sessions = [defaultStateDir(), stateDir ?? []].flat().map((dir) => join(dir, SESSIONS_FOLDER))
  return { roots, protectedPaths: [...sessions, ...usualDaemonFiles(), ...daemonPaths] }
}

/** Unlike a model, a user may send a file of /proc or /sys. Every guard refuses those, so such a path gets none. */
export async function guardForFile(path: string, policy: PathPolicy): Promise<PathGuard | undefined> {
  if (!policy.trustsNames) return strictGuard(policy)
  const names = [resolve(path), await realpath(path).catch(() => '')]
  if (names.some((name) => SYSTEM_FILE.test(name))) return undefined
  return { protectedPaths: policy.daemonPaths?.length ? policy.daemonPaths : usualDaemonFiles() }
}
