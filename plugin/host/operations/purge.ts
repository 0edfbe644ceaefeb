// The host's part in the owner's purge: a message's text, and what the disk still has of anything removed.
import { hash } from 'node:crypto'
import { XmsgError } from '../../wire/errors.js'
import type { PurgedText } from '../../wire/types.js'
import { crossingOf } from '../messaging/wire-forms.js'
import type { HostParts } from '../parts.js'
import type { Call } from '../call.js'

const PURGED_TEXT = '[purged]'

export async function purgeText({ core }: HostParts, call: Call): Promise<Omit<PurgedText, 'status'>> {
  const { message_id: id, dry_run } = call.check('PurgeTextRequest')
  const { items, history, writer, log, now } = core
  const purge = (): Omit<PurgedText, 'status'> => {
    const item = items.get(id)
    if (!item) throw new XmsgError('not_found', 'no message has this id, or it has expired')
    const same_text = history.withSameText(id)
    if (!dry_run) history.replaceText(id, PURGED_TEXT, now())
    const peer = item.outcome === 'held' ? undefined : crossingOf(item.sender, item.recipient.node)?.node
    return { sha256: hash('sha256', item.text), bytes: Buffer.byteLength(item.text), same_text, peer }
  }
  const purged = await writer.write(purge, { makesRoom: true })
  if (!dry_run) log.info({ bytes: purged.bytes }, 'the owner purged a text')
  return purged
}

/** Old versions of rows lie in the WAL and in free pages. */
export async function compact({ core }: HostParts, call: Call): Promise<{ wal_emptied: boolean }> {
  call.check('NoFields')
  return { wal_emptied: await core.writer.shrink(core.stopping) }
}
