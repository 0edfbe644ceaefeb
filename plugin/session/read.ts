import { viewOf, type ViewSettings } from '../views/read.js'
import { MAX_PAGE_BYTES } from '../views/text.js'
import { checkOffset } from '../wire/paging.js'
import { checkCount } from './arguments.js'
import type { Source } from './sources.js'
import type { Durable, ReadOptions, ReadResult } from './types.js'

export async function read(
  source: Source,
  options: ReadOptions,
  settings: ViewSettings,
): Promise<ReadResult> {
  const offset = checkCount('offset', options.offset ?? 0)
  const length = Math.min(checkCount('length', options.length ?? MAX_PAGE_BYTES, 1), MAX_PAGE_BYTES)
  const { record } = source
  checkOffset(offset, record.size)
  const saveCall = `write_attachment ${JSON.stringify({ target: '~/memory/', fromAttachment: record.id })}`
  const { block, ...view } = await viewOf({ ...source, saveCall }, offset, length, settings)
  const durable: Durable = { attachment: record, ...view, untrusted: true }
  return { content: [{ type: 'text', text: JSON.stringify(durable) }, ...(block ? [block] : [])], durable }
}
