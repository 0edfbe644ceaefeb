// Uploads in chunks. Each is a folder of its own, so any process can go on with it, also after a restart.
import { randomUUID } from 'node:crypto'
import { createReadStream } from 'node:fs'
import { link, mkdir, open, readdir, readFile, rm, writeFile } from 'node:fs/promises'
import { join } from 'node:path'
import { buffer } from 'node:stream/consumers'
import { checkCount, checkText, quoted } from '../argument-checks.js'
import { hashOf } from '../utilities/hash.js'
import { ifMissing, systemCode } from '../utilities/thrown.js'
import { XmsgError } from '../wire/errors.js'
import { withLock } from '../platform/lock.js'
import { syncFolder, writeWholeFile } from '../platform/whole-file.js'
import { checkSize, SHA256 } from './arguments.js'
import { type Naming, parseNaming } from './naming.js'
import type { SessionFolder } from './folder.js'
import { type Memory, MEMORY_PREFIX, parseMemoryTarget } from './memory.js'
import type { FileRecord, MemoryFile, SessionLimits, Upload, UploadTarget } from './types.js'

const UPLOAD_ID = /^[0-9a-f-]{36}$/

interface MemoryTarget {
  /** The path within memory. Stored uploads have it under this name. */
  way: string
  overwrite: boolean
}

function isForMemory(target: Naming | MemoryTarget): target is MemoryTarget {
  return 'way' in target
}

interface State {
  size: number
  target: Naming | MemoryTarget
  /** The bytes that were answered for. After a kill the data file may hold more. */
  held: number
  expiresAtMs: number
  /** Kept until the expiry, for a commit that is sent again. */
  committed?: { sha256: string; result: FileRecord | MemoryFile }
}

function isState(value: Partial<State> | null): value is State {
  const { size, held, expiresAtMs, target } = value ?? {}
  return [size, held, expiresAtMs].every(Number.isFinite) && typeof target === 'object' && target !== null
}

/** A state that was damaged from outside counts as expired: that upload is lost, and nothing else. */
async function loadState(dir: string): Promise<State | undefined> {
  const text = await readFile(join(dir, 'state'), 'utf8').catch(ifMissing)
  try {
    const state = JSON.parse(text ?? '') as Partial<State> | null
    return isState(state) && state.expiresAtMs > Date.now() ? state : undefined
  } catch {
    return undefined
  }
}

/** Gives the upload's bytes a second name to move into place, so that they stay if the commit is refused or killed. */
async function secondName(dir: string): Promise<string> {
  const [data, finished] = [join(dir, 'data'), join(dir, 'finished')]
  await rm(finished, { force: true })
  // Some file systems have no hard links. A failure of another kind comes again from the copy.
  await link(data, finished).catch(() =>
    writeWholeFile(finished, createReadStream(data), { replace: true, mode: 0o600 }),
  )
  return finished
}

/** The state goes first: without it the rest is a leftover, never an upload that lacks its bytes. */
async function discard(dir: string): Promise<void> {
  await rm(join(dir, 'state'), { force: true })
  await rm(dir, { recursive: true, force: true, maxRetries: 3 })
}

async function dropBytes(dir: string): Promise<void> {
  for (const name of ['data', 'finished']) await rm(join(dir, name), { force: true })
}

function unknownUpload(uploadId: unknown): XmsgError {
  return new XmsgError(
    'not_found',
    `upload ${quoted(uploadId)} is unknown, has ended or has expired; begin again`,
  )
}

export class SessionUploads {
  private readonly root: string

  constructor(
    private readonly folder: SessionFolder,
    private readonly memory: Memory,
    private readonly limits: SessionLimits,
  ) {
    this.root = join(folder.path, '.uploads')
  }

  async begin(size: number, given: UploadTarget): Promise<Upload> {
    const target = await this.parseTarget(given)
    checkSize(checkCount('size', size), this.limits, isForMemory(target) ? 'maxUploadBytes' : 'maxFileBytes')
    const { maxOpenUploads, maxChunkBytes } = this.limits
    return this.folder.locked(async () => {
      if ((await this.sweep()) >= maxOpenUploads) {
        throw new XmsgError(
          'storage_full',
          `${maxOpenUploads} uploads are open already (maxOpenUploads); commit or abort one`,
        )
      }
      const uploadId = randomUUID()
      const dir = join(this.root, uploadId)
      await mkdir(dir, { recursive: true, mode: 0o700 })
      await writeFile(join(dir, 'data'), '', { mode: 0o600 })
      const expiresAtMs = await this.save(dir, { size, target, held: 0 })
      await Promise.all([syncFolder(this.root), syncFolder(this.folder.path)])
      return { uploadId, maxChunkBytes, expiresAt: Math.floor(expiresAtMs / 1000) }
    })
  }

