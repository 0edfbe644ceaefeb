import { realpath } from 'node:fs/promises'
import { resolve } from 'node:path'
import { defaultDbPath } from '../platform/locations.js'
import type { PathGuard } from '../platform/path-guard.js'

const SYSTEM_FILE = /^\/(proc|sys)\//

/** Where a daemon that was started from this environment has its database and its key. */
export function usualDaemonFiles(): string[] {
  const databases = [defaultDbPath(), process.env.XMSG_DB_PATH || []].flat()
  return [
    ...databases.flatMap((path) => [path, `${path}-wal`, `${path}-shm`]),
    process.env.XMSG_FED_KEY || [],
  ].flat()
}

/**
 * The guard for a path that the user named: it refuses what the daemon protects, such as its database. Unlike a
 * model, a user may send a file of /proc or /sys. Every guard refuses those, so such a path gets no guard.
 */
export async function guardFor(path: string, told: readonly string[]): Promise<PathGuard | undefined> {
  // An older daemon does not report its protected paths.
  const protectedPaths = told.length > 0 ? told : usualDaemonFiles()
  const names = [resolve(path), await realpath(path).catch(() => '')]
  return names.some((name) => SYSTEM_FILE.test(name)) ? undefined : { protectedPaths }
}
