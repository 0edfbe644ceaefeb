// `restore`: unpacks beside what is there, and then moves each thing into place. Until the last move, no daemon starts.
import {
  closeSync,
  existsSync,
  lstatSync,
  mkdirSync,
  mkdtempSync,
  readdirSync,
  renameSync,
  rmSync,
} from 'node:fs'
import { mkdir, open, symlink } from 'node:fs/promises'
import { basename, dirname, join } from 'node:path'
import Sqlite from 'better-sqlite3'
import { takeLock } from '../../host/database/open.js'
import { readVersions } from '../../host/database/versions.js'
import {
  defaultDbPath,
  IDENTITIES_FOLDER,
  nodeFolderOf,
  REPLACED_PREFIX,
  RESTORING_FOLDER,
  SESSIONS_FOLDER,
} from '../../platform/locations.js'
import { settingsPath } from '../../platform/settings-file.js'
import { syncFolder } from '../../platform/whole-file.js'
import { isDiskFull, messageOf, systemCode } from '../../utilities/thrown.js'
import { XmsgError } from '../../wire/errors.js'
import { knownSchemas } from '../store/database.js'
import type { Archive, Entry } from './archive.js'
import { runningDaemon } from './running-daemon.js'
import { isPassing, ownFolders, realPlace, settingsDir, stateDir } from '../backup-places.js'

/** In the state folder: the copies of files that lay in none of our folders. */
const OUTSIDE_FOLDER = 'restored-flag-files'

export interface Restored {
  /** When the backup was made. */
  created_at: number
  database: string
  tokens: { kept: number; ended: number }
  /** The folders that hold what was replaced. */
  set_aside: string[]
  /** Where each file that lay in none of our folders was, and where its copy is now. */
  outside: { flag: string; was: string; copy: string }[]
}

function refuseRunning(database: string): XmsgError {
  return new XmsgError('conflict', `a daemon is running on ${database}; stop it first. Nothing was changed`)
}

/** A daemon whose folder was deleted under it holds no lock that can be seen. */
async function checkNoDaemonAnswers(database: string): Promise<void> {
  const { files, usesStateDir } = (await runningDaemon()) ?? {}
  if (files && (usesStateDir || files.database === database)) throw refuseRunning(files.database)
}

function lock(database: string): number {
  try {
    return takeLock(database)
  } catch (error) {
    throw error instanceof XmsgError ? refuseRunning(database) : error
  }
}

/** Outside the state folder, the database goes only where the user says, never where the backup does. */
function databaseFor({ header }: Archive, named: string | undefined): string {
  const { database: was, named_by_settings } = header
  // A name such as `..`, or a symlink's, would lead out of the folder.
  const isInStateDir = dirname(was) === stateDir() && realPlace(was) === was && !isPassing(basename(was))
  if (named === undefined && named_by_settings && !isInStateDir) {
    throw new XmsgError(
      'bad_request',
      `the backup's settings put the database at ${was}, outside the state folder; give --db-path to say where it goes. Nothing was changed`,
    )
  }
  const path = realPlace(named ?? (isInStateDir ? was : defaultDbPath()))
  if (lstatSync(path, { throwIfNoEntry: false })?.isDirectory())
    throw new XmsgError(
      'bad_request',
      `${path} is a folder; give the database's file as --db-path. Nothing was changed`,
    )
  return path
}

/** The one of our folders that an entry belongs in, and its path there. */
function placeOf(name: string, database: string): { folder: string; path: string } {
  const [part, ...steps] = name.split('/')
  if (part === 'database') return { folder: dirname(database), path: basename(database) }
  if (part === 'node')
    return { folder: dirname(database), path: join(basename(nodeFolderOf(database)), ...steps) }
  if (part === 'outside') return { folder: stateDir(), path: join(OUTSIDE_FOLDER, ...steps) }
  return { folder: part === 'state' ? stateDir() : settingsDir(), path: join(...steps) }
}

async function writeFile(path: string, { mode = 0o600, mtime, bytes = [] }: Entry): Promise<void> {
  const file = await open(path, 'wx', mode & 0o777)
  try {
    for await (const chunk of bytes) await file.appendFile(chunk)
    if (mtime) await file.utimes(mtime, mtime)
    await file.sync()
  } finally {
    await file.close()
  }
}

async function unpack(archive: Archive, database: string): Promise<void> {
  const links: { path: string; target: string }[] = []
  const folders = new Set<string>()
  for await (const entry of archive.entries()) {
    const place = placeOf(entry.name, database)
    if (entry.name !== 'database' && isPassing(place.path.split('/')[0]!)) continue
    const path = join(place.folder, RESTORING_FOLDER, place.path)
    const folder = entry.type === 'directory' ? path : dirname(path)
    const mode = entry.type === 'directory' ? ((entry.mode ?? 0) & 0o777) | 0o700 : 0o700
    if (!folders.has(folder)) await mkdir(folder, { recursive: true, mode })
    folders.add(folder)
    if (entry.type === 'file') await writeFile(path, entry)
    if (entry.type === 'symlink') links.push({ path, target: entry.linkname ?? '' })
  }
  // Last, so that nothing is written through one.
  for (const { path, target } of links) await symlink(target, path)
  for (const folder of folders) await syncFolder(folder)
}

