import { lstatSync, type Stats } from 'node:fs'
import { dirname, resolve } from 'node:path'

const OTHERS_WRITE = 0o022
const STICKY = 0o1000

/** Whether only this user and root can rename or remove an entry of theirs in the folder. */
function keepsEntries({ uid, mode }: Stats): boolean {
  return (uid === 0 || uid === process.geteuid?.()) && ((mode & OTHERS_WRITE) === 0 || (mode & STICKY) !== 0)
}

/**
 * Whether the folder is closed to other users, and none of them can put another in its place. False also when
 * that is not plain to see, as with a symlink on the way.
 */
export function isPrivateFolder(path: string): boolean {
  if (resolve(path) !== path) return false
  try {
    const own = lstatSync(path)
    if (!own.isDirectory() || own.uid !== process.geteuid?.() || (own.mode & 0o077) !== 0) return false
    for (let folder = path; folder !== '/';) {
      const stats = lstatSync((folder = dirname(folder)))
      if (!stats.isDirectory() || !keepsEntries(stats)) return false
    }
    return true
  } catch {
    return false
  }
}
