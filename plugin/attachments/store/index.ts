import type { Database } from 'better-sqlite3'
import { statements } from '../../sql/statements.js'
import { Blobs } from './blobs.js'
import { Files } from './files.js'
import { Staging } from './staging.js'
import { UploadTable } from './uploads.js'

/** All of the plugin's SQL. Every method is synchronous, and those that write need a transaction around them. */
export interface Store {
  blobs: Blobs
  staging: Staging
  uploads: UploadTable
  files: Files
}

export function openStore(db: Database): Store {
  const sql = statements(db)
  return {
    blobs: new Blobs(sql),
    staging: new Staging(sql),
    uploads: new UploadTable(sql),
    files: new Files(sql),
  }
}
