import type { HeldCall } from '../../contract.js'
import { toXmsgError, XmsgError } from '../../wire/errors.js'
import type { ErrorCode } from '../../wire/types.js'
import { logSent } from '../activity-log.js'
import type { Core } from '../core.js'
import { MAX_HELD_PER_PEER } from '../limits.js'
import type { FieldUpdates, ItemFields } from '../messaging/item-fields.js'
import type { MessageStore } from '../messaging/message-store.js'
import { contractItemOf } from '../messaging/wire-forms.js'
import { principalOf } from '../parties.js'
import type { StoredItem } from '../store/items.js'
import type { OutboxRow } from '../store/outbox.js'
import { MAX_ANSWER_BYTES, PeerRefusal, readUpTo } from './answers.js'
import { type Delay, Drain } from './drain.js'
import { type Fate, noticeOf } from './notices.js'
import { type Peer, PeerDown, TIMEOUT_MS } from './peer.js'
import type { PeerTable } from './table.js'
import { recordAnswer, transmit } from './transmit.js'

/** The refusals that mean "later", and who has to wait. */
const LATER: Partial<Record<ErrorCode, Delay>> = {
  rate_limited: 'sender',
  service_unavailable: 'recipient',
  storage_full: 'recipient',
}

/** Gives a refusal that waiting will not cure, and throws any other error. */
function finalRefusal(error: unknown): PeerRefusal {
  if (error instanceof PeerRefusal && !LATER[error.code]) return error
  throw error
}

/** A caller whose request is still open. It hears of a refusal as an error, and so gets no notice. */
interface Caller {
  withdraw?: () => void
  /** Ends the wait, with the write that records the item's fate. */
  decided(written: Promise<void>): void
}

/** Keeps mail, and plugins' requests, for peers that can't take them now. All of it is in the database. */
export class Outbox {
  readonly #drains = new Map<string, Drain>()
  readonly #callers = new Map<string, Caller>()

  /** `onAnswered` runs inside the write that records a peer's yes to a plugin's request. */
  constructor(
    private readonly core: Core,
    private readonly table: PeerTable,
    private readonly messaging: { fields: ItemFields; messages: MessageStore },
    private readonly onAnswered: (itemId: string, call: HeldCall) => void,
  ) {}

  /** Inside a write. */
  hold(item: StoredItem): StoredItem {
    const { outbox, items } = this.core
    const { sender, recipient } = item
    const peer = this.table.named(recipient.node!)
    const { name, config } = peer
    if (outbox.mailFor(name).held >= MAX_HELD_PER_PEER) {
      throw new XmsgError(
        'service_unavailable',
        `${MAX_HELD_PER_PEER} messages are already held for ${config.nickname}, which is the limit; send again once it has taken some`,
      )
    }
    peer.noteLabel(recipient.name, recipient.label)
    this.#add(item, { request: '', sender: principalOf(sender).id, recipient: recipient.name })
    items.settle(item.id, 'held', recipient)
    return { ...item, outcome: 'held' }
  }

