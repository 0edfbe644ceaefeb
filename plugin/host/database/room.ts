import { statfsSync, statSync } from 'node:fs'
import { type OpenDatabase, PAGE_BYTES } from './open.js'

/** Left free for the WAL of the sweeps that make room again. */
const RESERVE_BYTES = 2 * 2 ** 20

/**
 * Wraps a transaction's work so that it fails, as on a full disk, unless the database file has room to take over
 * all that the WAL holds. A WAL that can be neither checkpointed nor extended would refuse even a DELETE, for good.
 */
export function roomGuard({ db, path }: OpenDatabase): <T>(work: () => T) => T {
  const pageCount = db.prepare<[], number>('SELECT page_count FROM pragma_page_count').pluck()
  const size = (): number => pageCount.get()! * PAGE_BYTES
  return (work) => {
    const before = size()
    const value = work()
    const after = size()
    const owed = after - statSync(path).size
    if (owed <= 0) return value
    const { bavail, bsize } = statfsSync(path)
    // The new pages are written twice: to the WAL now, and to the file later.
    if (bavail * bsize >= owed + Math.max(0, after - before) + RESERVE_BYTES) return value
    throw Object.assign(new Error('the disk has too little room left for the database'), { code: 'ENOSPC' })
  }
}
