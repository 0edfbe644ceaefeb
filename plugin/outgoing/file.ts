// What is to be sent or added to a session, once it has been opened: a file, bytes, or a folder as a zip.
import { realpath, stat } from 'node:fs/promises'
import { basename, resolve } from 'node:path'
import { openLocalFile } from '../platform/local-file.js'
import type { LeftOut } from './folder.js'
import { guardForFile, type PathPolicy, strictGuard } from './guard.js'
import { HEAD_BYTES, headOf, looksSecret } from './secret-files.js'

const READ_BYTES = 256 * 1024

/** Whoever opens one closes it. */
export interface OutgoingFile {
  name: string
  mediaType?: string
  /** Unknown for a folder, a stream, and a file that claims to be empty, as those under /proc do. */
  size?: number
  /** Nothing is read before it is asked for. */
  chunks(): AsyncIterable<Uint8Array>
  /** What a folder holds and its zip does not. */
  leftOut: LeftOut[]
  /** True for a file that looks like a password, token or key. For bytes, it is known once they have been read. */
  looksSecret: boolean
  close(): Promise<void>
}

export function openBytes(
  name: string,
  data: Uint8Array | AsyncIterable<Uint8Array>,
  size?: number,
): OutgoingFile {
  const file: OutgoingFile = {
    name,
    size: size ?? (data instanceof Uint8Array ? data.length : undefined),
    async *chunks() {
      let head = Buffer.alloc(0)
      for await (const chunk of data instanceof Uint8Array ? piecesOf(data) : data) {
        if (!(chunk instanceof Uint8Array)) throw new TypeError('data must be bytes, or a stream of bytes')
        if (head.length < HEAD_BYTES)
          file.looksSecret = looksSecret(name, (head = Buffer.concat([head, chunk])))
        yield chunk
      }
    },
    leftOut: [],
    looksSecret: looksSecret(name),
    close: () => Promise.resolve(),
  }
  return file
}

function* piecesOf(bytes: Uint8Array): Generator<Uint8Array, void> {
  for (let start = 0; start < bytes.length; start += READ_BYTES)
    yield bytes.subarray(start, start + READ_BYTES)
}

async function openFile(path: string, policy: PathPolicy): Promise<OutgoingFile> {
  const { handle, size } = await openLocalFile(path, { guard: await guardForFile(path, policy) })
  // A file that can't be read says so when its bytes are asked for.
  const [head, real] = await Promise.all([
    headOf(handle).catch(() => undefined),
    realpath(path).catch(() => path),
  ])
  return {
    name: basename(path),
    size: size || undefined,
    // A log that still grows goes as it was when opened.
    chunks: () =>
      handle.createReadStream({
        end: size > 0 ? size - 1 : undefined,
        highWaterMark: READ_BYTES,
        autoClose: false,
      }),
    leftOut: [],
    looksSecret: looksSecret(resolve(path), head) || looksSecret(real),
    close: () => handle.close(),
  }
}

async function openFolder(path: string, policy: PathPolicy): Promise<OutgoingFile> {
  const [{ listFolder }, { zipOf }] = await Promise.all([import('./folder.js'), import('./zip.js')])
  const { files, leftOut } = await listFolder(path, strictGuard(policy))
  const data = zipOf(files)
  // Not awaited: a reader that has stalled must not hold up the close.
  const close = (): Promise<void> => Promise.resolve(void data.return().catch(() => {}))
  return { name: `${basename(resolve(path))}.zip`, chunks: () => data, leftOut, looksSecret: false, close }
}

export async function openPath(path: string, policy: PathPolicy = {}): Promise<OutgoingFile> {
  const isFolder = (await stat(path).catch(() => undefined))?.isDirectory()
  return isFolder && !policy.filesOnly ? openFolder(path, policy) : openFile(path, policy)
}
