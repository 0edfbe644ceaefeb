// Hands a session's files to a question, and makes a result of its answer.
import { createHash } from 'node:crypto'
import { stat } from 'node:fs/promises'
import { checkText, quoted } from '../argument-checks.js'
import { systemCode } from '../utilities/thrown.js'
import type { Conversions, Lease } from '../views/cache/conversions.js'
import { FileInView } from '../views/file.js'
import { findPlace } from '../views/places.js'
import type { NumberedFile, Question, Subject } from '../views/question.js'
import type { ViewSettings } from '../views/results.js'
import { Unreadable, type ViewedFile } from '../views/tree.js'
import type { View, ViewLimits } from '../views/types.js'
import { toXmsgError, XmsgError } from '../wire/errors.js'
import type { Source } from './source.js'
import { placeOf, type Sources } from './sources.js'
import type * as api from './types.js'

/** What one call may set apart from the session's options. */
export type CallSettings = Partial<ViewLimits> & api.CallOptions

/** How a file fails that is still arriving from another node. */
const NOT_YET = ['unavailable', 'peer_unreachable']
/** A larger file of the session's is hashed again only once it has changed on disk. */
const ALWAYS_HASHED_BYTES = 1024 ** 2

/** It leads to a folder of this file's own, so that two files of one name do not collide. */
function saveCall(id: string, member?: string): string {
  const folder = member === undefined ? id : createHash('sha256').update(`${id}/${member}`).digest('hex')
  const target = `~/memory/attachments/${folder.slice(0, 12)}/`
  return `write_attachment ${JSON.stringify({ target, fromAttachment: id, member })}`
}

function resultOf(subject: object, { block, ...facts }: View): api.SearchResult {
  const durable = { ...subject, ...facts, untrusted: true as const }
  return { content: [{ type: 'text', text: JSON.stringify(durable) }, ...(block ? [block] : [])], durable }
}

/** Another call may remove a file, or what was kept of it, while this one reads it. */
function ifRemovedMeanwhile(error: unknown): never {
  if (systemCode(error) !== 'ENOENT') throw error
  throw new XmsgError(
    'unavailable',
    'the file, or a converted copy of it, was removed while it was being read; call again',
  )
}

/** The files that one call has opened. What is kept of them stays on disk until the call ends. */
class OpenFiles {
  private readonly opened: { source: Source; lease: Lease; newStamp?: string }[] = []

  constructor(
    private readonly sources: Sources,
    private readonly conversions: Conversions,
    readonly signal: AbortSignal = new AbortController().signal,
  ) {}

  async open(source: Source): Promise<ViewedFile> {
    const lease = this.conversions.lease(source.record.id, this.signal)
    const stats =
      source.path &&
      source.size > ALWAYS_HASHED_BYTES &&
      (await stat(source.path, { bigint: true }).catch(() => undefined))
    const stamp = stats ? `${stats.ino} ${stats.size} ${stats.ctimeNs}` : undefined
    const isChecked = stamp !== undefined && lease.recall(['hashed']) === stamp
    if (!isChecked) await source.checkOwnCopy()
    this.opened.push({ source, lease, newStamp: isChecked ? undefined : stamp })
    return new FileInView(source.record.name, source, { lease, expandedBytes: 0 })
  }

  async rememberHashes(): Promise<void> {
    for (const { lease, newStamp } of this.opened) if (newStamp) await lease.remember(['hashed'], newStamp)
  }

  /** A file that was revoked while it was being converted fails the call, and its conversion goes. */
  async close(): Promise<void> {
    for (const { source, lease } of this.opened)
      await this.conversions.release(lease, placeOf(source.address))
    const converted = this.opened.filter(({ lease }) => lease.hasConverted)
    await Promise.all(converted.map(({ source }) => this.sources.checkStillThere(source)))
  }
}

/** Every call looks its file up anew, so nothing is served of one that has expired, or was removed or revoked. */
export class Viewing {
  constructor(
    private readonly sources: Sources,
    private readonly conversions: Conversions,
    private readonly limits: api.SessionLimits,
    private readonly acceptsImages: boolean,
  ) {}

