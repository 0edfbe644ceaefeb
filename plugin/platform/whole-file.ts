import { link, open, rename, rm } from 'node:fs/promises'
import { dirname } from 'node:path'
import { withTemporaryFile } from './temporary-files.js'

export async function syncFolder(path: string): Promise<void> {
  const folder = await open(path, 'r')
  await folder.sync().finally(() => folder.close())
}

/** Gives a finished, synced file its name, durably. Without `replace`, a taken name throws EEXIST. */
export async function putInPlace(temporary: string, path: string, { replace = false } = {}): Promise<void> {
  if (replace) await rename(temporary, path)
  else {
    await link(temporary, path)
    await rm(temporary)
  }
  await syncFolder(dirname(path))
}

/** Writes a file that appears whole or not at all: if `data` throws, nothing is left. */
export function writeWholeFile(
  path: string,
  data: string | Uint8Array | AsyncIterable<Uint8Array>,
  { replace = false, mode = 0o666 } = {},
): Promise<void> {
  const chunks = typeof data === 'string' || data instanceof Uint8Array ? [Buffer.from(data)] : data
  return withTemporaryFile(dirname(path), chunks, (file) => putInPlace(file.path, path, { replace }), {
    mode,
  })
}
