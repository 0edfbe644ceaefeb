// Files being written. Each is locked by its writer, so one that can be locked was left by a killed process.
import { createHash, randomUUID } from 'node:crypto'
import { constants } from 'node:fs'
import { type FileHandle, open, readdir, rm } from 'node:fs/promises'
import { join } from 'node:path'
import { systemCode } from '../protocol/errors.js'
import { tryLock } from '../protocol/libc.js'

const SCRATCH_NAME = /^\.xmsg-[0-9a-f-]{36}\.part$/

/** Bytes that are complete and on disk, under a name that whoever takes them may move. */
export interface FinishedFile {
  path: string
  size: number
  sha256: string
}

/** For `.catch`: a file that is not there gives undefined. */
export function ifMissing(error: unknown): undefined {
  if (systemCode(error) !== 'ENOENT') throw error
  return undefined
}

export async function hashOf(chunks: AsyncIterable<Uint8Array>): Promise<string> {
  const hash = createHash('sha256')
  for await (const chunk of chunks) hash.update(chunk)
  return hash.digest('hex')
}

export async function clearScratch(folder: string): Promise<void> {
  for (const name of (await readdir(folder).catch(ifMissing)) ?? []) {
    if (!SCRATCH_NAME.test(name)) continue
    const path = join(folder, name)
    const handle = await open(path, constants.O_RDONLY | constants.O_NONBLOCK).catch(ifMissing)
    try {
      if (handle && tryLock(handle.fd)) await rm(path, { force: true })
    } finally {
      await handle?.close()
    }
  }
}

async function createLocked(folder: string): Promise<{ path: string; handle: FileHandle }> {
  for (;;) {
    const path = join(folder, `.xmsg-${randomUUID()}.part`)
    const handle = await open(path, 'wx', 0o600)
    // Until it is locked, another process may take it for a leftover.
    if (tryLock(handle.fd) && (await handle.stat()).nlink > 0) return { path, handle }
    await handle.close()
  }
}

/** Writes `chunks` to a file in `folder` for `use`, and removes it afterwards unless `use` has moved it. */
export async function withScratch<T>(
  folder: string,
  chunks: AsyncIterable<Uint8Array>,
  use: (file: FinishedFile) => Promise<T>,
): Promise<T> {
  const { path, handle } = await createLocked(folder)
  try {
    const hash = createHash('sha256')
    for await (const chunk of chunks) {
      hash.update(chunk)
      await handle.appendFile(chunk)
    }
    await handle.sync()
    return await use({ path, size: (await handle.stat()).size, sha256: hash.digest('hex') })
  } finally {
    await rm(path, { force: true }).finally(() => handle.close())
  }
}
