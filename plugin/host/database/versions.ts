import type { Database } from 'better-sqlite3'
import type { Migrations } from '../../contract.js'
import { APPLICATION_ID } from '../../platform/backup-file.js'
import { XmsgError } from '../../wire/errors.js'

/**
 * The schema version of each set of tables, by prefix; empty for a new database.
 * Throws for another program's database, and for one that a later release has migrated.
 */
export function readVersions(db: Database, known: readonly Migrations[]): Map<string, number> {
  if (db.prepare('SELECT 1 FROM sqlite_schema').get() === undefined) return new Map()
  if (db.pragma('application_id', { simple: true }) !== APPLICATION_ID) {
    throw new XmsgError(
      'conflict',
      `${db.name} belongs to another program (xmsg itself, perhaps) and was left untouched; choose another --db-path`,
    )
  }
  const versions = new Map(
    db.prepare<[], [string, number]>('SELECT prefix, version FROM host_versions').raw().all(),
  )
  for (const { prefix, scripts } of known) {
    const version = versions.get(prefix) ?? 0
    if (version > scripts.length) {
      throw new XmsgError(
        'conflict',
        `${db.name} has a newer schema (${prefix} version ${version}; this release knows ${scripts.length}) and was left untouched; upgrade xmsg-attachments`,
      )
    }
  }
  return versions
}

export interface Migrated {
  tables: string
  from: number
  to: number
}

/** Brings every set of tables up to date, all or nothing. Gives those that were there, and older. */
export function migrate(db: Database, known: readonly Migrations[]): Migrated[] {
  return db.transaction(() => {
    const versions = readVersions(db, known)
    if (versions.size === 0) {
      db.pragma(`application_id = ${APPLICATION_ID}`)
      db.exec('CREATE TABLE host_versions (prefix TEXT PRIMARY KEY, version INTEGER NOT NULL) STRICT')
    }
    for (const { prefix, scripts } of known) {
      const due = scripts.slice(versions.get(prefix) ?? 0)
      for (const script of due) db.exec(script)
      if (due.length > 0) db.prepare('REPLACE INTO host_versions VALUES (?, ?)').run(prefix, scripts.length)
    }
    return known
      .map(({ prefix, scripts }) => ({ tables: prefix, from: versions.get(prefix) ?? 0, to: scripts.length }))
      .filter(({ from, to }) => from > 0 && from < to)
  })()
}
