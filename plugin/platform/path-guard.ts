// Which files a path may name when someone else, such as a model, chose it.
import type { Stats } from 'node:fs'
import { realpath, stat } from 'node:fs/promises'
import { relative, resolve } from 'node:path'
import { XmsgError } from '../wire/errors.js'
import {
  IDENTITIES_FOLDER,
  ownerSecretPath,
  REPLACED_PREFIX,
  RESTORING_FOLDER,
  SESSIONS_FOLDER,
} from './locations.js'
import { SETTINGS_FILE, settingsPath } from './settings-file.js'

/** Identity files, session files and the settings file, under whichever state or config folder they lie. */
const PRIVATE_FILE = new RegExp(
  `/${IDENTITIES_FOLDER}(/|$)|/${SESSIONS_FOLDER}/(([\\w-]+/)?\\.|[\\w-]+/[0-9a-f]{64}\\.(bin|json)$)|/${SETTINGS_FILE}$`,
)
/** The owner's secret in any state folder, and what `restore` unpacks, keeps or sets aside. */
const OWNERS_FILE = new RegExp(
  `/xmsg-attachments/(owner\\.secret$|restored-flag-files/)|/(\\${RESTORING_FOLDER}|${REPLACED_PREFIX}[^/]+)(/|$)`,
)

/** Any guard also closes /proc, /sys, the settings file, identity files, session files, the owner's files and backups. */
export interface PathGuard {
  /** When not empty, the file must lie in one of these folders. */
  roots?: readonly string[]
  /** Files, refused under any name, and folders, refused with all that they hold. */
  protectedPaths?: readonly string[]
}

/** Throws `denied` for a file that a guard closes. `stats` also catches it under another name. */
export type PathCheck = (realPath: string, stats?: Stats) => void

/** True when `path` is `folder` or lies in it. Both are absolute; symlinks are not resolved. */
export function isInside(folder: string, path: string): boolean {
  const steps = relative(folder, path)
  return steps !== '..' && !steps.startsWith('../')
}

function realPaths(paths: readonly string[]): Promise<string[]> {
  return Promise.all(paths.map((path) => realpath(path).catch(() => resolve(path))))
}

/** As `isInside`, and many times as fast, for paths that have no `.`, `..` or doubled slash. */
function isUnder(folder: string, path: string): boolean {
  return path.startsWith(folder) && (folder === '/' || (path[folder.length] ?? '/') === '/')
}

/** Looks up the guard's own paths once, so that checking each of a folder's files costs little. */
export async function checkerOf({ roots = [], protectedPaths = [] }: PathGuard): Promise<PathCheck> {
  const closed = ['/proc', '/sys', settingsPath(), ownerSecretPath(), ...protectedPaths]
  const [realRoots, realClosed, closedFiles] = await Promise.all([
    realPaths(roots),
    realPaths(closed),
    Promise.all(closed.map((path) => stat(path).catch(() => undefined))),
  ])
  return (given, stats) => {
    const realPath = /(^|\/)\.{1,2}(\/|$)|\/\/|^[^/]/.test(given) ? resolve(given) : given
    if (roots.length > 0 && !realRoots.some((root) => isUnder(root, realPath))) {
      throw new XmsgError('denied', `path is outside every --attach-path-root (${roots.join(', ')})`)
    }
    if (
      PRIVATE_FILE.test(realPath) ||
      OWNERS_FILE.test(realPath) ||
      closedFiles.some((file) => file && file.dev === stats?.dev && file.ino === stats.ino) ||
      realClosed.some((path) => isUnder(path, realPath))
    ) {
      throw new XmsgError(
        'denied',
        'path is protected: databases, keys, settings, identity files, session folders, /proc and /sys are never attached',
      )
    }
  }
}
