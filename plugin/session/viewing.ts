// Hands a session's files to a question, and makes a result of its answer.
import { createHash } from 'node:crypto'
import type { Conversions } from '../views/conversions.js'
import { FileInView } from '../views/file.js'
import { findPlace } from '../views/places.js'
import type { NumberedFile, Question, Subject } from '../views/question.js'
import type { ViewSettings } from '../views/results.js'
import { Unreadable, type ViewedFile } from '../views/tree.js'
import type { View, ViewLimits } from '../views/types.js'
import { checkText, quoted } from '../wire/arguments.js'
import { systemCode, toXmsgError, XmsgError } from '../wire/errors.js'
import type { Source } from './sources.js'
import type * as api from './types.js'

/** What one call may set apart from the session's options. */
export type CallSettings = Partial<ViewLimits> & { signal?: AbortSignal }

/** A daemon that answered every index would otherwise keep a search going. */
const MAX_FILES_OF_MESSAGE = 1000
/** How a file fails that is still on its way from another node. */
const NOT_YET = ['unavailable', 'peer_unreachable']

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

function isWholeMessage(file: api.SearchLocator): file is { messageId: string } {
  return typeof file === 'object' && file !== null && (file.index ?? undefined) === undefined
}

/** Every call looks its file up anew, so nothing is served of one that has expired, or was removed or revoked. */
export class Viewing {
  constructor(
    private readonly source: (file: api.FileLocator) => Promise<Source>,
    private readonly conversions: Conversions,
    private readonly limits: api.SessionLimits,
    private readonly acceptsImages: boolean,
  ) {}

  async ask(
    question: Question<object>,
    file: api.SearchLocator,
    options: object = {},
    call: CallSettings = {},
  ): Promise<api.SearchResult> {
    const signal = call.signal ?? new AbortController().signal
    const messageId =
      typeof file === 'object' && file !== null ? checkText('messageId', file.messageId) : undefined
    let attachment: api.FileRecord | undefined
    const subject: Subject = {
      file: async () => {
        const source = await this.source(file as api.FileLocator)
        attachment = source.record
        return this.inView(source, signal)
      },
      other: async (idOrIndex) => {
        if (typeof idOrIndex === 'string') return this.inView(await this.source(idOrIndex), signal)
        if (messageId === undefined)
          throw new XmsgError(
            'bad_request',
            "an index names a file only beside a message's id; give that file's id",
          )
        return this.inView(await this.source({ messageId, index: idOrIndex }), signal)
      },
      allFiles: isWholeMessage(file) ? this.filesOf(file.messageId, signal) : undefined,
    }
    const { limits, acceptsImages } = this
    const settings: ViewSettings = {
      maxBytes: call.maxBytes ?? limits.maxResultBytes,
      maxLines: call.maxLines ?? limits.maxResultLines,
      maxImageBytes: call.maxImageBytes ?? limits.maxImageBytes,
      maxImageFileBytes: limits.maxFileBytes,
      acceptsImages,
      signal,
      saveCall: (member) =>
        attachment ? saveCall(attachment.id, member) : 'write_attachment, with message_id and index',
    }
    const view = await question.answer(subject, options, settings).catch(ifRemovedMeanwhile)
    return resultOf(attachment ? { attachment } : { messageId }, view)
  }

  /** Lends `use` a file's tree. What it finds there stays on disk until it is done. */
  async withFile<T>(
    source: Source,
    use: (file: ViewedFile) => Promise<T>,
    signal: AbortSignal = new AbortController().signal,
  ): Promise<T> {
    return use(await this.inView(source, signal)).catch(ifRemovedMeanwhile)
  }

  /** Lends `use` an archive's member. */
  withMember<T>(source: Source, member: string, use: (file: ViewedFile) => Promise<T>): Promise<T> {
    return this.withFile(source, async (whole) => {
      try {
        return await use((await findPlace(whole, checkText('member', member))).file)
      } catch (error) {
        if (!(error instanceof Unreadable)) throw error
        throw new XmsgError(
          'bad_request',
          `${quoted(member)} can't be taken out of the archive. ${error.message}`,
        )
      }
    })
  }

  private async inView(source: Source, signal: AbortSignal): Promise<ViewedFile> {
    await source.checkOwnCopy()
    const { id, name } = source.record
    return new FileInView(name, source, [id], { conversions: this.conversions, signal })
  }

  /** Asks for one index after another, which also works with a daemon that can't list files. */
  private async *filesOf(messageId: string, signal: AbortSignal): AsyncGenerator<NumberedFile, void> {
    let revoked: XmsgError | undefined
    let found = false
    for (let index = 0; index < MAX_FILES_OF_MESSAGE; index++) {
      const source = await this.source({ messageId, index }).catch(toXmsgError)
      if (!(source instanceof XmsgError)) {
        found = true
        yield { index, file: await this.inView(source, signal) }
      } else if (source.code === 'gone' && source.detail.includes('revoked')) {
        revoked = source
        yield { index, file: 'It was revoked.' }
      } else if (source.code === 'integrity') {
        found = true
        yield { index, file: 'It is damaged; ask for it again.' }
      } else if (source.code === 'not_found') {
        if (found) return
        throw revoked ?? source
      } else if (found && NOT_YET.includes(source.code)) {
        // Each later file could take as long to wait for.
        yield { index, file: `${source.detail}. Nor was any later file.` }
        return
      } else throw source
    }
  }
}
