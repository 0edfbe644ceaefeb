// Reads files from another process than the daemon's, which may be replacing and collecting them meanwhile.
import type { Database } from 'better-sqlite3'
import { statements } from '../../sql/statements.js'
import { Blobs } from './blobs.js'

/** A reader keeps the daemon's WAL from starting over, so no snapshot should read more than this. */
export const BYTES_A_SNAPSHOT = 2 ** 20

/** The bytes from `start` up to `end` of the file with this hash. Undefined once the store no longer has it. */
export type ContentReader = (sha256: string, start: number, end: number) => Buffer[] | undefined

export function contentReader(db: Database): ContentReader {
  const sql = statements(db)
  const blobs = new Blobs(db, sql)
  // The blob is looked up anew in each snapshot: another upload of the same bytes takes its place.
  return db.transaction((sha256: string, start: number, end: number) => {
    const blob = sql<number>('SELECT blob FROM att_contents WHERE sha256 = ?').pluck().get(sha256)
    if (blob === undefined) return undefined
    blobs.forgetLastRead()
    return [...blobs.pieces(blob, start, end)]
  })
}
