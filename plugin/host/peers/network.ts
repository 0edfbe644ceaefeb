import { setTimeout as sleep } from 'node:timers/promises'
import type { Core } from '../core.js'
import type { ItemFields } from '../messaging/item-fields.js'
import type { Courier } from '../messaging/messenger.js'
import { contractItemOf } from '../messaging/wire-forms.js'
import { cleanLabel, originOf } from '../parties.js'
import type { StoredItem } from '../store/items.js'
import { PeerRefusal } from './answers.js'
import type { Peer } from './peer.js'
import type { PeerTable } from './table.js'

const IN_FLIGHT_WAIT_MS = 2000
const UUID = /^[0-9a-f]{8}-[0-9a-f]{4}-[0-9a-f]{4}-[0-9a-f]{4}-[0-9a-f]{12}/i

/** Passes stored items on to the peers that they are for. */
export class PeerNetwork implements Courier {
  readonly #inFlight = new Map<string, Promise<StoredItem>>()

  constructor(
    private readonly core: Core,
    readonly table: PeerTable,
    private readonly fields: ItemFields,
  ) {}

  get peers(): readonly Peer[] {
    return this.table.all
  }

  /** The real name of the peer that `node` names; undefined for this node. */
  resolveNode(node: string | undefined): string | undefined {
    return node === undefined || node === this.core.node ? undefined : this.table.named(node).name
  }

  async deliver(item: StoredItem, withdraw?: () => void): Promise<StoredItem> {
    const earlier = this.#inFlight.get(item.id)
    if (earlier)
      return Promise.race([earlier, sleep<StoredItem>(IN_FLIGHT_WAIT_MS, { ...item, outcome: 'pending' })])
    if (item.outcome !== 'pending' && item.outcome !== 'push_failed') return item
    const attempt = this.#transmit(item)
      .catch(async (error: unknown) => {
        // Unless this was the first try and the peer refused it, the peer may hold the item: its id must stay for the retry.
        await this.core.writer.write(() => {
          if (withdraw && error instanceof PeerRefusal) withdraw()
          else if (item.inReplyTo !== null) this.core.items.settle(item.id, 'push_failed', item.recipient)
        })
        throw error instanceof PeerRefusal ? this.fields.explain(item.extras.fields, error) : error
      })
      .finally(() => this.#inFlight.delete(item.id))
    this.#inFlight.set(item.id, attempt)
    return attempt
  }

  async #transmit(item: StoredItem): Promise<StoredItem> {
    const { id, inReplyTo, text } = item
    const peer = this.table.named(item.recipient.node)
    const origin = originOf(item.sender, this.core.node)
    const common = { ...item.extras.fields, v: 2, id, created_at: item.createdAt } as const
    const settled = { ...item }
    if (inReplyTo === null) {
      const to = { ref: item.recipient.name }
      const { outcome, sessionId } = await peer.sendMessage({
        ...common,
        origin,
        to,
        body: text,
        thread_id: id,
      })
      settled.outcome = outcome
      settled.recipient = {
        kind: UUID.test(sessionId) ? 'instance' : 'service',
        name: sessionId,
        // The peer's answer has no label. If the name that we sent is not the id that it answered, it was a label.
        label: to.ref === sessionId ? item.recipient.label : cleanLabel(to.ref),
        node: peer.name,
      }
    } else {
      settled.outcome = await peer.sendReply({ ...common, in_reply_to: inReplyTo, replier: origin, text })
    }
    await this.core.writer.write(() => {
      this.core.items.settle(id, settled.outcome, settled.recipient)
      this.fields.settled(item.extras, contractItemOf(settled, this.core.node))
    })
    return settled
  }
}
