import type { Database } from 'better-sqlite3'
import { openReadOnly } from '../../host/database/read-only.js'
import type { Migrations } from '../../contract.js'
import { XmsgError } from '../../wire/errors.js'
import { loadMigrations } from '../../sql/migrations.js'

export function knownSchemas(): Migrations[] {
  return ['host', 'att'].map(loadMigrations)
}

/** Opens, read-only, a database whose tables are those of this release. */
export function openCurrentSchema(path: string): Database {
  const known = knownSchemas()
  const { db, versions } = openReadOnly(path, known)
  for (const { prefix, scripts } of known) {
    const version = versions.get(prefix) ?? 0
    if (version === scripts.length) continue
    db.close()
    throw new XmsgError(
      'conflict',
      `${path} has an older schema, or was only ever served with --no-attachments (${prefix} version ${version}; ` +
        `this release reads ${scripts.length}); start \`serve\` on it once`,
    )
  }
  return db
}

export function withCurrentSchema<T>(path: string, read: (db: Database) => T): T {
  const db = openCurrentSchema(path)
  try {
    return read(db)
  } finally {
    db.close()
  }
}
