// The folder that holds every session's own.
import { readdir, stat } from 'node:fs/promises'
import { join, resolve } from 'node:path'
import { defaultStateDir, SESSIONS_FOLDER } from '../platform/locations.js'
import { ifMissing } from '../utilities/thrown.js'
import { SESSION_ID } from './arguments.js'
import { SessionFolder } from './folder.js'

interface StoredSession {
  sessionId: string
  files: number
  size: number
  /** Epoch milliseconds. */
  lastUsed: number
}

export function sessionsDir(stateDir = defaultStateDir()): string {
  return resolve(stateDir, SESSIONS_FOLDER)
}

/** Beside the sessions' own folders. No session id begins with a dot. */
export function conversionsDir(stateDir?: string): string {
  return join(sessionsDir(stateDir), '.converted')
}

/** Removes the copies and texts that any session has made of these files. */
export async function forgetConversions(ids: string[], stateDir?: string): Promise<void> {
  const { foldersOf, removeFolders } = await import('../views/cache/folders.js')
  for (const id of ids) await removeFolders(await foldersOf(conversionsDir(stateDir), id))
}

/** Looking at a session does not count as using it. */
export async function storedSessions(stateDir?: string): Promise<StoredSession[]> {
  const root = sessionsDir(stateDir)
  const entries = (await readdir(root, { withFileTypes: true }).catch(ifMissing)) ?? []
  const sessions: StoredSession[] = []
  for (const { name } of entries.filter((entry) => entry.isDirectory() && SESSION_ID.test(entry.name))) {
    const path = join(root, name)
    const [stats, records] = await Promise.all([
      stat(path).catch(ifMissing),
      new SessionFolder(path, 0).list(),
    ])
    const size = records.reduce((sum, record) => sum + record.size, 0)
    if (stats) sessions.push({ sessionId: name, files: records.length, size, lastUsed: stats.mtimeMs })
  }
  return sessions
}
