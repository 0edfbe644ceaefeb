// What is to be sent or added to a session, once it has been opened.
import { type FileHandle, realpath } from 'node:fs/promises'
import { basename, resolve } from 'node:path'
import { openLocalFile } from '../platform/local-file.js'
import { XmsgError } from '../wire/errors.js'
import { guardForFile, type PathPolicy } from './guard.js'
import type { LeftOut } from './left-out.js'
import { HEAD_BYTES, headOf, looksSecret } from './secret-files.js'
import { SecretScanner } from './secret-shapes.js'
import { Secrets } from './secrets.js'

const READ_BYTES = 256 * 1024

type Chunks = Iterable<Uint8Array> | AsyncIterable<Uint8Array>

/** Whoever opens one closes it. `leftOut` and `secrets` are complete once its bytes have been read. */
export interface OutgoingFile {
  name: string
  mediaType?: string
  /** Unknown for a folder, a stream, and a file that claims to be empty, as those under /proc do. */
  size?: number
  /** Nothing is read before it is asked for. Each call begins at the start, unless this is a stream. */
  chunks(): AsyncIterable<Uint8Array>
  isStream?: boolean
  /** For a file that the daemon has already, and that needs no upload. */
  sha256?: string
  leftOut: LeftOut
  secrets: Secrets
  /** A warning that is not about a secret. */
  warning?: string
  close(): Promise<void>
}

/** A file whose bytes are checked for secrets as they pass. */
export function scannedFile(name: string, read: () => Chunks, size?: number): OutgoingFile {
  const secrets = new Secrets()
  secrets.isWholeFile = looksSecret(name)
  async function* chunks(): AsyncGenerator<Uint8Array> {
    const scanner = new SecretScanner()
    let head = Buffer.alloc(0)
    for await (const chunk of read()) {
      if (!(chunk instanceof Uint8Array))
        throw new XmsgError('bad_request', 'data must be bytes, or a stream of bytes')
      if (head.length < HEAD_BYTES) {
        head = Buffer.concat([head, chunk.subarray(0, HEAD_BYTES)])
        secrets.isWholeFile ||= looksSecret(name, head)
      }
      secrets.add('', scanner.push(chunk))
      secrets.isBinary = scanner.isBinary
      yield chunk
    }
    secrets.add('', scanner.end())
  }
  return { name, size, chunks, leftOut: new Map(), secrets, close: () => Promise.resolve() }
}

/** Its bytes, unless they hold a secret. The last chunk is held back until that is known, since it may end an upload. */
export async function* refusingSecrets(file: OutgoingFile): AsyncGenerator<Uint8Array> {
  let last: Uint8Array | undefined
  for await (const chunk of file.chunks()) {
    file.secrets.refuse(file.name)
    if (last) yield last
    // A stream may fill the same buffer again.
    last = file.isStream ? Buffer.from(chunk) : chunk
  }
  file.secrets.refuse(file.name)
  if (last) yield last
}

function* piecesOf(bytes: Uint8Array): Generator<Uint8Array, void> {
  for (let start = 0; start < bytes.length; start += READ_BYTES)
    yield bytes.subarray(start, start + READ_BYTES)
}

export function openBytes(
  name: string,
  data: Uint8Array | AsyncIterable<Uint8Array>,
  size?: number,
): OutgoingFile {
  if (data instanceof Uint8Array) return scannedFile(name, () => piecesOf(data), size ?? data.length)
  return { ...scannedFile(name, () => data, size), isStream: true }
}

async function* bytesOf(handle: FileHandle, size = Infinity): AsyncGenerator<Buffer> {
  for (let at = 0; at < size;) {
    const room = Buffer.allocUnsafe(Math.min(size - at, READ_BYTES))
    const { bytesRead } = await handle.read(room, 0, room.length, at)
    if (bytesRead === 0) return
    at += bytesRead
    yield room.subarray(0, bytesRead)
  }
}

export async function openFile(path: string, policy: PathPolicy): Promise<OutgoingFile> {
  const opened = await openLocalFile(path, { guard: await guardForFile(path, policy) })
  const { handle } = opened
  // A log that still grows goes as it was when opened.
  const size = opened.size || undefined
  const file = scannedFile(basename(path), () => bytesOf(handle, size), size)
  // A file that can't be read says so when its bytes are asked for.
  const [head, real] = await Promise.all([
    headOf(handle).catch(() => undefined),
    realpath(path).catch(() => path),
  ])
  file.secrets.isWholeFile = looksSecret(resolve(path), head) || looksSecret(real, head)
  return { ...file, close: () => handle.close() }
}
