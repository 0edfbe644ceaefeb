import { join, resolve } from 'node:path'
import { Readable } from 'node:stream'
import { toXmsgError, XmsgError } from '../wire/errors.js'
import { openLocalFile } from '../platform/local-file.js'
import { defaultStateDir, SESSIONS_FOLDER } from '../platform/locations.js'
import {
  checkSessionId,
  checkSize,
  checkText,
  type Naming,
  parseId,
  parseLimits,
  parseNaming,
} from './arguments.js'
import { describe } from './describe.js'
import { SessionFolder } from './folder.js'
import { parseGrant, publish } from './ipfs.js'
import { Memory, parseMemoryTarget } from './memory.js'
import { RawRanges } from './raw.js'
import { read } from './read.js'
import { findSource, type Source } from './sources.js'
import type * as api from './types.js'
import { SessionUploads } from './uploads.js'

/** A session as the rest of this package sees it. */
export interface OpenSession extends api.Session {
  source(file: api.FileLocator): Promise<Source>
  readonly rawRanges: RawRanges
}

/** The folder that holds every session's own. */
export function sessionsDir(stateDir = defaultStateDir()): string {
  return resolve(stateDir, SESSIONS_FOLDER)
}

export function memoryDirOf({ memoryDir, stateDir }: Omit<api.SessionOptions, 'sessionId'>): string {
  return resolve(memoryDir ?? join(stateDir ?? defaultStateDir(), 'memory'))
}

/** Makes a call reject with nothing but an XmsgError, so that a full disk is `storage_full` too. */
function coded<Args extends unknown[], T>(
  call: (...args: Args) => Promise<T>,
): (...args: Args) => Promise<T> {
  return async (...args) => {
    try {
      return await call(...args)
    } catch (error) {
      throw toXmsgError(error)
    }
  }
}

export const createSession = coded(async (options: api.SessionOptions): Promise<OpenSession> => {
  const { stateDir, acceptsImages = true, client } = options
  const limits = parseLimits(options.limits)
  const kubo = options.publish ? parseGrant(options.publish) : undefined
  const sessions = sessionsDir(stateDir)
  const folder = new SessionFolder(join(sessions, checkSessionId(options.sessionId)), limits.maxFiles)
  const memory = new Memory(memoryDirOf(options), options.workspaceMount)
  const uploads = new SessionUploads(folder, memory, limits)
  const source = (file: api.FileLocator): Promise<Source> => findSource(folder, client, file)

  async function* withinLimit(
    chunks: Iterable<Uint8Array> | AsyncIterable<Uint8Array>,
  ): AsyncIterable<Uint8Array> {
    let size = 0
    for await (const chunk of chunks) {
      checkSize((size += Buffer.byteLength(chunk)), limits, 'maxFileBytes')
      yield chunk
    }
  }

  function store(
    chunks: Iterable<Uint8Array> | AsyncIterable<Uint8Array>,
    naming: Naming,
  ): Promise<api.FileRecord> {
    return folder.withCopy(withinLimit(chunks), async (file) => {
      await uploads.clearExpired()
      return folder.put(file, naming)
    })
  }

  async function add(input: api.AddInput): Promise<api.FileRecord> {
    if ('path' in input === 'data' in input)
      throw new XmsgError('bad_request', 'add takes either path or data')
    if ('data' in input) {
      const { data } = input
      const naming = parseNaming(input.name, input.mediaType)
      if (data instanceof Uint8Array) return store([data], naming)
      if (!(Symbol.asyncIterator in Object(data))) {
        throw new XmsgError(
          'bad_request',
          'data must be bytes (a Buffer or a Uint8Array) or a stream of them',
        )
      }
      // A stream may fail before it is read from. Reading reports that; unheard, it would end the process.
      if (data instanceof Readable) data.on('error', () => {})
      return store(data, naming)
    }
    const guard = { protectedPaths: [sessions] }
    const { handle, size } = await openLocalFile(checkText('path', input.path), { guard })
    try {
      checkSize(size, limits, 'maxFileBytes')
      const naming = parseNaming(input.name ?? input.path, input.mediaType)
      return await store(handle.createReadStream({ autoClose: false }), naming)
    } finally {
      await handle.close()
    }
  }

  async function keep(file: api.FileLocator): Promise<api.FileRecord> {
    const found = await source(file)
    if (!found.received) return found.record
    checkSize(found.record.size, limits, 'maxFileBytes')
    return store(found.chunks(), found.record)
  }

  // Both targets get a copy that was checked against its hash: what Kubo has been sent can't be called back.
  async function write(target: string, given: api.WriteOptions): Promise<api.MemoryFile | api.Published> {
    if (checkText('target', target) === 'ipfs://') {
      if (!kubo) {
        throw new XmsgError(
          'denied',
          'publishing was not granted; only the user can grant it, with --allow-publish or the publish option',
        )
      }
      const found = await source(given?.fromAttachment)
      return folder.withCopy(found.chunks(), (file) => publish(kubo, file.path))
    }
    const found = await source(given?.fromAttachment)
    const memoryPath = parseMemoryTarget(target, found.record.name)
    await memory.resolve(memoryPath)
    return folder.withCopy(found.chunks(), (file) => memory.put(memoryPath, file, given.overwrite === true))
  }

  await folder.clearLeftovers()
  await uploads.clearExpired()

  const views = { acceptsImages, maxImageBytes: limits.maxFileBytes }
  return {
    source: coded(source),
    rawRanges: new RawRanges(),
    add: coded(add),
    list: coded(() => folder.list()),
    describe: coded((ids) => describe(ids, limits.maxPerMessage, async (id) => (await source(id)).record)),
    read: coded(async (file, page = {}) => read(await source(file), page, views)),
    write: coded(write) as api.Session['write'],
    keep: coded(keep),
    beginFileUpload: coded(({ size, target }) => uploads.begin(size, target)),
    appendFileUploadChunk: coded(({ uploadId, offset, data }) => uploads.append(uploadId, offset, data)),
    commitFileUpload: coded(({ uploadId, sha256 }) => uploads.commit(uploadId, sha256)),
    abortFileUpload: coded(({ uploadId }) => uploads.abort(uploadId)),
    remove: coded((id) => folder.remove(parseId(id))),
    destroy: coded(() => folder.destroy()),
  }
})
