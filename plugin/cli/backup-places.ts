// Which of the user's files a backup holds, and where they lie.
import { existsSync, readdirSync, realpathSync } from 'node:fs'
import { basename, dirname, join, resolve } from 'node:path'
import { defaultStateDir, REPLACED_PREFIX } from '../platform/locations.js'
import { settingsPath } from '../platform/settings-file.js'

/** The first part of each entry's name. `outside` has the files that the --fed-* flags name in other folders. */
export const PARTS = ['database', 'node', 'state', 'settings', 'outside'] as const

/** With symlinks resolved, as far as it exists. One folder must not pass for two. */
export function realPlace(path: string): string {
  return existsSync(path) ? realpathSync(path) : join(realPlace(dirname(path)), basename(path))
}

export function stateDir(): string {
  return realPlace(resolve(defaultStateDir()))
}

export function settingsDir(): string {
  return realPlace(resolve(dirname(settingsPath())))
}

/** The folders in which `restore` writes. */
export function ownFolders(database: string): string[] {
  return [...new Set([stateDir(), settingsDir(), dirname(database)])]
}

export function replacedFolders(database: string): string[] {
  return ownFolders(database)
    .filter((folder) => existsSync(folder))
    .flatMap((folder) =>
      readdirSync(folder)
        .filter((name) => name.startsWith(REPLACED_PREFIX))
        .map((name) => join(folder, name)),
    )
}

/** In those folders: what belongs to a daemon's run or to a restore, and is neither backed up nor restored. */
export function isPassing(name: string): boolean {
  return (
    /^(owner\.secret|daemon\.json|daemon\.log(\.1)?)$|(\.lock|\.reserve|\.on-demand|-wal|-shm|-journal)$|^\.(backup|xmsg)-/.test(
      name,
    ) || name.startsWith(REPLACED_PREFIX)
  )
}
