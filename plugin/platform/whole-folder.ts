// Writes a new folder that appears whole or not at all.
import { randomUUID } from 'node:crypto'
import { mkdir, open, rename, rm, rmdir } from 'node:fs/promises'
import { basename, dirname, join } from 'node:path'
import { type HeldFolder, platform } from './index.js'
import { tryLockIfPossible } from './lock.js'
import { clearTemporaryFiles } from './temporary-files.js'
import { ifUnsupported, syncFolder } from './whole-file.js'

/** A file's sync mostly waits, so several are written side by side. */
const FILES_AT_ONCE = 8

interface NewFile {
  path: string
  executable?: boolean
  chunks(): AsyncIterable<Uint8Array>
}

/** Paths are relative, and have no `.` or `..` in them. `folders` has every folder on the way to a file. */
export interface FolderContents {
  files: NewFile[]
  folders: string[]
}

function byParent<Item>(items: Item[], pathOf: (item: Item) => string): Map<string, Item[]> {
  const groups = new Map<string, Item[]>()
  for (const item of items) {
    const parent = dirname(pathOf(item))
    if (!groups.has(parent)) groups.set(parent, [])
    groups.get(parent)!.push(item)
  }
  return groups
}

async function writeInto(folder: HeldFolder, file: NewFile): Promise<void> {
  const handle = await open(folder.pathOf(basename(file.path)), 'wx', file.executable ? 0o777 : 0o666)
  try {
    for await (const chunk of file.chunks()) await handle.appendFile(chunk)
    await handle.sync()
  } finally {
    await handle.close()
  }
}

/** Each step goes from the last one's descriptor, so a symlink that someone puts in meanwhile leads nowhere. */
async function fill(root: string, contents: FolderContents, signal?: AbortSignal): Promise<void> {
  const [files, folders] = [
    byParent(contents.files, ({ path }) => path),
    byParent(contents.folders, (path) => path),
  ]
  async function fillFolder(at: string, path: string): Promise<void> {
    const folder = await platform().holdFolder(at, { followSymlink: false })
    try {
      const own = files.get(path) ?? []
      for (let start = 0; start < own.length; start += FILES_AT_ONCE) {
        signal?.throwIfAborted()
        // None may still be writing when a failure removes the folder.
        const results = await Promise.allSettled(
          own.slice(start, start + FILES_AT_ONCE).map((file) => writeInto(folder, file)),
        )
        for (const result of results) if (result.status === 'rejected') throw result.reason
      }
      for (const inner of folders.get(path) ?? []) {
        await mkdir(folder.pathOf(basename(inner)))
        await fillFolder(folder.pathOf(basename(inner)), inner)
      }
      await folder.sync().catch(ifUnsupported)
    } finally {
      await folder.close()
    }
  }
  await fillFolder(root, '.')
}

/** Writes the contents into a hidden folder in `parent` for `use`, and removes that unless `use` has moved it. */
export async function withTemporaryFolder<T>(
  parent: string,
  contents: FolderContents,
  use: (path: string) => Promise<T>,
  { mode = 0o777, signal }: { mode?: number; signal?: AbortSignal } = {},
): Promise<T> {
  await clearTemporaryFiles(parent)
  const path = join(parent, `.xmsg-${randomUUID()}.part`)
  await mkdir(path, { mode })
  const locked = await open(path, 'r')
  try {
    tryLockIfPossible(locked.fd)
    await fill(path, contents, signal)
    return await use(path)
  } finally {
    await rm(path, { recursive: true, force: true }).finally(() => locked.close())
  }
}

/** A taken name throws EEXIST. `rename` alone would replace an empty folder, so the name is claimed first. */
export async function putFolderInPlace(temporary: string, path: string): Promise<void> {
  await mkdir(path)
  await rename(temporary, path).catch(async (error: unknown) => {
    await rmdir(path)
    throw error
  })
  await syncFolder(dirname(path))
}
