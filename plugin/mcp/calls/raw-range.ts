import type { FileLocator } from '../../session/index.js'
import { placeOf } from '../../wire/paging.js'
import type { Range } from '../../wire/types.js'
import type { Agent } from '../agent.js'
import { fittingText } from './limits.js'

async function readRange(
  { session, link }: Agent,
  file: FileLocator,
  offset: number,
  length: number,
): Promise<Range> {
  if (typeof file !== 'string') return link.files.readAttachment({ ...file, offset, length })
  const source = await session.source(file)
  if (source.received) return link.files.readAttachment({ sha256: source.record.id, offset, length })
  return session.rawRanges.read(source, offset, length)
}

/** A range of a file's exact bytes, as the wire gives it, whose data takes at most `maxBytes` as JSON. */
export async function rawRange(
  agent: Agent,
  file: FileLocator,
  { offset = 0, length = Infinity }: { offset?: number; length?: number },
  maxBytes: number,
): Promise<Range> {
  const {
    status,
    attachment,
    encoding,
    data: all,
  } = await readRange(agent, file, offset, Math.min(length, maxBytes))
  const fitting = fittingText(all, maxBytes)
  const data = encoding === 'base64' ? fitting.slice(0, fitting.length - (fitting.length % 4)) : fitting
  return {
    status,
    attachment,
    ...placeOf(offset, Buffer.byteLength(data, encoding), attachment.size),
    encoding,
    data,
  }
}
