import { type FileHandle, readdir, realpath } from 'node:fs/promises'
import { basename, dirname, join, resolve } from 'node:path'
import { messageOf, systemCode } from '../utilities/thrown.js'
import { XmsgError } from '../wire/errors.js'
import { backupKind } from './backup-file.js'
import { type LocatedFile, platform } from './index.js'
import { checkerOf, isInside, type PathGuard } from './path-guard.js'

interface LocalFile {
  /** Open for reading; the caller closes it. */
  handle: FileHandle
  size: number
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
  const check = guard && (await checkerOf(guard))
  const system = platform()
  // Such a path may end elsewhere, by way of another process's root or descriptors.
  if (isInside('/proc', resolve(path))) check?.(resolve(path))
  let located: LocatedFile
  try {
    located = await system.locateFile(path, { followSymlink })
  } catch (error) {
    // What exists in a closed folder is not the caller's to learn.
    const folder = await realpath(dirname(path)).catch(() => dirname(path))
    check?.(join(folder, basename(path)))
    throw await cannotOpen(path, error)
  }
  try {
    const { stats, realPath } = located
    check?.(realPath, stats)
    if (stats.isSymbolicLink())
      throw new XmsgError('bad_request', `${path} is a symlink; name the file itself`)
    if (stats.isDirectory())
      throw new XmsgError('bad_request', `${path} is a folder; pack it into an archive first`)
    if (!stats.isFile()) throw new XmsgError('bad_request', `${path} is not a regular file`)
    const handle = await located.open().catch((error: unknown) => {
      throw new XmsgError('bad_request', `cannot read ${path} (${systemCode(error)})`)
    })
    if (check && (await backupKind(handle))) {
      await handle.close()
      throw new XmsgError(
        'denied',
        "path is protected: it is a daemon's backup or database, which holds secrets",
      )
    }
    return { handle, size: stats.size }
  } finally {
    await located.close()
  }
}