  async append(uploadId: string, offset: number, data: Uint8Array): Promise<{ size: number }> {
    if (!(data instanceof Uint8Array))
      throw new XmsgError('bad_request', 'data must be a Buffer or a Uint8Array')
    if (data.length === 0)
      throw new XmsgError('bad_request', 'a chunk is never empty; an empty file needs none')
    if (data.length > this.limits.maxChunkBytes) {
      const most = `${this.limits.maxChunkBytes} bytes (maxChunkBytes)`
      throw new XmsgError('payload_too_large', `a chunk holds at most ${most}; split it`)
    }
    const end = checkCount('offset', offset) + data.length
    return this.withUpload(uploadId, async (dir, state) => {
      if (state.committed) throw unknownUpload(uploadId)
      const path = join(dir, 'data')
      if (offset !== state.held) {
        const range = { start: offset, end: end - 1 }
        if (end > state.held || !(await buffer(createReadStream(path, range))).equals(data)) {
          const detail = `the chunk at ${offset} neither follows on nor repeats what is held; size=${state.held}`
          throw new XmsgError('conflict', detail)
        }
        await this.save(dir, state)
        return { size: state.held }
      }
      if (end > state.size) {
        throw new XmsgError(
          'payload_too_large',
          `the chunk ends past the ${state.size} bytes that were declared`,
        )
      }
      const file = await open(path, 'a')
      try {
        await file.truncate(offset)
        await file.appendFile(data)
        await file.datasync()
      } finally {
        await file.close()
      }
      await this.save(dir, { ...state, held: end })
      return { size: end }
    })
  }

  async commit(uploadId: string, expected?: string): Promise<FileRecord | MemoryFile> {
    if (expected !== undefined && !SHA256.test(expected)) {
      throw new XmsgError('bad_request', 'sha256 must be 64 lower-case hex digits')
    }
    return this.withUpload(uploadId, async (dir, state) => {
      const { size, held, target, committed } = state
      if (held < size) {
        throw new XmsgError('conflict', `${size} bytes were declared; append the rest first; size=${held}`)
      }
      const sha256 = committed?.sha256 ?? (await hashOf(createReadStream(join(dir, 'data'))))
      if (expected !== undefined && expected !== sha256) {
        if (!committed) await discard(dir)
        throw new XmsgError('integrity', `the bytes have the SHA-256 ${sha256}, not ${expected}; begin again`)
      }
      if (committed) {
        if (isForMemory(target) || (await this.folder.find(sha256))) return committed.result
        throw unknownUpload(uploadId)
      }

      const file = { path: await secondName(dir), size, sha256 }
      const result = await (isForMemory(target)
        ? this.memory.put(target.way, file, target.overwrite)
        : this.folder.put(file, target))
      await this.save(dir, { ...state, committed: { sha256, result } })
      await dropBytes(dir)
      return result
    })
  }

  abort(uploadId: string): Promise<void> {
    return this.withUpload(uploadId, async (dir, state) => {
      if (state.committed) throw unknownUpload(uploadId)
      await discard(dir)
    })
  }

  async clearExpired(): Promise<void> {
    if ((await this.ids()).length > 0) await this.folder.locked(() => this.sweep())
  }

  private async ids(): Promise<string[]> {
    const entries = (await readdir(this.root, { withFileTypes: true }).catch(ifMissing)) ?? []
    return entries
      .filter((entry) => entry.isDirectory() && UPLOAD_ID.test(entry.name))
      .map(({ name }) => name)
  }

  /** Under the session's lock: removes expired and half-begun uploads, and counts the open ones. */
  private async sweep(): Promise<number> {
    let open = 0
    for (const id of await this.ids()) {
      const dir = join(this.root, id)
      const state = await loadState(dir)
      if (state?.committed) await dropBytes(dir)
      else if (state) open++
      else {
        const unlessRenewed = async (): Promise<unknown> => (await loadState(dir)) ?? discard(dir)
        // Never wait: whoever is at work on it may be waiting for the session's lock.
        await withLock(join(dir, 'lock'), unlessRenewed, 0).catch((error: unknown) => {
          if (systemCode(error) !== 'unavailable') ifMissing(error)
        })
      }
    }
    return open
  }

  private async parseTarget(target: UploadTarget): Promise<State['target']> {
    if (typeof target !== 'object' || target === null || 'memoryPath' in target === 'name' in target) {
      throw new XmsgError('bad_request', 'target must be either { name, mediaType } or { memoryPath }')
    }
    if (!('memoryPath' in target)) return parseNaming(target.name, target.mediaType)
    const path = checkText('memoryPath', target.memoryPath)
    const memoryPath = parseMemoryTarget(/^[/~]/.test(path) ? path : MEMORY_PREFIX + path)
    await this.memory.resolve(memoryPath)
    return { way: memoryPath, overwrite: target.overwrite === true }
  }

  /** Each save starts the time to live again. Returns the expiry. */
  private async save(dir: string, state: Omit<State, 'expiresAtMs'>): Promise<number> {
    const expiresAtMs = Math.min(Date.now() + this.limits.uploadTtlSeconds * 1000, Number.MAX_SAFE_INTEGER)
    const text = JSON.stringify({ ...state, expiresAtMs })
    await writeWholeFile(join(dir, 'state'), text, { replace: true, mode: 0o600 })
    return expiresAtMs
  }

  private async withUpload<T>(uploadId: string, work: (dir: string, state: State) => Promise<T>): Promise<T> {
    if (!UPLOAD_ID.test(checkText('uploadId', uploadId))) throw unknownUpload(uploadId)
    await this.folder.markUsed()
    const dir = join(this.root, uploadId)
    let locked = false
    try {
      return await withLock(join(dir, 'lock'), async () => {
        locked = true
        const state = await loadState(dir)
        if (state) return work(dir, state)
        await discard(dir)
        throw unknownUpload(uploadId)
      })
    } catch (error) {
      throw !locked && systemCode(error) === 'ENOENT' ? unknownUpload(uploadId) : error
    }
  }
}
