// A backup can have any name and lie anywhere, so it is known by its first bytes.
import type { FileHandle } from 'node:fs/promises'

/** A full backup is a tar, and so begins with the name of its first entry. */
export const BACKUP_HEADER = 'xmsg-attachments-backup.json'
/** In the header of each of our databases: "xatt" in ASCII. */
export const APPLICATION_ID = 0x78617474
const APPLICATION_ID_OFFSET = 68

/** `full` for a file of `backup`, and `database` for one of `store backup`, or any other copy of a database. */
export async function backupKind(file: FileHandle): Promise<'full' | 'database' | undefined> {
  const head = Buffer.alloc(APPLICATION_ID_OFFSET + 4)
  // A file that can't be read says so when its bytes are asked for.
  await file.read(head, 0, head.length, 0).catch(() => undefined)
  const text = head.toString('latin1')
  if (text.startsWith(`${BACKUP_HEADER}\0`)) return 'full'
  const isOurs =
    text.startsWith('SQLite format 3\0') && head.readUInt32BE(APPLICATION_ID_OFFSET) === APPLICATION_ID
  return isOurs ? 'database' : undefined
}
