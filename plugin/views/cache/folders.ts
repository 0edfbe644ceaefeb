// The cache has a folder for each file and owner, which is held, evicted and forgotten whole. Several processes share
// it without an index: a call holds a shared lock on its folder, and eviction passes over what it can't lock.
import { randomUUID } from 'node:crypto'
import {
  closeSync,
  fstatSync,
  futimesSync,
  mkdirSync,
  openSync,
  readdirSync,
  renameSync,
  statSync,
} from 'node:fs'
import { readdir, rm } from 'node:fs/promises'
import { join } from 'node:path'
import { setTimeout as sleep } from 'node:timers/promises'
import { tryLockIfPossible } from '../../platform/lock.js'
import { ifMissing } from '../../utilities/thrown.js'

/** For all owners together, beside the folders that calls are holding. */
const MAX_BYTES = 1024 ** 3
const MAX_FOLDERS = 500
/** The folder that was just used stays even past `MAX_BYTES`, up to this: a file, its members and their text. */
const MAX_LATEST_BYTES = 4 * MAX_BYTES
export const MAX_IDLE_MS = 15 * 60_000

const HAS_FILE_ID = /(^|\.)[0-9a-f]{64}(\.|$)/
const IF_THERE = { throwIfNoEntry: false } as const

/** A folder is measured again only when it has changed. */
let knownSizes = new Map<string, { usedMs: number; size: number }>()

/** Undefined if what `work` needs has been removed meanwhile. */
function unlessMissing<T>(work: () => T): T | undefined {
  try {
    return work()
  } catch (error) {
    return ifMissing(error)
  }
}

/** Makes the folder if need be, and keeps it from eviction until the function that this gives is called. */
export async function holdFolder(path: string): Promise<() => void> {
  for (; ; await sleep(1)) {
    mkdirSync(path, { recursive: true, mode: 0o700 })
    const fd = unlessMissing(() => openSync(path, 'r'))
    if (fd === undefined) continue
    // Until it is locked, another process may evict it.
    if (tryLockIfPossible(fd, 'shared') !== false && fstatSync(fd).ino === statSync(path, IF_THERE)?.ino) {
      return () => {
        futimesSync(fd, new Date(), new Date())
        closeSync(fd)
      }
    }
    closeSync(fd)
  }
}

/** It is renamed first, so that a call that is still at work can add nothing to it. */
async function remove(path: string): Promise<void> {
  const aside = `${path}.${randomUUID().slice(0, 8)}`
  unlessMissing(() => renameSync(path, aside))
  await rm(aside, { recursive: true, force: true, maxRetries: 3 })
}

async function removeUnlessHeld(path: string): Promise<void> {
  const fd = unlessMissing(() => openSync(path, 'r'))
  if (fd === undefined) return
  try {
    if (tryLockIfPossible(fd) !== false) await remove(path)
  } finally {
    closeSync(fd)
  }
}

/** The folders whose names have all these parts, such as a file's id and an owner. */
export async function foldersOf(cache: string, ...parts: string[]): Promise<string[]> {
  const names = (await readdir(cache).catch(ifMissing)) ?? []
  return names
    .filter((name) => HAS_FILE_ID.test(name) && parts.every((part) => name.split('.').includes(part)))
    .map((name) => join(cache, name))
}

/** Held or not: a file that has ended must not stay readable. */
export async function removeFolders(paths: string[]): Promise<void> {
  for (const path of paths) await remove(path)
}

function measure(path: string): { usedMs: number; size: number } | undefined {
  const stats = statSync(path)
  const usedMs = stats.mtimeMs
  const known = knownSizes.get(path)
  if (known?.usedMs === usedMs) return known
  // 0.2.0 kept loose files here.
  if (!stats.isDirectory()) return { usedMs, size: stats.size }
  const sizes = readdirSync(path).map((name) => statSync(join(path, name), IF_THERE)?.size ?? 0)
  return { usedMs, size: sizes.reduce((sum, size) => sum + size, 0) }
}

/** Removes idle folders, and the least recently used ones past the bounds. */
export async function evict(cache: string, latest?: string): Promise<void> {
  const measured = (await foldersOf(cache)).flatMap((path) => {
    const use = unlessMissing(() => measure(path))
    return use ? [[path, use] as const] : []
  })
  knownSizes = new Map(measured)
  let [bytes, count] = [0, 0]
  for (const [path, { usedMs, size }] of measured.sort(([, a], [, b]) => b.usedMs - a.usedMs)) {
    if (path === latest && size <= MAX_LATEST_BYTES) continue
    if (bytes + size > MAX_BYTES || count === MAX_FOLDERS || usedMs < Date.now() - MAX_IDLE_MS)
      await removeUnlessHeld(path)
    else [bytes, count] = [bytes + size, count + 1]
  }
}
