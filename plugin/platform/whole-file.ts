import { link, open, rename, rm } from 'node:fs/promises'
import { dirname } from 'node:path'
import { systemCode } from '../utilities/thrown.js'
import { withTemporaryFile } from './temporary-files.js'

/** How file systems refuse a call that they do not offer: exFAT, and the folders that a VM shares with its host. */
const UNSUPPORTED = new Set<unknown>(['EPERM', 'EINVAL', 'ENOTSUP', 'ENOSYS'])

export function ifUnsupported(error: unknown): void {
  if (!UNSUPPORTED.has(systemCode(error))) throw error
}

export async function syncFolder(path: string): Promise<void> {
  const folder = await open(path, 'r')
  await folder
    .sync()
    .catch(ifUnsupported)
    .finally(() => folder.close())
}

/** `rename` would replace a file that has the name; `link` refuses to. */
async function moveToFreeName(temporary: string, path: string): Promise<void> {
  try {
    await link(temporary, path)
  } catch (error) {
    ifUnsupported(error)
    // Without hard links, the name is claimed with an empty file, which the whole one replaces at once.
    await (await open(path, 'wx')).close()
    return rename(temporary, path).catch(async (failure: unknown) => {
      await rm(path, { force: true })
      throw failure
    })
  }
  await rm(temporary)
}

/** Gives a finished, synced file its name, durably. Without `replace`, a taken name throws EEXIST. */
export async function putInPlace(temporary: string, path: string, { replace = false } = {}): Promise<void> {
  await (replace ? rename(temporary, path) : moveToFreeName(temporary, path))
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
