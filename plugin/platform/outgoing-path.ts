// A path that is to be sent or added to a session: a file as it is, or a folder as a zip.
import { realpath, stat } from 'node:fs/promises'
import { basename, resolve } from 'node:path'
import type { LeftOut } from './folder-files.js'
import { openLocalFile } from './local-file.js'
import type { PathGuard } from './path-guard.js'
import { headOf, looksSecret } from './secrets.js'

export type { LeftOut }

const READ_BYTES = 256 * 1024
/** The list goes to a terminal or into a model's context, so it has an end. */
const MAX_NAMED = 30

export interface OutgoingPath {
  /** The file's own name, or `NAME.zip` for a folder. */
  name: string
  /** Unknown for a folder, and for a file that claims to be empty, as those under /proc do. */
  size?: number
  /** Can be read once. Nothing is read before it is asked for. */
  data: AsyncIterable<Uint8Array>
  /** What the folder holds and its zip does not. Empty for a file. */
  leftOut: LeftOut[]
  /** True for a file that looks like a password, token or key. A folder's are left out. */
  looksSecret: boolean
  close(): Promise<void>
}

async function openFile(path: string, guard?: PathGuard): Promise<OutgoingPath> {
  const { handle, size } = await openLocalFile(path, { guard })
  async function* bytes(): AsyncGenerator<Uint8Array> {
    // A log that still grows goes as it was when opened.
    const end = size > 0 ? size - 1 : undefined
    yield* handle.createReadStream({
      end,
      highWaterMark: READ_BYTES,
      autoClose: false,
    }) as AsyncIterable<Buffer>
  }
  // A file that can't be read says so when its bytes are asked for.
  const [head, real] = await Promise.all([
    headOf(handle).catch(() => undefined),
    realpath(path).catch(() => path),
  ])
  return {
    name: basename(path),
    size: size || undefined,
    data: bytes(),
    leftOut: [],
    looksSecret: looksSecret(resolve(path), head) || looksSecret(real),
    close: () => handle.close(),
  }
}

async function openFolder(path: string, guard: PathGuard = {}): Promise<OutgoingPath> {
  const [{ listFolder }, { zipOf }] = await Promise.all([
    import('./folder-files.js'),
    import('./folder-zip.js'),
  ])
  const { files, leftOut } = await listFolder(path, guard)
  const data = zipOf(files)
  // Not awaited: a reader that has stalled must not hold up the close.
  const close = (): Promise<void> => Promise.resolve(void data.return().catch(() => {}))
  return { name: `${basename(resolve(path))}.zip`, data, leftOut, looksSecret: false, close }
}

/** The caller closes what this gives. A folder's files pass a guard even when none is given. */
export async function openOutgoingPath(
  path: string,
  { guard }: { guard?: PathGuard } = {},
): Promise<OutgoingPath> {
  const isFolder = (await stat(path).catch(() => undefined))?.isDirectory()
  return isFolder ? openFolder(path, guard) : openFile(path, guard)
}

/** Names what was left out, as `.env (looks like a secret)`. A long list is cut, and ends with a count of the rest. */
export function describeLeftOut(leftOut: readonly LeftOut[]): string[] {
  const named = leftOut.slice(0, MAX_NAMED).map(({ path, reason }) => `${path} (${reason})`)
  return leftOut.length > MAX_NAMED ? [...named, `and ${leftOut.length - MAX_NAMED} more`] : named
}
