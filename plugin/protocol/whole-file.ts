import { randomUUID } from 'node:crypto'
import { link, open, rename, rm, writeFile } from 'node:fs/promises'
import { dirname, join } from 'node:path'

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
export async function writeWholeFile(
  path: string,
  data: string | Uint8Array | AsyncIterable<Uint8Array>,
  { replace = false, mode = 0o666 } = {},
): Promise<void> {
  const temporary = join(dirname(path), `.${randomUUID()}.part`)
  try {
    await writeFile(temporary, data, { flag: 'wx', mode, flush: true })
    await putInPlace(temporary, path, { replace })
  } finally {
    await rm(temporary, { force: true })
  }
}
