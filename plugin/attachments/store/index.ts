import type { Database } from 'better-sqlite3'
import { statements } from '../../sql/statements.js'
import { Blobs } from './blobs.js'
import { Files } from './files.js'
import { ArrivingFiles } from './arriving.js'
import { RevokedFiles } from './revoked.js'
import { Staging } from './staging.js'
import { UploadTable } from './uploads.js'

/** All of the plugin's SQL. Every method is synchronous, and those that write need a transaction around them. */
export interface Store {
  blobs: Blobs
  staging: Staging
  uploads: UploadTable
  files: Files
  revoked: RevokedFiles
  arriving: ArrivingFiles
}

export function openStore(db: Database): Store {
  // SQLite moves rows between pages as a table grows. This clears the place that a row has left, at no cost in
  // writes, so that overwriting a revoked file later leaves no older copy of it behind.
  db.pragma('secure_delete = FAST')
  const sql = statements(db)
  return {
    blobs: new Blobs(db, sql),
    staging: new Staging(sql),
    uploads: new UploadTable(sql),
    files: new Files(sql),
    revoked: new RevokedFiles(sql),
    arriving: new ArrivingFiles(sql),
  }
}