  async holdCall(itemId: string, { method, path }: HeldCall): Promise<void> {
    const item = this.core.items.get(itemId)
    const peer = this.table.find(item?.recipient.node)
    if (!item || !peer?.config.outbox) return
    // No name has "@" or is empty, so a request waits for no mail but its own item.
    const row = { request: JSON.stringify({ method, path }), sender: '', recipient: `@${itemId}` }
    await this.core.writer.write(() => this.#add(item, row))
    void this.#drainOf(peer.name).run()
  }

  /** Gives a held item a few seconds to leave, and then gives it as it stands. Throws if it is refused meanwhile. */
  async send(item: StoredItem, withdraw?: () => void): Promise<StoredItem> {
    let timer: NodeJS.Timeout | undefined
    await new Promise<void>((resolve) => {
      const leave = (): void => {
        if (this.#callers.get(item.id) === caller && this.#callers.delete(item.id)) resolve()
      }
      const caller = { withdraw, decided: resolve }
      this.#callers.set(item.id, caller)
      timer = setTimeout(leave, TIMEOUT_MS)
      void this.#drainOf(item.recipient.node!).resume(['peer']).then(leave)
    }).finally(() => clearTimeout(timer))
    return this.core.items.get(item.id) ?? item
  }

  /** Tries all that waits for a peer at once. */
  resume(node: string): void {
    void this.#drainOf(node).resume()
  }

  /** Gives up what is held for nodes that are no longer peers, and tries the rest at once. */
  async peersChanged(): Promise<void> {
    const { outbox } = this.core
    for (const node of outbox.nodes()) {
      if (this.table.find(node)) this.resume(node)
      else {
        const error = new XmsgError('not_found', this.table.absence(node))
        await this.#giveUpAll(() => (this.table.find(node) ? [] : outbox.of(node)), { error, refused: false })
      }
    }
  }

  /** Gives up what had expired by `time`, and goes on with whatever is due. */
  async sweep(time: number): Promise<void> {
    const { outbox } = this.core
    const error = new XmsgError('peer_unreachable', 'it expired before the other node took it')
    await this.#giveUpAll(() => outbox.expired(time), { error, refused: false })
    for (const node of outbox.nodes()) void this.#drainOf(node).run()
  }

  async close(): Promise<void> {
    await Promise.all([...this.#drains.values()].map((drain) => drain.close()))
  }

  #add(item: StoredItem, row: Pick<OutboxRow, 'request' | 'sender' | 'recipient'>): void {
    const { outbox, now } = this.core
    outbox.add({
      ...row,
      node: item.recipient.node!,
      item: item.id,
      held_at: now(),
      expires_at: item.expiresAt,
    })
  }

  #drainOf(node: string): Drain {
    const labelOf = (id: string): string | undefined => this.table.find(node)?.labelOf(id)
    if (!this.#drains.has(node))
      this.#drains.set(node, new Drain(this.core, node, (row) => this.#attempt(row), labelOf))
    return this.#drains.get(node)!
  }

  async #attempt(row: OutboxRow): Promise<Delay | undefined> {
    try {
      // What a crash could still undo here must not reach the peer.
      await this.core.writer.synced()
      const peer = this.table.find(row.node)
      if (!peer) return 'peer'
      await (row.request === '' ? this.#sendItem(peer, row) : this.#makeCall(peer, row))
      return undefined
    } catch (thrown) {
      const error = toXmsgError(thrown)
      this.core.log.debug({ node: row.node, cause: error.detail }, 'held mail has to wait')
      const peer = this.table.find(row.node)
      if (!peer || error instanceof PeerDown) return 'peer'
      peer.whyHeld = error.detail
      // Later mail will now pass this row, unless it is for the same recipient, under either of its names.
      await peer.learnLabels()
      // Any other failure may be about this row alone, which must not hold up the other recipients.
      return LATER[error.code] ?? 'recipient'
    }
  }

  async #sendItem(peer: Peer, row: OutboxRow): Promise<void> {
    const { core } = this
    const { fields } = this.messaging
    const item = core.items.get(row.item)
    if (item?.outcome !== 'held') return void (await core.writer.write(() => core.outbox.remove(row)))
    let updates: FieldUpdates
    try {
      updates = fields.leaving(item.extras, contractItemOf(item, core.node))
    } catch (error) {
      // Nothing leaves for a peer that is down, and the cause may be gone by the time that it is back.
      const whyDown = await peer.whyDown()
      if (whyDown !== undefined) throw new PeerDown('peer_unreachable', whyDown)
      return this.#giveUp(row, { error: toXmsgError(error), refused: false })
    }
    const retriesFor = item.expiresAt - core.now()
    const answer = await transmit(core, peer, item, { retriesFor, updates }).catch(finalRefusal)
    if (!(answer instanceof PeerRefusal)) return this.#settle(row, answer)
    return this.#giveUp(row, { error: fields.explain(item.extras.fields, answer), refused: true })
  }

  async #makeCall(peer: Peer, row: OutboxRow): Promise<void> {
    const call = JSON.parse(row.request) as HeldCall
    const answer = await peer.call({ ...call, signal: AbortSignal.timeout(TIMEOUT_MS) }).catch(finalRefusal)
    const taken = !(answer instanceof PeerRefusal)
    if (taken) await readUpTo(answer.body, MAX_ANSWER_BYTES)
    await this.core.writer.write(() => {
      if (this.core.outbox.remove(row) && taken) this.onAnswered(row.item, call)
    })
  }

  #takeCaller({ item, request }: OutboxRow): Caller | undefined {
    const caller = request === '' ? this.#callers.get(item) : undefined
    if (caller) this.#callers.delete(item)
    return caller
  }

  async #settle(row: OutboxRow, settled: StoredItem): Promise<void> {
    const { core } = this
    const caller = this.#takeCaller(row)
    const written = core.writer.write(() => {
      const wasHeld = core.outbox.remove(row)
      recordAnswer(core, this.messaging.fields, settled)
      const unpushed = settled.outcome === 'sender_gone' || settled.outcome === 'push_failed'
      return wasHeld && unpushed && !caller ? this.#putNotice(settled, 'unpushed') : undefined
    })
    // If the write fails the item is still held, and its caller is told just that.
    caller?.decided(written.then(ignore, ignore))
    const notice = await written
    if (notice) this.messaging.messages.announce(notice)
    if (!caller) logSent(core.log, settled)
  }

  async #giveUp(row: OutboxRow, fate: Exclude<Fate, 'unpushed'>): Promise<void> {
    const { writer, outbox, items, log } = this.core
    const caller = this.#takeCaller(row)
    const written = writer.write(() => {
      const item = outbox.remove(row) && row.request === '' ? items.get(row.item) : undefined
      if (!item) return undefined
      if (caller?.withdraw && fate.refused) return void caller.withdraw()
      items.settle(item.id, 'failed', item.recipient)
      return caller ? undefined : this.#putNotice(item, fate)
    })
    caller?.decided(written.then(() => Promise.reject(fate.error), ignore))
    const notice = await written
    if (!notice) return
    this.messaging.messages.announce(notice)
    log.warn({ node: row.node, code: fate.error.code }, 'gave up a held message, and told its sender')
  }

  async #giveUpAll(batch: () => OutboxRow[], fate: Exclude<Fate, 'unpushed'>): Promise<void> {
    for (let rows = batch(); rows.length > 0 && !this.core.stopping.aborted; rows = batch())
      await Promise.all(rows.map((row) => this.#giveUp(row, fate)))
  }

  #putNotice(item: StoredItem, fate: Fate): StoredItem {
    const nickname = this.core.knownPeers.get(item.recipient.node!)?.nickname
    return this.messaging.messages.putNotice(item, noticeOf(item, nickname, fate))
  }
}

function ignore(): void {}
