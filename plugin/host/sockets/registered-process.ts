import { XmsgError } from '../../wire/errors.js'
import { check } from '../../wire/validate.js'
import { deliveryOf } from '../messaging/delivery.js'
import { DEFAULT_POLL_SECONDS } from '../messaging/mailbox.js'
import type { Party } from '../parties.js'
import type { JsonObject } from '../requests.js'
import type { StoredItem } from '../store/items.js'
import { OK } from './frames.js'
import type { Newcomer } from './protocol.js'

/** A process registered as one party: what the one-session and service protocols share. */
interface RegisteredProcess {
  party: Party
  /** `more` adds a protocol's own fields to the `deliver` frame. */
  poll(fields: JsonObject, more?: (item: StoredItem) => object): Promise<object>
  ack(fields: JsonObject): Promise<object>
  leave: () => void
}

export async function registerProcess(
  { parts, process, connection }: Newcomer,
  join: () => Promise<Party>,
  { repeats, mayShare }: { repeats: boolean; mayShare: boolean },
): Promise<RegisteredProcess> {
  const { node } = parts.core
  const { party, unclaim } = await parts.processes.claim(process, join, { mayShare })
  const mailbox = parts.openMailbox({ repeats })
  mailbox.add(party.name)
  let held = true
  const checkHeld = (): void => {
    if (!held || !parts.directory.accepts(party)) throw new XmsgError('gone', 'this session was released')
  }
  return {
    party,
    async poll(fields, more) {
      checkHeld()
      const { waitSecs = DEFAULT_POLL_SECONDS, skip } = check('PollRequest', fields)
      const item = await mailbox.poll(waitSecs, connection.signal, skip)
      return item ? { ...deliveryOf(item, node), ...more?.(item) } : { action: 'timeout' }
    },
    async ack(fields) {
      checkHeld()
      await mailbox.acknowledge(party.name, check('AckRequest', fields).messageId)
      return OK
    },
    leave() {
      if (!held) return
      held = false
      mailbox.remove(party.name)
      parts.directory.leave(party)
      unclaim()
    },
  }
}
