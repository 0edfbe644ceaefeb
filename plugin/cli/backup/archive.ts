// A backup's file: a tar that begins with a header entry, and is followed by the SHA-256 of that tar in hex.
import { createHash } from 'node:crypto'
import { type FileHandle, open } from 'node:fs/promises'
import { Readable } from 'node:stream'
import { json } from 'node:stream/consumers'
import { pipeline } from 'node:stream/promises'
import { extract, type Header, pack } from 'tar-stream'
import { BACKUP_HEADER, backupKind } from '../../platform/backup-file.js'
import { openLocalFile } from '../../platform/local-file.js'
import { hashOf } from '../../utilities/hash.js'
import { XmsgError } from '../../wire/errors.js'
import { mismatch } from '../../wire/validate.js'
import type { BackupHeader } from '../../wire/types.js'
import { knownSchemas } from '../store/database.js'
import { PARTS } from '../backup-places.js'

export const FORMAT = 1
const CHECKSUM_BYTES = 65
export const READ_BYTES = 256 * 1024
const MAX_HEADER_BYTES = 2 ** 20

export interface Entry extends Partial<Pick<Header, 'type' | 'mode' | 'mtime' | 'size' | 'linkname'>> {
  name: string
  /** Of a file. */
  bytes?: AsyncIterable<Buffer> | Iterable<Buffer>
}

/** Writes a new private file, and syncs it. */
export async function writeArchive(
  path: string,
  header: BackupHeader,
  entries: AsyncIterable<Entry>,
): Promise<void> {
  const tar = pack()
  async function add({ bytes = [], ...headers }: Entry): Promise<void> {
    await pipeline(bytes, tar.entry(headers))
  }
  async function fill(): Promise<void> {
    const text = Buffer.from(`${JSON.stringify(header)}\n`)
    await add({ name: BACKUP_HEADER, type: 'file', mode: 0o600, size: text.length, bytes: [text] })
    for await (const entry of entries) await add(entry)
    tar.finalize()
  }
  const file = await open(path, 'wx', 0o600)
  try {
    const hash = createHash('sha256')
    const drain = async (): Promise<void> => {
      for await (const chunk of tar as AsyncIterable<Buffer>)
        await file.appendFile(chunk).then(() => hash.update(chunk))
    }
    const filled = fill().catch((error: Error) => tar.destroy(error))
    await drain()
    await filled
    await file.appendFile(`${hash.digest('hex')}\n`)
    await file.sync()
  } finally {
    await file.close()
  }
}

function isLater(release: string, own: string): boolean {
  return release.replace(/-.*/, '').localeCompare(own.replace(/-.*/, ''), 'en', { numeric: true }) > 0
}

/** A backup that has been checked from end to end. */
export class Archive {
  header!: BackupHeader

  /** Refuses a file that is not a whole backup of this release or an earlier one. */
  static async open(path: string, release: string): Promise<Archive> {
    const { handle, size } = await openLocalFile(path)
    const archive = new Archive(path, handle, size - CHECKSUM_BYTES)
    await archive.#check(release).catch(async (error: unknown) => {
      await archive.close()
      throw error
    })
    return archive
  }

  private constructor(
    private readonly path: string,
    private readonly file: FileHandle,
    private readonly tarBytes: number,
  ) {}

  /** Those after the header. Each one's bytes are to be read, if at all, before the next is asked for. */
  async *entries(): AsyncGenerator<Entry> {
    for await (const entry of this.#all()) if (entry.name !== BACKUP_HEADER) yield this.#checked(entry)
  }

  close(): Promise<void> {
    return this.file.close()
  }

  async *#tar(): AsyncGenerator<Buffer> {
    for (let position = 0; position < this.tarBytes;) {
      const length = Math.min(READ_BYTES, this.tarBytes - position)
      const { buffer, bytesRead } = await this.file.read(Buffer.allocUnsafe(length), 0, length, position)
      if (bytesRead === 0) throw this.#damaged('it was cut off while it was being read')
      position += bytesRead
      yield buffer.subarray(0, bytesRead)
    }
  }

  async *#all(): AsyncGenerator<Entry> {
    const tar = extract()
    // A failure destroys `tar`, and so ends the loop below.
    pipeline(Readable.from(this.#tar(), { highWaterMark: 1 }), tar).catch(() => undefined)
    for await (const entry of tar) {
      yield { ...entry.header, bytes: entry as AsyncIterable<Buffer> }
      entry.resume()
    }
  }

  #damaged(why: string): XmsgError {
    return new XmsgError('integrity', `${this.path} is damaged: ${why}; nothing was changed`)
  }

  #refused(why: string): XmsgError {
    return new XmsgError('bad_request', `${this.path} ${why}; nothing was changed`)
  }

  #checked(entry: Entry): Entry {
    const [part, ...steps] = entry.name.replace(/\/$/, '').split('/')
    const isInside =
      PARTS.some((known) => known === part) && steps.every((step) => !/^\.{0,2}$|\0/.test(step))
    const isFile = entry.type === 'file'
    const isKnown = isFile || entry.type === 'directory' || (entry.type === 'symlink' && steps.length > 1)
    if (isInside && isKnown && (part === 'database' ? isFile && steps.length === 0 : steps.length > 0))
      return { ...entry, name: [part, ...steps].join('/') }
    throw this.#refused(`has the entry ${JSON.stringify(entry.name)}, which no backup of ours has`)
  }

  async #check(release: string): Promise<void> {
    const kind = await backupKind(this.file)
    if (kind === 'database')
      throw this.#refused(
        "is a database alone, without the agents' identities; docs/operations.md says how to put one back",
      )
    if (!kind) throw this.#refused('is not a file of `xmsg-attachments backup`, or its start is damaged')
    const { buffer } = await this.file.read(
      Buffer.alloc(CHECKSUM_BYTES),
      0,
      CHECKSUM_BYTES,
      Math.max(0, this.tarBytes),
    )
    const checksum = buffer.toString('latin1')
    if (!/^[0-9a-f]{64}\n$/.test(checksum))
      throw this.#damaged('it is cut off, or does not end in its checksum')
    if (checksum.trim() !== (await hashOf(this.#tar()))) throw this.#damaged('it does not match its checksum')

    let hasDatabase = false
    for await (const entry of this.#all()) {
      if (!this.header) this.header = await this.#readHeader(entry, release)
      else hasDatabase = this.#checked(entry).name === 'database' || hasDatabase
    }
    if (!hasDatabase) throw this.#refused('holds no database')
  }

  async #readHeader({ size = 0, bytes }: Entry, release: string): Promise<BackupHeader> {
    const text =
      size <= MAX_HEADER_BYTES && (await json(bytes as AsyncIterable<Buffer>).catch(() => undefined))
    const header = (text || {}) as BackupHeader
    const hasLaterTables = knownSchemas().some(
      ({ prefix, scripts }) => (header.schemas?.[prefix] ?? 0) > scripts.length,
    )
    if (header.format > FORMAT || isLater(String(header.release ?? ''), release) || hasLaterTables)
      throw this.#refused(`is from a later release (${header.release}; this is ${release}), so upgrade first`)
    const fault = mismatch('BackupHeader', header)
    if (fault) throw this.#refused(`has a header that is not ours (${fault})`)
    return header
  }
}
