// Reading and searching: hands a session's sources to the views, and makes results of what they give.
import { createHash } from 'node:crypto'
import type { Conversions } from '../views/conversions.js'
import { FileInView } from '../views/file.js'
import { Unreadable } from '../views/format.js'
import { namedMember } from '../views/member.js'
import { parseRead, parseSearch } from '../views/options.js'
import { read } from '../views/read.js'
import type { ViewSettings } from '../views/results.js'
import { type NumberedFile, searchFile, searchFiles } from '../views/search/search.js'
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

function resultOf<Subject extends object>(
  subject: Subject,
  { block, ...facts }: View,
): { content: api.ContentBlock[]; durable: Subject & Omit<api.Durable, 'attachment'> } {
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

  async read(
    file: api.FileLocator,
    options: api.ReadOptions = {},
    call: CallSettings = {},
  ): Promise<api.ReadResult> {
    const request = parseRead(options)
    const source = await this.source(file)
    const { record } = source
    if (!(request.offset ?? request.page ?? request.sheet ?? request.member)) await source.checkOwnCopy()
    const settings = this.settings((member) => saveCall(record.id, member), call)
    return resultOf(
      { attachment: record },
      await read(this.inView(source), request, settings).catch(ifRemovedMeanwhile),
    )
  }

  async search(
    file: api.SearchLocator,
    options: api.SearchOptions,
    call: CallSettings = {},
  ): Promise<api.SearchResult> {
    const request = parseSearch(options)
    if (isWholeMessage(file)) {
      const messageId = checkText('messageId', file.messageId)
      if (request.member !== undefined)
        throw new XmsgError('bad_request', "member needs the archive's index in the message too")
      const settings = this.settings(() => 'write_attachment, with message_id and index', call)
      return resultOf(
        { messageId },
        await searchFiles(this.filesOf(messageId), request, settings, call.signal).catch(ifRemovedMeanwhile),
      )
    }
    const source = await this.source(file)
    const { record } = source
    if (request.offset === 0) await source.checkOwnCopy()
    const settings = this.settings((member) => saveCall(record.id, member), call)
    return resultOf(
      { attachment: record },
      await searchFile(this.inView(source), request, settings, call.signal).catch(ifRemovedMeanwhile),
    )
  }

  /** The exact bytes of an archive's member. */
  async member(source: Source, member: string): Promise<{ path: string; chunks: AsyncIterable<Uint8Array> }> {
    await source.checkOwnCopy()
    try {
      const { path, file } = await namedMember(this.inView(source), checkText('member', member))
      return { path, chunks: file.chunks() }
    } catch (error) {
      if (!(error instanceof Unreadable)) throw error
      throw new XmsgError(
        'bad_request',
        `${quoted(member)} can't be taken out of the archive. ${error.message}`,
      )
    }
  }

  private inView(source: Source): FileInView {
    return new FileInView(source, this.conversions, [source.record.id], source.path)
  }

  private settings(
    saveCall: ViewSettings['saveCall'],
    { maxBytes, maxLines, maxImageBytes }: CallSettings,
  ): ViewSettings {
    const { limits, acceptsImages } = this
    return {
      maxBytes: maxBytes ?? limits.maxResultBytes,
      maxLines: maxLines ?? limits.maxResultLines,
      maxImageBytes: maxImageBytes ?? limits.maxImageBytes,
      maxImageFileBytes: limits.maxFileBytes,
      acceptsImages,
      saveCall,
    }
  }

  /** Asks for one index after another, which also works with a daemon that can't list files. */
  private async *filesOf(messageId: string): AsyncGenerator<NumberedFile, void> {
    let revoked: XmsgError | undefined
    let found = false
    for (let index = 0; index < MAX_FILES_OF_MESSAGE; index++) {
      const source = await this.source({ messageId, index }).catch(toXmsgError)
      if (!(source instanceof XmsgError)) {
        found = true
        yield { index, file: this.inView(source) }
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
