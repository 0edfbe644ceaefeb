// The two places that bytes come from, behind one interface: the session's folder and the caller's messages.
import { createHash } from 'node:crypto'
import { stat } from 'node:fs/promises'
import { checkCount, checkText } from '../argument-checks.js'
import { hashOf } from '../utilities/hash.js'
import { ifMissing } from '../utilities/thrown.js'
import { fileBytes } from '../views/bytes.js'
import type { Conversions } from '../views/cache/conversions.js'
import { toXmsgError, XmsgError } from '../wire/errors.js'
import { parseIdPrefix, SHA256 } from './arguments.js'
import type { SessionFolder } from './folder.js'
import { hasEnded, type MessageFile, ReceivedFiles } from './received.js'
import type { Source } from './source.js'
import type { FileAddress, FileRecord, SearchLocator, SessionClient } from './types.js'

function storedSource(path: string, record: FileRecord): Source {
  const { id, name, size } = record
  const bytes = fileBytes(path, size)
  const damaged = (): XmsgError =>
    new XmsgError('integrity', `the session's copy of "${name}" is damaged; add the file again`)

  async function checkSize(): Promise<void> {
    const stats = await stat(path).catch(ifMissing)
    if (!stats) throw new XmsgError('not_found', `"${name}" was removed from the session`)
    if (stats.size !== size) throw damaged()
  }

  return {
    record,
    size,
    received: false,
    path,
    slice: (offset, length) => checkSize().then(() => bytes.slice(offset, length)),
    async *chunks(start) {
      await checkSize()
      if (start !== undefined) {
        yield* bytes.chunks(start)
        return
      }
      const hash = createHash('sha256')
      for await (const chunk of bytes.chunks()) {
        hash.update(chunk)
        yield chunk
      }
      if (hash.digest('hex') !== id) throw damaged()
    },
    async checkOwnCopy() {
      await checkSize()
      if ((await hashOf(bytes.chunks())) !== id) throw damaged()
    },
  }
}

/** The name under which the cache knows a place in a message. */
export function placeOf(address?: FileAddress): string | undefined {
  return address && 'messageId' in address ? `file ${address.index} of ${address.messageId}` : undefined
}

/** What was kept of a file goes as soon as a look-up finds that it has expired, or was removed or revoked. */
export class Sources {
  private readonly received?: ReceivedFiles

  /** The first folder is the session's own. */
  constructor(
    private readonly folders: SessionFolder[],
    client: SessionClient | undefined,
    private readonly conversions: Conversions,
  ) {
    this.received = client && new ReceivedFiles(client)
  }

  async find(file: SearchLocator): Promise<Source> {
    const finding =
      typeof file === 'object' && file !== null
        ? this.inMessage(file)
        : this.wholeId(file).then((id) => this.byId(id))
    return (await Promise.all([finding, this.folders[0]!.markUsed()]))[0]
  }

  /** The id that begins with these digits, among the files that the caller may read. */
  async wholeId(given: unknown): Promise<string> {
    const prefix = parseIdPrefix(given)
    if (SHA256.test(prefix)) return prefix
    const records = (await Promise.all(this.folders.map((folder) => folder.list()))).flat()
    const own = records.map(({ id }) => id).filter((id) => id.startsWith(prefix))
    const others = await this.received?.idsWith(prefix).catch((error: unknown) => {
      // A session's own files need no daemon.
      if (own.length === 0) throw error
    })
    const ids = [...new Set([...own, ...(others ?? [])])]
    if (ids.length === 1) return ids[0]!
    if (ids.length > 1)
      throw new XmsgError(
        'ambiguous',
        `${prefix} begins more than one id; give one of ${ids.slice(0, 5).join(', ')}`,
      )
    throw new XmsgError('not_found', `no file that you can read has an id that begins ${prefix}`)
  }

  async *filesOf(messageId: string): AsyncGenerator<MessageFile, void> {
    for await (const file of this.messages().of(messageId)) {
      if (file.isRevoked) await this.forget({ messageId, index: file.index }, file.id)
      yield file
    }
  }

  /** Throws if a message's file has ended since it was found. */
  async checkStillThere({ address, record }: Source): Promise<void> {
    if (!address) return
    await this.at(address, record.id).catch((error: unknown) => {
      if (hasEnded(error)) throw error
    })
  }

  private messages(): ReceivedFiles {
    if (this.received) return this.received
    throw new XmsgError('unavailable', "a message's files need a session that was opened with a client")
  }

  private async inMessage(file: Exclude<SearchLocator, string>): Promise<Source> {
    const messageId = checkText('messageId', file.messageId)
    if ((file.index ?? undefined) !== undefined)
      return this.at({ messageId, index: checkCount('index', file.index) })
    const first = await this.at({ messageId, index: 0 })
    for await (const { index } of this.filesOf(messageId)) {
      if (index > 0)
        throw new XmsgError('bad_request', 'the message has several files; give the index of one, from 0')
    }
    return first
  }

  /** An id is looked up in the session's folders, then among the files of the caller's messages. */
  private async byId(id: string): Promise<Source> {
    for (const folder of this.folders) {
      const record = await folder.find(id)
      if (record) return storedSource(folder.bytesPath(id), record)
    }
    const absent = `this session has no file ${id}`
    if (!this.received) {
      await this.conversions.forget(id)
      throw new XmsgError('not_found', absent)
    }
    return this.at({ sha256: id }, id).catch((error: unknown) => {
      const { code, detail } = toXmsgError(error)
      const whole =
        code === 'not_found'
          ? `${absent}, and no message of yours carries it`
          : `${detail} (${absent} of its own)`
      throw new XmsgError(code, whole, { cause: error })
    })
  }

  private async at(address: FileAddress, id?: string): Promise<Source> {
    try {
      return await this.messages().find(address)
    } catch (error) {
      if (hasEnded(error)) await this.forget(address, id)
      throw error
    }
  }

  private forget(address: FileAddress, id?: string): Promise<void> {
    return id === undefined ? this.conversions.forgetPlace(placeOf(address)!) : this.conversions.forget(id)
  }
}
