// A folder that is being sent, whose files are each held to the guard and to the rule on secrets.
// Its calls are synchronous: handing each small file to the thread pool would take several times as long.
import {
  closeSync,
  constants,
  fstatSync,
  lstatSync,
  openSync,
  readSync,
  realpathSync,
  type Stats,
} from 'node:fs'
import { readdir, realpath, stat } from 'node:fs/promises'
import { homedir } from 'node:os'
import { basename, dirname, join, resolve } from 'node:path'
import { backupKindOf } from '../platform/backup-file.js'
import { platform } from '../platform/index.js'
import { checkerOf, isInside, type PathCheck } from '../platform/path-guard.js'
import { messageOf, systemCode } from '../utilities/thrown.js'
import { XmsgError } from '../wire/errors.js'
import { type OpenOptions, strictGuard } from './guard.js'
import type { LeftOut, Reason } from './left-out.js'
import { looksSecret } from './secret-files.js'

const { O_NOFOLLOW, O_NONBLOCK, O_RDONLY } = constants

/** As many as an archive may have and still be read at the far end. */
const MAX_ENTRIES = 100_000

/** Whoever gets one closes `fd`. */
export interface OpenFile {
  fd: number
  /** As it was when opened: a log that still grows goes as it was then. */
  size: number
  executable: boolean
  /** Its first bytes, or all of them. */
  head: Buffer
}

export function readAt(fd: number, position: number, length: number): Buffer {
  const bytes = Buffer.allocUnsafe(length)
  return bytes.subarray(0, readSync(fd, bytes, 0, length, position))
}

function reasonOf(error: unknown): Reason {
  return systemCode(error) === 'denied' ? 'protected' : "can't be read"
}

/** Every `path` is from the folder's root. */
export class Folder {
  readonly leftOut: LeftOut = new Map()
  private readonly realFolders = new Map<string, boolean>()

  private constructor(
    /** As the caller wrote it. */
    readonly given: string,
    readonly root: string,
    readonly checkGuard: PathCheck,
    readonly signal?: AbortSignal,
  ) {}

  /** Throws for a folder that may not be sent. */
  static async at(given: string, options: OpenOptions): Promise<Folder> {
    const check = await checkerOf(strictGuard(options))
    // A path under /proc may end elsewhere, by way of another process's root.
    if (isInside('/proc', resolve(given))) check(resolve(given))
    const root = await realpath(given).catch(() => resolve(given))
    if (isInside(root, await realpath(homedir()).catch(() => homedir()))) {
      throw new XmsgError('denied', `${given} is the home folder, or holds it; send a folder inside it`)
    }
    check(root)
    const stats = await stat(root).catch(() => undefined)
    if (!stats?.isDirectory())
      throw new XmsgError('bad_request', `${given} ${stats ? 'is not a folder' : 'does not exist'}`)
    return new Folder(given, root, check, options.signal)
  }

  get name(): string {
    return basename(resolve(this.given))
  }

  checkCount(entries: number): void {
    if (entries > MAX_ENTRIES)
      throw new XmsgError(
        'payload_too_large',
        `${this.root} holds over ${MAX_ENTRIES} entries; send a part of it`,
      )
  }

  /** The paths of all that it holds, but for what is left out. It opens no file, so a folder past the limit is refused quickly. */
  async walk(): Promise<{ files: string[]; folders: string[] }> {
    const files: string[] = []
    const folders = ['']
    let seen = 0
    for (const folder of folders) {
      const entries = await this.entriesOf(folder)
      this.checkCount((seen += entries.length))
      for (const { name, isFolder } of entries) {
        const path = join(folder, name)
        if (name === '.git') this.leftOut.set(path, "git's own data")
        else if (isFolder && looksSecret(join(this.root, path))) this.leftOut.set(path, 'looks like a secret')
        else (isFolder ? folders : files).push(path)
      }
    }
    return { files, folders: folders.slice(1).filter((path) => !this.leftOut.has(path)) }
  }

  /** Undefined when nothing is there, or only by way of a symlink. */
  stats(path: string): Stats | Reason | undefined {
    const full = `${this.root}/${path}`
    try {
      if (!this.isRealFolder(dirname(full))) return undefined
      const stats = lstatSync(full)
      this.checkGuard(full, stats)
      return stats
    } catch (error) {
      return ['ENOENT', 'ENOTDIR'].includes(systemCode(error) ?? '') ? undefined : reasonOf(error)
    }
  }

  /** Opens a file for which `stats` were given, and reads up to `headBytes`. Else gives the reason why it may not go. */
  open(path: string, stats: Stats, headBytes: number): OpenFile | Reason {
    const full = `${this.root}/${path}`
    if (stats.isSymbolicLink()) return 'a symlink'
    if (!stats.isFile()) return 'not a regular file'
    let fd: number | undefined
    try {
      fd = openSync(full, O_RDONLY | O_NOFOLLOW | O_NONBLOCK)
      // The folder may have changed since `stats`.
      const opened = fstatSync(fd)
      const realPath = platform().realPathOf(fd, full)
      if (!opened.isFile() || !realPath.startsWith(`${this.root}/`)) return "can't be read"
      this.checkGuard(realPath, opened)
      const head = readAt(fd, 0, Math.min(opened.size, headBytes))
      if (backupKindOf(head)) return 'protected'
      if (looksSecret(full, head)) return 'looks like a secret'
      const file = { fd, size: opened.size, executable: (opened.mode & 0o100) !== 0, head }
      fd = undefined
      return file
    } catch (error) {
      return reasonOf(error)
    } finally {
      if (fd !== undefined) closeSync(fd)
    }
  }

  private isRealFolder(full: string): boolean {
    const isReal = this.realFolders.get(full) ?? realpathSync(full) === full
    this.realFolders.set(full, isReal)
    return isReal
  }

  private async entriesOf(folder: string): Promise<{ name: string; isFolder: boolean }[]> {
    try {
      this.checkGuard(join(this.root, folder))
      const entries = await readdir(join(this.root, folder), { withFileTypes: true })
      return entries.map((entry) => ({ name: entry.name, isFolder: entry.isDirectory() }))
    } catch (error) {
      if (folder === '') throw new XmsgError('bad_request', `cannot read ${this.root}: ${messageOf(error)}`)
      this.leftOut.set(folder, reasonOf(error))
      return []
    }
  }
}
