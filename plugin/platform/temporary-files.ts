// Files being written. Each is locked by its writer, so one that can be locked was left by a killed process.
import { createHash, randomUUID } from 'node:crypto'
import { constants } from 'node:fs'
import { type FileHandle, open, readdir, rm } from 'node:fs/promises'
import { join } from 'node:path'
import { ifMissing } from '../utilities/thrown.js'
import { tryLockIfPossible } from './lock.js'

const TEMPORARY_NAME = /^\.xmsg-[0-9a-f-]{36}\.part$/

/** Bytes that are complete and on disk, under a name that whoever takes them may move. */
export interface TemporaryFile {
  path: string
  size: number
}

export interface FinishedFile extends TemporaryFile {
  sha256: string
}

/** Removes the temporary files and folders that killed processes left in a folder. */
export async function clearTemporaryFiles(folder: string): Promise<void> {
  for (const name of (await readdir(folder).catch(ifMissing)) ?? []) {
    if (!TEMPORARY_NAME.test(name)) continue
    const path = join(folder, name)
    const handle = await open(path, constants.O_RDONLY | constants.O_NONBLOCK).catch(ifMissing)
    try {
      if (handle && tryLockIfPossible(handle.fd)) await rm(path, { recursive: true, force: true })
    } finally {
      await handle?.close()
    }
  }
}

async function createLocked(folder: string, mode: number): Promise<{ path: string; handle: FileHandle }> {
  for (;;) {
    const path = join(folder, `.xmsg-${randomUUID()}.part`)
    const handle = await open(path, 'wx', mode)
    // Until it is locked, another process may take it for a leftover.
    if (tryLockIfPossible(handle.fd) !== false && (await handle.stat()).nlink > 0) return { path, handle }
    await handle.close()
  }
}

/** Writes `chunks` to a file in `folder` for `use`, and removes it afterwards unless `use` has moved it. */
export async function withTemporaryFile<T>(
  folder: string,
  chunks: Iterable<Uint8Array> | AsyncIterable<Uint8Array>,
  use: (file: TemporaryFile) => Promise<T>,
  { mode = 0o600 } = {},
): Promise<T> {
  const { path, handle } = await createLocked(folder, mode)
  try {
    for await (const chunk of chunks) await handle.appendFile(chunk)
    await handle.sync()
    return await use({ path, size: (await handle.stat()).size })
  } finally {
    await rm(path, { force: true }).finally(() => handle.close())
  }
}

/** As `withTemporaryFile`, and hashes the bytes as they pass. */
export function withHashedFile<T>(
  folder: string,
  chunks: AsyncIterable<Uint8Array>,
  use: (file: FinishedFile) => Promise<T>,
): Promise<T> {
  const hash = createHash('sha256')
  async function* hashed(): AsyncGenerator<Uint8Array> {
    for await (const chunk of chunks) {
      hash.update(chunk)
      yield chunk
    }
  }
  return withTemporaryFile(folder, hashed(), (file) => use({ ...file, sha256: hash.digest('hex') }))
}
