import { constants, createReadStream } from 'node:fs'
import { lstat, mkdir, open, realpath } from 'node:fs/promises'
import { basename, dirname, join, relative } from 'node:path'
import { quoted } from '../argument-checks.js'
import { hashOf } from '../utilities/hash.js'
import { ifMissing, systemCode } from '../utilities/thrown.js'
import { XmsgError } from '../wire/errors.js'
import { type HeldFolder, platform } from '../platform/index.js'
import { isInside } from '../platform/path-guard.js'
import { putInPlace } from '../platform/whole-file.js'
import { type FolderContents, putFolderInPlace, withTemporaryFolder } from '../platform/whole-folder.js'
import {
  clearTemporaryFiles,
  type FinishedFile,
  type TemporaryFile,
  withTemporaryFile,
} from '../platform/temporary-files.js'
import type { MemoryFile } from './types.js'

const { O_NOFOLLOW, O_NONBLOCK, O_RDONLY } = constants

export const MEMORY_PREFIX = '~/memory/'

function leavesMemory(target: string): XmsgError {
  return new XmsgError(
    'denied',
    `${quoted(target)} leads out of the memory folder; give a path such as ${MEMORY_PREFIX}notes/plan.md`,
  )
}

/** The path within memory that a target names. `name` completes one that ends at a folder. */
export function parseMemoryTarget(target: string, name?: string): string {
  if (!`${target}/`.startsWith(MEMORY_PREFIX)) {
    if (/^(\/|~|\.\.\/)/.test(target)) throw leavesMemory(target)
    throw new XmsgError('bad_request', `target ${quoted(target)} is neither ${MEMORY_PREFIX}PATH nor ipfs://`)
  }
  const given = target.slice(MEMORY_PREFIX.length) || 'attachments/'
  if (/\p{Cc}/u.test(given)) throw new XmsgError('bad_request', `${quoted(target)} holds a control character`)
  if (given.startsWith('/') || join(given).split('/')[0] === '..') throw leavesMemory(target)
  if (!/(^|\/)\.{0,2}$/.test(given)) return join(given)
  if (name === undefined) throw new XmsgError('bad_request', `${quoted(target)} needs a file name at its end`)
  return join(given, name)
}

/** The path within memory of a folder to unpack into. `name` completes only memory itself. */
export function parseFolderTarget(target: string, name: string): string {
  const memoryPath = parseMemoryTarget(target.replace(/\/+$/, ''), name)
  if (/(^|\/)\.git(\/|$)/i.test(memoryPath))
    throw new XmsgError('denied', 'nothing is unpacked into a .git folder, since git would run what it holds')
  return memoryPath
}

/** `realpath` for a path whose end need not exist yet; undefined when it runs into a dangling symlink. */
async function realPathToBe(path: string): Promise<string | undefined> {
  const real = await realpath(path).catch(ifMissing)
  if (real !== undefined) return real
  if ((await lstat(path).catch(ifMissing))?.isSymbolicLink()) return undefined
  const parent = await realPathToBe(dirname(path))
  return parent && join(parent, basename(path))
}

/**
 * Opens a folder under `root`, making what is missing. A sandbox can write in memory too, so each step goes from
 * the last one's descriptor and follows no symlink: one put there after the path was checked leads nowhere.
 */
async function openFolder(root: string, memoryPath: string): Promise<HeldFolder> {
  await mkdir(root, { recursive: true, mode: 0o700 })
  let folder = await platform().holdFolder(root, { followSymlink: true })
  for (const step of memoryPath.split('/')) {
    const parent = folder
    try {
      await mkdir(parent.pathOf(step), { mode: 0o700 }).then(
        () => parent.sync(),
        (error: unknown) => {
          if (systemCode(error) !== 'EEXIST') throw error
        },
      )
      folder = await platform().holdFolder(parent.pathOf(step), { followSymlink: false })
    } finally {
      await parent.close()
    }
  }
  return folder
}

async function holds(path: string, file: FinishedFile): Promise<boolean> {
  const handle = await open(path, O_RDONLY | O_NOFOLLOW | O_NONBLOCK)
  try {
    const stats = await handle.stat()
    if (!stats.isFile() || stats.size !== file.size) return false
    return (await hashOf(handle.createReadStream({ autoClose: false }))) === file.sha256
  } finally {
    await handle.close()
  }
}

