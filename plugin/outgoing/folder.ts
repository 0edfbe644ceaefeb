// Chooses which of a folder's files go when the folder is sent.
import type { Dirent } from 'node:fs'
import { readdir, realpath } from 'node:fs/promises'
import { homedir } from 'node:os'
import { join, resolve } from 'node:path'
import { messageOf, XmsgError } from '../wire/errors.js'
import { type LocalFile, openCheckedFile } from '../platform/local-file.js'
import { checkerOf, isInside, type PathCheck, type PathGuard } from '../platform/path-guard.js'
import { headOf, looksSecret } from './secret-files.js'

/** As many as an archive may have and still be read at the far end. */
const MAX_ENTRIES = 100_000
/** Opening a small file takes longer than reading it, so several are opened side by side. */
export const FILES_AT_ONCE = 16
/** A zip would take a backslash for a folder's end, and `C:` for a drive. U+FFFD stands for bytes that are not UTF-8. */
const UNFIT_NAME = /[\\\ufffd]|^[a-z]:/i

/** In the order in which a sender most needs to hear of them. */
const REASONS = [
  'looks like a secret',
  'protected',
  "can't be read",
  'a name that a zip cannot hold',
  "git's own data",
  'a symlink',
  'not a regular file',
] as const

export interface LeftOut {
  /** From the folder that was sent. */
  path: string
  reason: (typeof REASONS)[number]
}

export interface FolderFile {
  /** From the folder that was sent. */
  path: string
  /** As it was when listed: a log that still grows goes as it was then. */
  size: number
  executable: boolean
  /** Passes the guard again, since the folder may have changed since it was listed. */
  open(): Promise<LocalFile>
}

export interface FolderListing {
  /** In an order that depends on their paths alone. */
  files: FolderFile[]
  leftOut: LeftOut[]
}

function reasonAgainst(entry: Dirent, path: string, root: string): LeftOut['reason'] | undefined {
  if (entry.name === '.git') return "git's own data"
  if (entry.isSymbolicLink()) return 'a symlink'
  if (looksSecret(join(root, path))) return 'looks like a secret'
  if (UNFIT_NAME.test(path)) return 'a name that a zip cannot hold'
  return entry.isFile() || entry.isDirectory() ? undefined : 'not a regular file'
}

function reasonOf(error: unknown): LeftOut['reason'] {
  return error instanceof XmsgError && error.code === 'denied' ? 'protected' : "can't be read"
}

/** The paths of the regular files. It opens none, so that a folder past the limit is refused quickly. */
async function findFiles(root: string, check: PathCheck, leftOut: LeftOut[]): Promise<string[]> {
  const paths: string[] = []
  const folders = ['']
  let seen = 0
  for (const folder of folders) {
    let entries: Dirent[] = []
    try {
      check(join(root, folder))
      entries = await readdir(join(root, folder), { withFileTypes: true })
    } catch (error) {
      if (folder === '') throw new XmsgError('bad_request', `cannot read ${root}: ${messageOf(error)}`)
      leftOut.push({ path: folder, reason: reasonOf(error) })
    }
    if ((seen += entries.length) > MAX_ENTRIES) {
      throw new XmsgError('payload_too_large', `${root} holds over ${MAX_ENTRIES} entries; send a part of it`)
    }
    for (const entry of entries) {
      const path = join(folder, entry.name)
      const reason = reasonAgainst(entry, path, root)
      if (reason) leftOut.push({ path, reason })
      else (entry.isDirectory() ? folders : paths).push(path)
    }
  }
  return paths.sort()
}

async function checkedRoot(path: string, check: PathCheck): Promise<string> {
  // A path under /proc may end elsewhere, by way of another process's root.
  if (isInside('/proc', resolve(path))) check(resolve(path))
  const root = await realpath(path)
  if (isInside(root, await realpath(homedir()).catch(() => homedir()))) {
    throw new XmsgError('denied', `${path} is the home folder, or holds it; send a folder inside it`)
  }
  check(root)
  return root
}

/** Throws for a folder that may not be sent, or of which nothing would go. */
export async function listFolder(folder: string, guard: PathGuard): Promise<FolderListing> {
  const checkGuard = await checkerOf(guard)
  const root = await checkedRoot(folder, checkGuard)
  const check: PathCheck = (realPath, stats) => {
    if (!isInside(root, realPath)) throw new XmsgError('denied', `a symlink leads out of ${folder}`)
    checkGuard(realPath, stats)
  }

  const leftOut: LeftOut[] = []
  async function inspect(path: string): Promise<FolderFile | undefined> {
    const open = (): Promise<LocalFile> => openCheckedFile(join(root, path), check, { followSymlink: false })
    try {
      const { handle, mode, size } = await open()
      const head = await headOf(handle).finally(() => handle.close())
      if (!looksSecret(path, head)) return { path, size, executable: (mode & 0o100) !== 0, open }
      leftOut.push({ path, reason: 'looks like a secret' })
    } catch (error) {
      leftOut.push({ path, reason: reasonOf(error) })
    }
    return undefined
  }

  const paths = await findFiles(root, check, leftOut)
  const files: FolderFile[] = []
  for (let start = 0; start < paths.length; start += FILES_AT_ONCE) {
    const batch = await Promise.all(paths.slice(start, start + FILES_AT_ONCE).map(inspect))
    files.push(...batch.filter((file) => file !== undefined))
  }
  leftOut.sort((a, b) => REASONS.indexOf(a.reason) - REASONS.indexOf(b.reason) || (a.path < b.path ? -1 : 1))

  if (files.length > 0) return { files, leftOut }
  const [first] = leftOut
  const why = first ? `; all that it holds is left out, such as ${first.path} (${first.reason})` : ''
  throw new XmsgError('bad_request', `the folder ${folder} has no file to send${why}`)
}
