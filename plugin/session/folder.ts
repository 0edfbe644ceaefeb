import { mkdir, readdir, readFile, rm, utimes } from 'node:fs/promises'
import { dirname, join } from 'node:path'
import { ifMissing } from '../utilities/thrown.js'
import { XmsgError } from '../wire/errors.js'
import { withLock } from '../platform/lock.js'
import { putInPlace, syncFolder, writeWholeFile } from '../platform/whole-file.js'
import { clearTemporaryFiles, type FinishedFile, withHashedFile } from '../platform/temporary-files.js'
import type { Naming } from './naming.js'
import type { FileRecord } from './types.js'

const RECORD_NAME = /^[0-9a-f]{64}\.json$/
/** What version 0.1.0 leaves when it is killed while writing a record. */
const UNFINISHED_RECORD = /^\.[0-9a-f-]{36}\.part$/

/** `position` keeps the order of files that were added within one second. */
type StoredRecord = FileRecord & { position: number }

function toRecord({ id, name, size, mediaType, createdAt }: StoredRecord): FileRecord {
  return { id, name, size, mediaType, createdAt }
}

/**
 * One session's folder. A file exists once its ID.json does: that is written after ID.bin and removed before it,
 * so readers need no lock. Whatever changes the set of files holds the folder's lock.
 */
export class SessionFolder {
  constructor(
    readonly path: string,
    private readonly maxFiles: number,
  ) {}

  bytesPath(id: string): string {
    return join(this.path, `${id}.bin`)
  }

  async find(id: string): Promise<FileRecord | undefined> {
    const stored = await this.load(id)
    return stored && toRecord(stored)
  }

  async list(): Promise<FileRecord[]> {
    return (await this.loadAll()).map(toRecord)
  }

  /** `session prune` goes by the folder's time. A folder that is absent or read-only has none to set. */
  async markUsed(): Promise<void> {
    const now = new Date()
    await utimes(this.path, now, now).catch(() => {})
  }

  /** The folder is made at the first write, so a conversation without files leaves none. */
  async locked<T>(work: () => Promise<T>): Promise<T> {
    await this.create()
    return withLock(join(this.path, '.lock'), work)
  }

  async withCopy<T>(chunks: AsyncIterable<Uint8Array>, use: (file: FinishedFile) => Promise<T>): Promise<T> {
    await this.create()
    await clearTemporaryFiles(this.path)
    return withHashedFile(this.path, chunks, use)
  }

  /** Makes `file` one of the session's. Known bytes keep their first record, and replace a damaged copy; `asNewest` records them anew. */
  put(file: FinishedFile, { name, mediaType }: Naming, { asNewest = false } = {}): Promise<FileRecord> {
    return this.locked(async () => {
      const id = file.sha256
      await this.clearUnrecorded()
      const records = await this.loadAll()
      const known = records.find((record) => record.id === id)
      if (!known && records.length >= this.maxFiles) throw this.full()
      await putInPlace(file.path, this.bytesPath(id), { replace: true })
      if (known && !asNewest) return toRecord(known)
      const position = (records.at(-1)?.position ?? 0) + 1
      const stored = {
        id,
        name,
        size: file.size,
        mediaType,
        createdAt: Math.floor(Date.now() / 1000),
        position,
      }
      await writeWholeFile(this.recordPath(id), JSON.stringify(stored), { replace: true, mode: 0o600 })
      return toRecord(stored)
    })
  }

  async remove(id: string): Promise<void> {
    if (!(await this.find(id))) throw new XmsgError('not_found', `this session has no file ${id}`)
    await this.locked(async () => {
      await rm(this.recordPath(id), { force: true })
      await syncFolder(this.path)
      await rm(this.bytesPath(id), { force: true })
    })
  }

  destroy(): Promise<void> {
    return this.locked(async () => {
      for (const id of await this.ids()) await rm(this.recordPath(id))
      await rm(this.path, { recursive: true, force: true, maxRetries: 3 })
    })
  }

  async clearLeftovers(): Promise<void> {
    await clearTemporaryFiles(this.path)
    if ((await this.unrecorded()).length > 0) await this.locked(() => this.clearUnrecorded())
  }

  private async create(): Promise<void> {
    if (await mkdir(this.path, { recursive: true, mode: 0o700 })) await syncFolder(dirname(this.path))
  }

  private recordPath(id: string): string {
    return join(this.path, `${id}.json`)
  }

  private async names(): Promise<string[]> {
    return (await readdir(this.path).catch(ifMissing)) ?? []
  }

  private async ids(): Promise<string[]> {
    return (await this.names()).filter((name) => RECORD_NAME.test(name)).map((name) => name.slice(0, 64))
  }

  /** A record damaged from outside counts as absent: it must not hide the others, and adding the file mends it. */
  private async load(id: string): Promise<StoredRecord | undefined> {
    const text = await readFile(this.recordPath(id), 'utf8').catch(ifMissing)
    try {
      const stored = JSON.parse(text ?? '') as StoredRecord
      return stored.id === id ? stored : undefined
    } catch {
      return undefined
    }
  }

  private async loadAll(): Promise<StoredRecord[]> {
    const records = await Promise.all((await this.ids()).map((id) => this.load(id)))
    return records.filter((record) => record !== undefined).sort((a, b) => a.position - b.position)
  }

  /** Under the lock, these can only be the remains of a `put` or `remove` that was killed. */
  private async unrecorded(): Promise<string[]> {
    const names = new Set(await this.names())
    return [...names].filter(
      (name) =>
        UNFINISHED_RECORD.test(name) || (name.endsWith('.bin') && !names.has(`${name.slice(0, -4)}.json`)),
    )
  }

  private async clearUnrecorded(): Promise<void> {
    for (const name of await this.unrecorded()) await rm(join(this.path, name), { force: true })
  }

  private full(): XmsgError {
    return new XmsgError(
      'storage_full',
      `the session already holds ${this.maxFiles} files (maxFiles); remove one, as with ` +
        '`xmsg-attachments session rm ID`, or start a new session',
    )
  }
}
