import { mkdtempSync, rmSync } from 'node:fs'
import { tmpdir } from 'node:os'
import { join } from 'node:path'
import Sqlite, { type Database } from 'better-sqlite3'
import { openReadOnly } from '../../host/database/read-only.js'
import { migrate } from '../../host/database/versions.js'
import type { Migrations } from '../../contract.js'
import { isDiskFull, messageOf, systemCode } from '../../utilities/thrown.js'
import { XmsgError } from '../../wire/errors.js'
import { loadMigrations } from '../../sql/migrations.js'

export function knownSchemas(): Migrations[] {
  return ['host', 'att'].map(loadMigrations)
}

/** The copy has no name by the time that it is given, so closing it leaves nothing. */
function migratedCopy(original: Database, known: Migrations[]): Database {
  const folder = mkdtempSync(join(tmpdir(), 'xmsg-copy-'))
  try {
    original.prepare('VACUUM INTO ?').run(join(folder, 'copy'))
    const copy = new Sqlite(join(folder, 'copy'))
    migrate(copy, known)
    return copy
  } catch (error) {
    if (systemCode(error) === 'SQLITE_ERROR')
      throw new XmsgError(
        'conflict',
        `${original.name} claims an older schema, which its tables do not fit (${messageOf(error)})`,
      )
    if (!isDiskFull(error)) throw error
    throw new XmsgError(
      'storage_full',
      `${original.name} has an older schema, so a copy is read, for which ${tmpdir()} has no room; set TMPDIR`,
    )
  } finally {
    rmSync(folder, { recursive: true, force: true })
  }
}

/**
 * Opens a database to read it with this release's queries. One that has older tables, or none for files, is left as
 * it is, and a migrated copy is read.
 */
export function openCurrentSchema(path: string): Database {
  const known = knownSchemas()
  const { db, versions } = openReadOnly(path, known)
  if (known.every(({ prefix, scripts }) => versions.get(prefix) === scripts.length)) return db
  try {
    return migratedCopy(db, known)
  } finally {
    db.close()
  }
}

export function withCurrentSchema<T>(path: string, read: (db: Database) => T): T {
  const db = openCurrentSchema(path)
  try {
    return read(db)
  } finally {
    db.close()
  }
}
