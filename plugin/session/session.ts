import { join, resolve } from 'node:path'
import { checkText } from '../argument-checks.js'
import type { OutgoingFile } from '../outgoing/file.js'
import type { ReadableFiles } from '../outgoing/readable-files.js'
import { defaultStateDir } from '../platform/locations.js'
import { Conversions } from '../views/cache/conversions.js'
import type { Question } from '../views/question.js'
import { QUESTIONS } from '../views/questions/index.js'
import { toXmsgError, XmsgError } from '../wire/errors.js'
import { normaliseName } from '../wire/names.js'
import type { Revocation } from '../wire/types.js'
import { Adding } from './adding.js'
import { conversionsDir, forgetConversions, sessionsDir } from './all-sessions.js'
import { checkSessionId, parseLimits } from './arguments.js'
import { describe } from './describe.js'
import type { UnpackRequest } from './extracting.js'
import { SessionFolder } from './folder.js'
import { parseGrant, publish } from './ipfs.js'
import { LongTexts } from './long-texts.js'
import { Memory, parseFolderTarget, parseMemoryTarget } from './memory.js'
import { RawRanges } from './raw.js'
import type { Source } from './source.js'
import { Sources } from './sources.js'
import type * as api from './types.js'
import { SessionUploads } from './uploads.js'
import type { CallSettings, Viewing } from './viewing.js'

