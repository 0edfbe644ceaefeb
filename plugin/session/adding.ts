// The ways in which a file comes into a session whole: as bytes, from a path, or out of a message.
import { Readable } from 'node:stream'
import { checkText } from '../argument-checks.js'
import { openPath } from '../outgoing/entries.js'
import { openBytes, type OutgoingFile, refusingSecrets } from '../outgoing/file.js'
import type { PathPolicy } from '../outgoing/guard.js'
import { describeLeftOut } from '../outgoing/left-out.js'
import { refusesSecrets, type SecretsRule } from '../outgoing/secrets.js'
import { XmsgError } from '../wire/errors.js'
import { checkSize } from './arguments.js'
import type { SessionFolder } from './folder.js'
import { type Naming, parseNaming } from './naming.js'
import type { Source } from './source.js'
import type { AddedFile, AddInput, FileRecord, SessionLimits } from './types.js'
import type { SessionUploads } from './uploads.js'

type Chunks = Iterable<Uint8Array> | AsyncIterable<Uint8Array>

function warningOn({ secrets, warning }: OutgoingFile, { id, name }: FileRecord): string {
  const secret = secrets.describe(name, 'a password, token or key')
  const remedy = `If it was not meant for this conversation: xmsg-attachments session rm ${id}`
  return [warning, secret && `${secret}. ${remedy}`].filter(Boolean).join(' ')
}

/** A stream that has an encoding gives strings. */
async function* asBytes(stream: AsyncIterable<Uint8Array | string>): AsyncGenerator<Uint8Array> {
  for await (const chunk of stream) yield typeof chunk === 'string' ? Buffer.from(chunk) : chunk
}

export class Adding {
  constructor(
    private readonly folder: SessionFolder,
    private readonly uploads: SessionUploads,
    private readonly limits: SessionLimits,
    private readonly policy: PathPolicy,
    private readonly secrets?: SecretsRule,
  ) {}

  async add(input: AddInput): Promise<AddedFile> {
    if ('path' in input === 'data' in input)
      throw new XmsgError('bad_request', 'add takes either path or data')
    if ('data' in input) return this.addData(input.data, parseNaming(input.name, input.mediaType))
    const opened = await openPath(checkText('path', input.path), this.policy)
    return this.addOpened(opened, input).finally(() => opened.close())
  }

  async addOpened(opened: OutgoingFile, { name, mediaType }: Partial<Naming> = {}): Promise<AddedFile> {
    checkSize(opened.size ?? 0, this.limits, 'maxFileBytes')
    const naming = parseNaming(name ?? opened.name, mediaType)
    const record = await this.store(
      refusesSecrets(this.secrets) ? refusingSecrets(opened) : opened.chunks(),
      naming,
    )
    const warning = warningOn(opened, record)
    return {
      ...record,
      ...(opened.leftOut.size > 0 && { leftOut: describeLeftOut(opened.leftOut) }),
      ...(warning && { warning }),
    }
  }

  async keep(source: Source): Promise<FileRecord> {
    if (source.path === this.folder.bytesPath(source.record.id)) return source.record
    checkSize(source.size, this.limits, 'maxFileBytes')
    return this.store(source.chunks(), source.record)
  }

  private addData(data: Uint8Array | AsyncIterable<Uint8Array>, naming: Naming): Promise<AddedFile> {
    if (!(data instanceof Uint8Array) && !(Symbol.asyncIterator in Object(data))) {
      throw new XmsgError('bad_request', 'data must be bytes (a Buffer or a Uint8Array) or a stream of them')
    }
    // A stream may fail before it is read from. Reading reports that; unheard, it would end the process.
    if (data instanceof Readable) data.on('error', () => {})
    return this.addOpened(openBytes(naming.name, data instanceof Uint8Array ? data : asBytes(data)), naming)
  }

  private store(chunks: Chunks, naming: Naming): Promise<FileRecord> {
    return this.folder.withCopy(this.withinLimit(chunks), async (file) => {
      await this.uploads.clearExpired()
      return this.folder.put(file, naming)
    })
  }

  private async *withinLimit(chunks: Chunks): AsyncIterable<Uint8Array> {
    let size = 0
    for await (const chunk of chunks) {
      checkSize((size += Buffer.byteLength(chunk)), this.limits, 'maxFileBytes')
      yield chunk
    }
  }
}
