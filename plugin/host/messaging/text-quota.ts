// What one sender's messages and replies may take on disk, apart from their files.
import { XmsgError } from '../../wire/errors.js'
import type { Core } from '../core.js'
import type { Usage } from '../store/usage.js'

/** About what an item's record, its indexes and its idempotency key take beside its text. */
const RECORD_BYTES = 512
/** Up to this much, a sender is not held to a share of the disk. */
const SMALL_BYTES = 2 ** 20

export function chargeOf({ items, bytes }: Pick<Usage, 'items' | 'bytes'>): number {
  return bytes + items * RECORD_BYTES
}

/** Inside the write that has stored the item. */
export function checkTextQuota({ usage, settings, writer }: Core, itemId: string): void {
  const charge = chargeOf(usage.ofSender(itemId))
  if (charge > settings.maxTextBytes) {
    throw new XmsgError(
      'storage_full',
      `this sender's messages would pass --max-text-bytes (${settings.maxTextBytes} bytes); wait for some to expire, or raise it`,
    )
  }
  if (charge > SMALL_BYTES && charge > writer.room.freeBytes / 2) {
    throw new XmsgError(
      'storage_full',
      `this sender's messages take ${charge} bytes, and its quota is half of what the disk has free; make room, or wait for some to expire`,
    )
  }
}
