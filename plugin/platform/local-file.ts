import type { Stats } from 'node:fs'
import { type FileHandle, readdir, realpath, stat } from 'node:fs/promises'
import { basename, dirname, join, relative, resolve } from 'node:path'
import { messageOf, systemCode, XmsgError } from '../wire/errors.js'
import { type LocatedFile, platform } from './index.js'
import { IDENTITIES_FOLDER, SESSIONS_FOLDER } from './locations.js'

/** Identity files and session files, under whichever state folder they lie. */
const PRIVATE_FILE = new RegExp(
  `/${IDENTITIES_FOLDER}/|/${SESSIONS_FOLDER}/[\\w-]+/[0-9a-f]{64}\\.(bin|json)$`,
)

/** Limits on a path that someone else chose. Any guard also closes /proc, /sys, identity and session files. */
export interface PathGuard {
  /** When not empty, the file must lie in one of these folders. */
  roots?: readonly string[]
  /** Files, refused under any name, and folders, refused with all that they hold. */
  protectedPaths?: readonly string[]
}

export interface LocalFile {
  /** Open for reading; the caller closes it. */
  handle: FileHandle
  size: number
}

/** True when `path` is `folder` or lies in it. Both are absolute; symlinks are not resolved. */
export function isInside(folder: string, path: string): boolean {
  const steps = relative(folder, path)
  return steps !== '..' && !steps.startsWith('../')
}

async function liesIn(folders: readonly string[], path: string): Promise<boolean> {
  const real = await Promise.all(folders.map((folder) => realpath(folder).catch(() => folder)))
  return real.some((folder) => isInside(folder, path))
}

async function enforce(
  { roots = [], protectedPaths = [] }: PathGuard,
  real: string,
  stats?: Stats,
): Promise<void> {
  if (roots.length > 0 && !(await liesIn(roots, real))) {
    throw new XmsgError('denied', `path is outside every --attach-path-root (${roots.join(', ')})`)
  }
  const others = await Promise.all(protectedPaths.map((path) => stat(path).catch(() => undefined)))
  if (
    PRIVATE_FILE.test(real) ||
    others.some((other) => other && other.dev === stats?.dev && other.ino === stats.ino) ||
    (await liesIn(['/proc', '/sys', ...protectedPaths], real))
  ) {
    throw new XmsgError(
      'denied',
      'path is protected: databases, keys, identity files, session folders, /proc and /sys are never attached',
    )
  }
}

/** The one name in the folder that differs from the path's only in its kind of space or its Unicode form. */
async function nearMatch(path: string): Promise<string | undefined> {
  const fold = (name: string): string => name.normalize('NFKC')
  const names = await readdir(dirname(path)).catch(() => [])
  const wanted = fold(basename(path))
  const matches = names.filter((name) => fold(name) === wanted && name !== basename(path))
  return matches.length === 1 ? matches[0] : undefined
}

async function cannotOpen(path: string, error: unknown): Promise<XmsgError> {
  if (systemCode(error) !== 'ENOENT')
    return new XmsgError('bad_request', `cannot open ${path}: ${messageOf(error)}`)
  const near = await nearMatch(path)
  if (near === undefined) return new XmsgError('bad_request', `${path} does not exist`)
  const escaped = near.replace(/[^ -~]/g, (unit) => `\\u${unit.charCodeAt(0).toString(16).padStart(4, '0')}`)
  return new XmsgError(
    'bad_request',
    `${path} does not exist, but its folder holds "${near}", which looks the same (with escapes: ${escaped})`,
  )
}

/** Opens a regular file, if the guard allows it, without ever blocking on a FIFO or a device. */
export async function openLocalFile(
  path: string,
  { guard, followSymlink = true }: { guard?: PathGuard; followSymlink?: boolean } = {},
): Promise<LocalFile> {
  // Such a path may end elsewhere, by way of another process's root or descriptors.
  if (guard && isInside('/proc', resolve(path))) await enforce(guard, resolve(path))
  let located: LocatedFile
  try {
    located = await platform().locateFile(path, { followSymlink })
  } catch (error) {
    // What exists in a closed folder is not the caller's to learn.
    const folder = await realpath(dirname(path)).catch(() => dirname(path))
    if (guard) await enforce(guard, join(folder, basename(path)))
    throw await cannotOpen(path, error)
  }
  try {
    const { stats, realPath } = located
    if (guard) await enforce(guard, realPath, stats)
    if (stats.isSymbolicLink())
      throw new XmsgError('bad_request', `${path} is a symlink; name the file itself`)
    if (stats.isDirectory())
      throw new XmsgError('bad_request', `${path} is a folder; pack it into an archive first`)
    if (!stats.isFile()) throw new XmsgError('bad_request', `${path} is not a regular file`)
    const handle = await located.open().catch((error: unknown) => {
      throw new XmsgError('bad_request', `cannot read ${path} (${systemCode(error)})`)
    })
    return { handle, size: stats.size }
  } finally {
    await located.close()
  }
}
