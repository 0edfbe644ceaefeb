// The copies that sessions have of a message's file or text, for the owner who purges it.
import { createReadStream } from 'node:fs'
import { lstat, readdir } from 'node:fs/promises'
import { join } from 'node:path'
import { hashOf } from '../utilities/hash.js'
import { ifMissing } from '../utilities/thrown.js'
import type { Ref } from '../wire/types.js'
import { forgetConversions, sessionsDir, storedSessions } from './all-sessions.js'
import { SessionFolder } from './folder.js'
import { longTextName } from './arguments.js'
import { longTextsIn } from './long-texts.js'
import { memoryDirOf } from './session.js'

async function sessionFolders(): Promise<SessionFolder[]> {
  return (await storedSessions()).map(
    ({ sessionId }) => new SessionFolder(join(sessionsDir(), sessionId), Infinity),
  )
}

/** Removes what readers made of these bytes: conversions, and the files that hold a long text or `messageId`'s. */
export async function forgetReadersCopies(hashes: string[], messageId?: string): Promise<void> {
  const ids = new Set(hashes)
  for (const texts of (await sessionFolders()).map(longTextsIn)) {
    for (const { id, name } of await texts.list()) {
      if (!ids.has(id) && (messageId === undefined || name !== longTextName(messageId))) continue
      ids.add(id)
      await texts.remove(id)
    }
  }
  await forgetConversions([...ids])
}

/** The paths at which agents have kept these very bytes, in a session or in memory. Those files are theirs. */
export async function keptCopies(files: Pick<Ref, 'sha256' | 'size'>[]): Promise<string[]> {
  const hashes = new Set(files.map(({ sha256 }) => sha256))
  const sizes = new Set(files.map(({ size }) => size))
  const paths: string[] = []
  for (const folder of await sessionFolders())
    for (const id of hashes) if (await folder.find(id)) paths.push(folder.bytesPath(id))
  const folders = [memoryDirOf({})]
  for (const folder of folders) {
    for (const name of (await readdir(folder).catch(ifMissing)) ?? []) {
      const path = join(folder, name)
      const stats = await lstat(path).catch(ifMissing)
      if (stats?.isDirectory()) folders.push(path)
      else if (stats?.isFile() && sizes.has(stats.size) && hashes.has(await hashOf(createReadStream(path))))
        paths.push(path)
    }
  }
  return paths
}