/** Whoever held an invitation or a token at the time of the backup may have lost the owner's trust since. */
function endAccess(path: string, keepTokens: boolean): Restored['tokens'] {
  const db = new Sqlite(path)
  try {
    readVersions(db, knownSchemas())
    // A backup of an older release has not got every table yet.
    const has = (table: string): boolean =>
      db.prepare('SELECT 1 FROM sqlite_schema WHERE name = ?').get(table) !== undefined
    if (has('host_invitations')) db.exec('DELETE FROM host_invitations')
    if (!has('host_tokens')) return { kept: 0, ended: 0 }
    if (!keepTokens) return { kept: 0, ended: db.prepare('DELETE FROM host_tokens').run().changes }
    return { kept: db.prepare<[], number>('SELECT count(*) FROM host_tokens').pluck().get()!, ended: 0 }
  } finally {
    db.close()
  }
}

/** Gives the folder that holds what was replaced, if anything was. */
async function moveIntoPlace(folder: string, database: string): Promise<string | undefined> {
  const unpacked = readdirSync(join(folder, RESTORING_FOLDER))
  // These belong to the state that is replaced, even where the backup has nothing of the name.
  const outdated = [
    ...['-wal', '-shm', '-journal'].map((suffix) => database + suffix),
    nodeFolderOf(database),
    ...[IDENTITIES_FOLDER, SESSIONS_FOLDER, 'memory'].map((name) => join(stateDir(), name)),
    join(settingsDir(), basename(settingsPath())),
  ].filter((path) => dirname(path) === folder)
  const replaced = [...new Set([...unpacked, ...outdated.map((path) => basename(path))])].filter((name) =>
    lstatSync(join(folder, name), { throwIfNoEntry: false }),
  )
  const stamp = new Date().toISOString().replace(/[-:]|\.\d+/g, '')
  const aside = replaced.length > 0 ? mkdtempSync(join(folder, `${REPLACED_PREFIX}${stamp}-`)) : undefined
  for (const name of replaced) renameSync(join(folder, name), join(aside!, name))
  if (aside) await syncFolder(aside)
  for (const name of unpacked) renameSync(join(folder, RESTORING_FOLDER, name), join(folder, name))
  await syncFolder(folder)
  return aside
}

function explained(error: unknown, isHalfDone: boolean): XmsgError {
  if (error instanceof XmsgError) return error
  const state = isHalfDone ? 'no daemon will start until a restore has finished' : 'nothing was changed'
  if (['EEXIST', 'ENOTDIR', 'SQLITE_NOTADB'].includes(systemCode(error) ?? ''))
    return new XmsgError(
      'bad_request',
      `this is not a backup that can be restored (${messageOf(error)}); ${state}`,
    )
  return new XmsgError(
    isDiskFull(error) ? 'storage_full' : 'unavailable',
    `the restore failed (${messageOf(error)}); ${state}`,
  )
}

export async function restore(
  archive: Archive,
  named: string | undefined,
  { keepTokens = false },
): Promise<Restored> {
  const database = databaseFor(archive, named)
  const folders = ownFolders(database)
  const workFolders = folders.map((folder) => join(folder, RESTORING_FOLDER))
  await checkNoDaemonAnswers(database)
  let held = existsSync(`${database}.lock`) ? lock(database) : undefined
  // What an earlier restore left half done stays marked as such, until one has finished.
  let isHalfDone = workFolders.some((folder) => existsSync(folder))
  try {
    for (const folder of workFolders) mkdirSync(folder, { recursive: true, mode: 0o700 })
    held ??= lock(database)
    for (const folder of workFolders) {
      for (const name of readdirSync(folder)) rmSync(join(folder, name), { recursive: true })
      await syncFolder(dirname(folder))
    }
    await unpack(archive, database)
    const tokens = endAccess(join(dirname(database), RESTORING_FOLDER, basename(database)), keepTokens)

    isHalfDone = true
    const set_aside: string[] = []
    for (const folder of folders) {
      const aside = await moveIntoPlace(folder, database)
      if (aside) set_aside.push(aside)
    }
    isHalfDone = false

    const outside = Object.entries(archive.header.outside).map(([name, was]) => ({
      flag: `--${name.replace('_', '-')}`,
      was,
      copy: join(stateDir(), OUTSIDE_FOLDER, name),
    }))
    return { created_at: archive.header.created_at, database, tokens, set_aside, outside }
  } catch (error) {
    throw explained(error, isHalfDone)
  } finally {
    if (!isHalfDone) for (const folder of workFolders) rmSync(folder, { recursive: true, force: true })
    if (held !== undefined) closeSync(held)
  }
}
