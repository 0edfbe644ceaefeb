import type { FileLocator } from '../session/index.js'
import type { Range } from '../wire/types.js'
import type { Agent } from './agent.js'

/** The daemon's default max-body. */
const MAX_RANGE_BYTES = 65_536

/** A range of a file's exact bytes, as the wire gives it. */
export async function rawRange(
  { session, link }: Agent,
  file: FileLocator,
  { offset, length }: { offset?: number; length?: number },
): Promise<Range> {
  if (typeof file !== 'string') return link.files.readAttachment({ ...file, offset, length })
  const source = await session.source(file)
  if (source.received) return link.files.readAttachment({ sha256: source.record.id, offset, length })
  return session.rawRanges.read(source, offset ?? 0, Math.min(length ?? Infinity, MAX_RANGE_BYTES))
}
