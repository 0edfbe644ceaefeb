// A backup can have any name and lie anywhere, so it is known by its first bytes.
import type { FileHandle } from 'node:fs/promises'

/** A full backup is a tar, and so begins with the name of its first entry. */
export const BACKUP_HEADER = 'xmsg-attachments-backup.json'
/** In the header of each of our databases: "xatt" in ASCII. */
export const APPLICATION_ID = 0x78617474
const APPLICATION_ID_OFFSET = 68
const HEAD_BYTES = APPLICATION_ID_OFFSET + 4
export const SQLITE_HEADER = 'SQLite format 3'

/** From a file's first bytes: `full` for a file of `backup`, and `database` for any copy of a database. */
export function backupKindOf(head: Buffer): 'full' | 'database' | undefined {
  const text = head.toString('latin1', 0, HEAD_BYTES)
  if (text.startsWith(`${BACKUP_HEADER}\0`)) return 'full'
  const isOurs =
    text.length === HEAD_BYTES &&
    text.startsWith(SQLITE_HEADER) &&
    head.readUInt32BE(APPLICATION_ID_OFFSET) === APPLICATION_ID
  return isOurs ? 'database' : undefined
}

export async function backupKind(file: FileHandle): Promise<'full' | 'database' | undefined> {
  const head = Buffer.alloc(HEAD_BYTES)
  // A file that can't be read says so when its bytes are asked for.
  await file.read(head, 0, head.length, 0).catch(() => undefined)
  return backupKindOf(head)
}