/** A session as the rest of this package sees it. */
export interface OpenSession extends api.Session {
  source(file: api.SearchLocator): Promise<Source>
  ask(
    question: Question<object>,
    file: api.SearchLocator,
    options?: object,
    call?: CallSettings,
  ): Promise<api.SearchResult>
  /** Removes the copies and texts that any session has made of these files. */
  forgetRevoked(revocation: Revocation): Promise<void>
  /** Adds a path that the caller has opened under a guard of its own. */
  addOpened(opened: OutgoingFile): Promise<api.AddedFile>
  /** Keeps a long message's text as a file, outside `maxFiles`. The oldest such files make room for it. */
  keepText(file: { name: string; text: string }): Promise<api.FileRecord>
  /** Unpacks a file at a path that a user has named, or with `isParent` in that folder. */
  extractTo(
    file: api.SearchLocator,
    request: UnpackRequest,
    path: string,
    isParent: boolean,
  ): Promise<api.Extracted>
  readonly readable: ReadableFiles
  readonly rawRanges: RawRanges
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

/** Models put quotes and blanks around a path. */
function cleanTarget(target: unknown): string {
  return checkText('target', target)
    .trim()
    .replace(/^(["'`])(.*)\1$/s, '$2')
    .trim()
}

export const createSession = coded(async (options: api.SessionOptions): Promise<OpenSession> => {
  const { stateDir, acceptsImages = true, client } = options
  const limits = parseLimits(options.limits)
  const kubo = options.publish ? parseGrant(options.publish) : undefined
  const sessionId = checkSessionId(options.sessionId)
  const sessions = sessionsDir(stateDir)
  const folder = new SessionFolder(join(sessions, sessionId), limits.maxFiles)
  const longTexts = new LongTexts(folder, limits)
  const conversions = new Conversions(conversionsDir(stateDir), sessionId)
  const memory = new Memory(memoryDirOf(options), options.workspaceMount)
  const uploads = new SessionUploads(folder, memory, limits)
  const sources = new Sources([folder, longTexts.folder], client, conversions)
  const adding = new Adding(folder, uploads, limits, { stateDir }, options.secrets)

  /** The views are loaded only when a file is looked into. */
  async function viewing(): Promise<Viewing> {
    const { Viewing } = await import('./viewing.js')
    return new Viewing(sources, conversions, limits, acceptsImages)
  }

  const source = (file: api.SearchLocator): Promise<Source> => sources.find(file)

  async function withContent<T>(
    given: api.WriteOptions,
    use: (name: string, chunks: AsyncIterable<Uint8Array>) => Promise<T>,
  ): Promise<T> {
    const found = await source(given?.fromAttachment)
    if (given.member === undefined || given.member === null) return use(found.record.name, found.chunks())
    return (await viewing()).withMember(found, given.member, (file) =>
      use(normaliseName(file.name), file.chunks()),
    )
  }

  async function putInMemory(
    target: string,
    name: string,
    chunks: AsyncIterable<Uint8Array>,
    overwrite = false,
  ): Promise<api.MemoryFile> {
    const memoryPath = parseMemoryTarget(target, name)
    await memory.resolve(memoryPath)
    return folder.withCopy(chunks, (file) => memory.put(memoryPath, file, overwrite))
  }

  async function extractToMemory(target: string, given: api.WriteOptions): Promise<api.Extracted> {
    if (target === 'ipfs://' || given.overwrite) {
      throw new XmsgError(
        'bad_request',
        'extract makes a new folder under ~/memory/, so it goes with neither overwrite nor ipfs://',
      )
    }
    const { extract } = await import('./extracting.js')
    return extract(await viewing(), await source(given.fromAttachment), given, {
      folder: (name, contents, signal) => memory.putFolder(parseFolderTarget(target, name), contents, signal),
      file: (name, chunks) => putInMemory(target, name, chunks),
    })
  }

  const extractTo: OpenSession['extractTo'] = async (file, request, path, isParent) => {
    const { extract, localDestination } = await import('./extracting.js')
    return extract(await viewing(), await source(file), request, localDestination(path, isParent))
  }

  const readable: ReadableFiles = {
    source: coded(source),
    filesOf: (messageId) => sources.filesOf(messageId),
    withMember: async (file, member, use) => (await viewing()).withMember(await source(file), member, use),
    withContents: async (file, use) =>
      (await import('./extracting.js')).withContents(await viewing(), await source(file), use),
  }

  // Both targets get a copy that was checked against its hash: what Kubo has been sent can't be called back.
  async function write(
    givenTarget: string,
    given: api.WriteOptions,
  ): Promise<api.MemoryFile | api.Published> {
    const target = cleanTarget(givenTarget)
    if (given?.extract) return extractToMemory(target, given)
    if (target === 'ipfs://') {
      if (!kubo) {
        throw new XmsgError(
          'denied',
          'publishing was not granted; only the user can grant it, with --allow-publish or the publish option',
        )
      }
      return withContent(given, (_name, chunks) =>
        folder.withCopy(chunks, (file) => publish(kubo, file.path)),
      )
    }
    return withContent(given, (name, chunks) => putInMemory(target, name, chunks, given.overwrite === true))
  }

  /** Adding a file again mends a damaged copy, and so must end what was made of that copy. */
  async function afterAdding(added: api.AddedFile): Promise<api.AddedFile> {
    await conversions.forget(added.id)
    return added
  }

  async function remove(given: string): Promise<void> {
    const id = await sources.wholeId(given)
    const isLongText = !(await folder.find(id)) && (await longTexts.folder.find(id))
    await (isLongText ? longTexts.folder : folder).remove(id)
    await conversions.forget(id)
  }

  await Promise.all([
    folder.markUsed(),
    folder.clearLeftovers(),
    longTexts.folder.clearLeftovers(),
    conversions.sweep(),
  ])
  await uploads.clearExpired()

  const ask: OpenSession['ask'] = coded(async (...given) => (await viewing()).ask(...given))
  const methods = Object.entries(QUESTIONS).map(([name, question]): [string, unknown] => [
    name,
    (file: api.SearchLocator, given?: object, call?: CallSettings) => ask(question, file, given, call),
  ])

  return {
    source: coded(source),
    rawRanges: new RawRanges(),
    add: coded((input) => adding.add(input).then(afterAdding)),
    addOpened: coded((opened) => adding.addOpened(opened).then(afterAdding)),
    keepText: coded((file) => longTexts.keep(file)),
    list: coded(() => folder.list()),
    describe: coded((ids) => describe(ids, limits.maxPerMessage, async (id) => (await source(id)).record)),
    ask,
    readable,
    extractTo: coded(extractTo),
    forgetRevoked: ({ attachments }) =>
      forgetConversions(
        attachments.map(({ attachment }) => attachment.sha256),
        stateDir,
      ),
    ...(Object.fromEntries(methods) as api.Questions),
    write: coded(write) as api.Session['write'],
    keep: coded(async (file) => adding.keep(await source(file))),
    beginFileUpload: coded(({ size, target }) => uploads.begin(size, target)),
    appendFileUploadChunk: coded(({ uploadId, offset, data }) => uploads.append(uploadId, offset, data)),
    commitFileUpload: coded(({ uploadId, sha256 }) => uploads.commit(uploadId, sha256)),
    abortFileUpload: coded(({ uploadId }) => uploads.abort(uploadId)),
    remove: coded(remove),
    destroy: coded(() => folder.destroy().then(() => conversions.forget())),
  }
})
