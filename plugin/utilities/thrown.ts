// What can be told from a value that was thrown, whatever its type.

/** The `code` of a system or SQLite error, such as `ENOENT`. */
export function systemCode(error: unknown): string | undefined {
  return (error as NodeJS.ErrnoException | null | undefined)?.code
}

/** For `.catch`: a file that is not there gives undefined. */
export function ifMissing(error: unknown): undefined {
  if (systemCode(error) !== 'ENOENT') throw error
  return undefined
}

export function messageOf(error: unknown): string {
  return error instanceof Error ? error.message : String(error)
}

/** SQLite reports a spent disk quota, or a limit on a file's size, only as a failed write. */
const DISK_FULL = new Set<unknown>([
  'ENOSPC',
  'EDQUOT',
  'SQLITE_FULL',
  'SQLITE_IOERR_WRITE',
  'SQLITE_IOERR_SHMSIZE',
])

export function isDiskFull(error: unknown): boolean {
  return DISK_FULL.has(systemCode(error))
}