  ask(
    question: Question<object>,
    file: api.SearchLocator,
    options: object = {},
    call: CallSettings = {},
  ): Promise<api.SearchResult> {
    const place = typeof file === 'object' && file !== null ? file : undefined
    const messageId = place && checkText('messageId', place.messageId)
    return this.withFiles(call.signal, async (files) => {
      let attachment: api.FileRecord | undefined
      const subject: Subject = {
        file: async () => {
          const source = await this.sources.find(file)
          attachment = source.record
          return files.open(source)
        },
        other: async (idOrIndex) => {
          if (typeof idOrIndex === 'string') return files.open(await this.sources.find(idOrIndex))
          if (messageId === undefined)
            throw new XmsgError(
              'bad_request',
              "an index names a file only beside a message's id; give that file's id",
            )
          return files.open(await this.sources.find({ messageId, index: idOrIndex }))
        },
        allFiles:
          messageId !== undefined && (place?.index ?? undefined) === undefined
            ? this.filesOf(messageId, files)
            : undefined,
      }
      const { limits, acceptsImages } = this
      const settings: ViewSettings = {
        maxBytes: call.maxBytes ?? limits.maxResultBytes,
        maxLines: call.maxLines ?? limits.maxResultLines,
        maxImageBytes: call.maxImageBytes ?? limits.maxImageBytes,
        maxImageFileBytes: limits.maxFileBytes,
        acceptsImages,
        signal: files.signal,
        saveCall: (member) =>
          attachment ? saveCall(attachment.id, member) : 'write_attachment, with message_id and index',
      }
      const view = await question.answer(subject, options, settings)
      // A file that can't be shown is not read again.
      if (view.view !== 'summary') await files.rememberHashes()
      return resultOf(attachment ? { attachment } : { messageId }, view)
    })
  }

  /** Lends `use` a file's tree. What it finds there stays on disk until it is done. */
  withFile<T>(source: Source, use: (file: ViewedFile) => Promise<T>, signal?: AbortSignal): Promise<T> {
    return this.withFiles(signal, async (files) => use(await files.open(source)))
  }

  /** Lends `use` one member of a file. */
  withMember<T>(source: Source, member: string, use: (file: ViewedFile) => Promise<T>): Promise<T> {
    return this.withFile(source, async (whole) => {
      try {
        const { file, isGroup } = await findPlace(whole, checkText('member', member))
        if (isGroup) throw new Unreadable('It is a folder or a glob, and not one file.')
        return await use(file)
      } catch (error) {
        if (!(error instanceof Unreadable)) throw error
        throw new XmsgError(
          'bad_request',
          `${quoted(member)} can't be taken out of the archive. ${error.message}`,
        )
      }
    })
  }

  private async withFiles<T>(
    signal: AbortSignal | undefined,
    use: (files: OpenFiles) => Promise<T>,
  ): Promise<T> {
    const files = new OpenFiles(this.sources, this.conversions, signal)
    try {
      return await use(files).catch(ifRemovedMeanwhile)
    } catch (error) {
      throw signal?.aborted ? new XmsgError('unavailable', 'the call was cancelled', { cause: error }) : error
    } finally {
      await files.close()
    }
  }

  private async *filesOf(messageId: string, files: OpenFiles): AsyncGenerator<NumberedFile, void> {
    let found = false
    for await (const { index, isRevoked } of this.sources.filesOf(messageId)) {
      if (isRevoked) {
        yield { index, file: 'It was revoked.' }
        continue
      }
      const source = await this.sources.find({ messageId, index }).catch(toXmsgError)
      if (!(source instanceof XmsgError)) yield { index, file: await files.open(source) }
      else if (source.code === 'integrity') yield { index, file: 'It is damaged; ask for it again.' }
      else if (found && NOT_YET.includes(source.code)) {
        // Each later file could take as long to wait for.
        yield { index, file: `${source.detail}. Nor was any later file.` }
        return
      } else throw source
      found = true
    }
    // The daemon's refusal says why there is none.
    if (!found) await this.sources.find({ messageId, index: 0 })
  }
}
