import { closeSync, existsSync, mkdirSync, openSync, realpathSync, truncateSync } from 'node:fs'
import { dirname } from 'node:path'
import Sqlite, { type Database } from 'better-sqlite3'
import type { Migrations } from '../../contract.js'
import { isDiskFull, messageOf } from '../../utilities/thrown.js'
import { XmsgError } from '../../wire/errors.js'
import { tryLock } from '../../platform/lock.js'
import { syncFolder } from '../../platform/whole-file.js'
import { migrate, type Migrated, readVersions } from './versions.js'

export const PAGE_BYTES = 16_384

/** These come before a new file's first write. Setting them again would write, which a full disk refuses. */
const NEW_FILE_PRAGMAS = [`page_size = ${PAGE_BYTES}`, 'auto_vacuum = INCREMENTAL']

const PRAGMAS = [
  'journal_mode = WAL',
  // Commits do not sync; the Writer syncs the WAL once for all who wait.
  'synchronous = NORMAL',
  // On macOS a plain sync stops at the drive's cache. Elsewhere this changes nothing.
  'checkpoint_fullfsync = ON',
  'wal_autocheckpoint = 0',
  'journal_size_limit = 67108864',
  // Clears the place that a row has left, at no cost in writes, so that a purged text leaves no older copy.
  'secure_delete = FAST',
  'temp_store = MEMORY',
  'cache_size = -8192',
]

export interface OpenDatabase {
  db: Database
  /** With symlinks resolved, as SQLite names the WAL. */
  path: string
  /** The sets of tables that were brought up to date just now. */
  migrated: Migrated[]
  close(): void
}

/** The file whose blocks are held for a full disk. */
export function reservePath(database: string): string {
  return `${database}.reserve`
}

/** Looks before anything is written. A writable connection would fold a leftover WAL into the file as it closed. */
function refuseUnlessOurs(path: string, migrations: readonly Migrations[]): void {
  const probe = new Sqlite(path, { readonly: existsSync(`${path}-wal`) })
  try {
    readVersions(probe, migrations)
  } finally {
    probe.close()
  }
}

/** The lock that a daemon holds for as long as it has the database. Closing the descriptor lets go of it. */
export function takeLock(path: string): number {
  const lock = openSync(`${path}.lock`, 'a', 0o600)
  if (tryLock(lock)) return lock
  closeSync(lock)
  throw new XmsgError('conflict', `another daemon is using ${path}; stop it, or choose another --db-path`)
}

async function open(given: string, migrations: readonly Migrations[]): Promise<OpenDatabase> {
  mkdirSync(dirname(given), { recursive: true, mode: 0o700 })
  if (!existsSync(given)) closeSync(openSync(given, 'a', 0o600))
  const path = realpathSync(given)
  refuseUnlessOurs(path, migrations)
  const lock = takeLock(path)
  let db: Database | undefined
  const close = (): void => {
    db?.close()
    closeSync(lock)
  }
  try {
    db = new Sqlite(path)
    const isNew = db.pragma('page_count', { simple: true }) === 0
    for (const pragma of [...(isNew ? NEW_FILE_PRAGMAS : []), ...PRAGMAS]) db.pragma(pragma)
    const migrated = migrate(db, migrations)
    await syncFolder(dirname(path))
    return { db, path, migrated, close }
  } catch (error) {
    close()
    throw error
  }
}

/** Opens the database for this daemon alone, making or migrating it as needed. */
export function openDatabase(path: string, migrations: readonly Migrations[]): Promise<OpenDatabase> {
  const againWithReserve = (error: unknown): Promise<OpenDatabase> => {
    // Even to read, SQLite needs room for its files beside the database.
    const reserve = isDiskFull(error) && existsSync(path) && reservePath(realpathSync(path))
    if (!reserve || !existsSync(reserve)) throw error
    truncateSync(reserve)
    return open(path, migrations)
  }
  return open(path, migrations)
    .catch(againWithReserve)
    .catch((error: unknown) => {
      if (error instanceof XmsgError) throw error
      throw new XmsgError('unavailable', `cannot open the database ${path}: ${messageOf(error)}`, {
        cause: error,
      })
    })
}
