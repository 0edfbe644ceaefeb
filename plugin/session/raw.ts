import { systemCode } from '../utilities/thrown.js'
import { bytesToRead, checkOffset, cutPage, placeOf } from '../wire/paging.js'
import type { Range } from '../wire/types.js'
import type { Source } from './source.js'

async function isUtf8(source: Source): Promise<boolean> {
  const decoder = new TextDecoder('utf-8', { fatal: true })
  try {
    for await (const chunk of source.chunks()) decoder.decode(chunk, { stream: true })
    decoder.decode()
    return true
  } catch (error) {
    if (systemCode(error) === 'ERR_ENCODING_INVALID_ENCODED_DATA') return false
    throw error
  }
}

/** Ranges of a session's files, by the rules that the daemon has for a message's. */
export class RawRanges {
  /** By id, so that only a file's first range reads all of it. */
  private readonly knownUtf8 = new Map<string, boolean>()

  async read(source: Source, offset: number, length: number): Promise<Range> {
    const { id, name, size, mediaType } = source.record
    checkOffset(offset, size)
    const utf8 = this.knownUtf8.get(id) ?? (await isUtf8(source))
    this.knownUtf8.set(id, utf8)
    const range = cutPage(await source.slice(offset, bytesToRead(length)), { offset, length, utf8 })
    const encoding = utf8 ? 'utf-8' : 'base64'
    return {
      status: 'ok',
      attachment: { name, size, media_type: mediaType, sha256: id },
      ...placeOf(offset, range.length, size),
      encoding,
      data: range.toString(encoding),
    }
  }
}
