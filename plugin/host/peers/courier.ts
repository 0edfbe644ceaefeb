import { setTimeout as sleep } from 'node:timers/promises'
import type { Core } from '../core.js'
import type { ItemFields } from '../messaging/item-fields.js'
import type { Courier } from '../messaging/messenger.js'
import type { Outcome, StoredItem } from '../store/items.js'
import { PeerRefusal } from './answers.js'
import type { Outbox } from './outbox.js'
import type { PeerTable } from './table.js'
import { recordAnswer, transmit } from './transmit.js'

const IN_FLIGHT_WAIT_MS = 2000
/** An item with one of these goes again when its sender repeats the request. */
const UNDELIVERED: readonly Outcome[] = ['pending', 'push_failed', 'failed']

/** Takes a caller's item to its peer: through the outbox if the peer has one, else in one attempt. */
export class PeerCourier implements Courier {
  readonly #inFlight = new Map<string, Promise<StoredItem>>()

  constructor(
    private readonly core: Core,
    private readonly table: PeerTable,
    private readonly fields: ItemFields,
    private readonly outbox: Outbox,
  ) {}

  resolveNode(node: string | undefined): string | undefined {
    return this.table.resolve(node)
  }

  accept(item: StoredItem): StoredItem {
    return this.table.find(item.recipient.node)?.config.outbox ? this.outbox.hold(item) : item
  }

  async deliver(item: StoredItem, withdraw?: () => void): Promise<StoredItem> {
    const earlier = this.#inFlight.get(item.id)
    if (earlier) {
      const meanwhile = item.outcome === 'held' ? item : { ...item, outcome: 'pending' as const }
      return Promise.race([earlier, sleep(IN_FLIGHT_WAIT_MS, meanwhile)])
    }
    if (item.outcome !== 'held' && !UNDELIVERED.includes(item.outcome)) return item
    const attempt = this.#attempt(item, withdraw).finally(() => this.#inFlight.delete(item.id))
    this.#inFlight.set(item.id, attempt)
    return attempt
  }

  async #attempt(given: StoredItem, withdraw: (() => void) | undefined): Promise<StoredItem> {
    const { writer, items, now } = this.core
    const isRetry = !withdraw && given.outcome !== 'held' && given.expiresAt > now()
    const item = isRetry ? await writer.write(() => this.accept(given)) : given
    if (item.outcome === 'held') return this.outbox.send(item, withdraw)
    try {
      const settled = await transmit(this.core, this.table.named(item.recipient.node!), item)
      await writer.write(() => recordAnswer(this.core, this.fields, settled))
      return settled
    } catch (error) {
      // Unless this was the first try and the peer refused it, the peer may hold the item: its id must stay for the retry.
      await writer.write(() => {
        if (withdraw && error instanceof PeerRefusal) withdraw()
        else if (item.inReplyTo !== null) items.settle(item.id, 'push_failed', item.recipient)
      })
      throw error instanceof PeerRefusal ? this.fields.explain(item.extras.fields, error) : error
    }
  }
}
