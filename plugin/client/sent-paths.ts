import { realpath } from 'node:fs/promises'
import { resolve } from 'node:path'
import type { PathGuard } from '../platform/path-guard.js'

const SYSTEM_FILE = /^\/(proc|sys)\//

/**
 * The guard for a path that the user named: it closes what the daemon protects, such as its database. Unlike a
 * model, a user may send a file of /proc or /sys, which any guard would close.
 */
export async function guardFor(
  path: string,
  protectedPaths: readonly string[] = [],
): Promise<PathGuard | undefined> {
  const names = [resolve(path), await realpath(path).catch(() => '')]
  return names.some((name) => SYSTEM_FILE.test(name)) ? undefined : { protectedPaths }
}