async function moveInto(
  folder: HeldFolder,
  name: string,
  file: FinishedFile,
  replace: boolean,
): Promise<void> {
  const place = ({ path }: TemporaryFile): Promise<void> => putInPlace(path, folder.pathOf(name), { replace })
  try {
    await place(file)
  } catch (error) {
    if (systemCode(error) !== 'EXDEV') throw error
    // Memory is on another file system than the session.
    await clearTemporaryFiles(folder.pathOf())
    await withTemporaryFile(folder.pathOf(), createReadStream(file.path), place)
  }
}

function explain(error: unknown, memoryPath: string): unknown {
  const target = quoted(MEMORY_PREFIX + memoryPath)
  switch (systemCode(error)) {
    case 'EEXIST':
      return new XmsgError('conflict', `${target} holds other bytes; choose another path, or set overwrite`)
    case 'EISDIR':
      return new XmsgError('conflict', `${target} is a folder; end the path with / to write into it`)
    case 'ENOTDIR':
      return new XmsgError('conflict', `${target} goes through a file, not a folder; choose another path`)
    case 'ENAMETOOLONG':
      return new XmsgError('bad_request', `${target} is too long for the file system`)
    case 'ELOOP':
      return new XmsgError('denied', `${target} goes through symlinks that can't be followed`)
    case 'EACCES':
    case 'EROFS':
      return new XmsgError(
        'denied',
        `${target} can't be written (${systemCode(error)}); check the memory folder`,
      )
    default:
      return error
  }
}

/** The folder that all sessions share. A `memoryPath` is a path within it, from `parseMemoryTarget`. */
export class Memory {
  constructor(
    private readonly dir: string,
    private readonly workspaceMount?: string,
  ) {}

  /** Follows symlinks as long as they stay inside. It makes nothing. */
  async resolve(memoryPath: string, { mayBeFolder = false } = {}): Promise<{ root: string; path: string }> {
    try {
      const root = await realPathToBe(this.dir)
      const path = root && (await realPathToBe(join(root, memoryPath)))
      if (!root || !path || !isInside(root, path)) throw leavesMemory(MEMORY_PREFIX + memoryPath)
      if (!mayBeFolder && (await lstat(path).catch(ifMissing))?.isDirectory())
        throw explain({ code: 'EISDIR' }, memoryPath)
      return { root, path }
    } catch (error) {
      throw explain(error, memoryPath)
    }
  }

  /** Gives `file` a name in memory. The same bytes already there count as written. */
  async put(memoryPath: string, file: FinishedFile, overwrite: boolean): Promise<MemoryFile> {
    const { root, path } = await this.resolve(memoryPath)
    const inside = relative(root, path)
    let folder: HeldFolder | undefined
    try {
      folder = await openFolder(root, dirname(inside))
      await moveInto(folder, basename(path), file, overwrite)
    } catch (error) {
      const taken = systemCode(error) === 'EEXIST'
      if (!(folder && taken && (await holds(folder.pathOf(basename(path)), file))))
        throw explain(error, memoryPath)
    } finally {
      await folder?.close()
    }
    return { ...this.placeOf(root, inside), size: file.size }
  }

  /** Makes a new folder. Nothing may have its name, and the folders on the way are made only once it is whole. */
  async putFolder(
    memoryPath: string,
    contents: FolderContents,
    signal?: AbortSignal,
  ): Promise<Omit<MemoryFile, 'size'>> {
    const taken = new XmsgError(
      'conflict',
      `${quoted(MEMORY_PREFIX + memoryPath)} exists already; name a new folder to unpack into`,
    )
    const { root, path } = await this.resolve(memoryPath, { mayBeFolder: true })
    const inside = relative(root, path)
    const move = async (temporary: string): Promise<void> => {
      const parent = await openFolder(root, dirname(inside))
      await putFolderInPlace(temporary, parent.pathOf(basename(inside))).finally(() => parent.close())
    }
    try {
      await mkdir(root, { recursive: true, mode: 0o700 })
      if (await lstat(path).catch(ifMissing)) throw taken
      await withTemporaryFolder(root, contents, move, { mode: 0o700, signal })
    } catch (error) {
      throw systemCode(error) === 'EEXIST' ? taken : explain(error, memoryPath)
    }
    return this.placeOf(root, inside)
  }

  private placeOf(root: string, inside: string): Omit<MemoryFile, 'size'> {
    return {
      path: join(root, inside),
      ...(this.workspaceMount && { workspacePath: join(this.workspaceMount, inside) }),
    }
  }
}
