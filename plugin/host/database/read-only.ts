import { statSync } from 'node:fs'
import Sqlite, { type Database } from 'better-sqlite3'
import type { Migrations } from '../../contract.js'
import { messageOf, systemCode } from '../../utilities/thrown.js'
import { toXmsgError, XmsgError } from '../../wire/errors.js'
import { readVersions } from './versions.js'

interface ReadOnlyDatabase {
  db: Database
  /** The schema version of each set of tables, by prefix. */
  versions: Map<string, number>
}

/** Opens a daemon's database to look at it. It takes no lock that a daemon needs, and migrates nothing. */
export function openReadOnly(path: string, known: readonly Migrations[]): ReadOnlyDatabase {
  let db: Database | undefined
  try {
    if (!statSync(path).isFile()) throw new XmsgError('bad_request', `${path} is not a file`)
    db = new Sqlite(path, { readonly: true })
    const versions = readVersions(db, known)
    if (versions.size === 0) throw new XmsgError('not_found', `${path} is empty: no daemon has run on it`)
    return { db, versions }
  } catch (error) {
    db?.close()
    if (systemCode(error) === 'ENOENT')
      throw new XmsgError('not_found', `there is no database at ${path}; give the daemon's --db-path`)
    if (toXmsgError(error).code !== 'internal') throw error
    throw new XmsgError('unavailable', `cannot read the database ${path}: ${messageOf(error)}`, {
      cause: error,
    })
  }
}

/** The bytes of the database and its WAL. */
export function sizeOnDisk(path: string): number {
  return statSync(path).size + (statSync(`${path}-wal`, { throwIfNoEntry: false })?.size ?? 0)
}
