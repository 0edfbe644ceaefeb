import type { Core } from '../core.js'
import type { StoredItem } from '../store/items.js'
import type { Waiters } from './waiters.js'

export const DEFAULT_POLL_SECONDS = 30

/** The ids of items that were offered and not acknowledged; each stays with the connection that got it. */
export type Offers = Set<string>

/** One connection's view of the queues of the sessions that it holds. */
export class Mailbox {
  /** In the order of their turns, each with the ids offered here. */
  readonly #sessions = new Map<string, Set<string>>()

  constructor(
    private readonly core: Core,
    private readonly waiters: Waiters,
    private readonly offers: Offers,
    /** Whether a poll offers an unacknowledged item again, or goes on to the next. */
    private readonly repeats: boolean,
  ) {}

  add(session: string): void {
    this.#sessions.set(session, new Set())
    this.waiters.notify(session)
  }

  /** What was offered here goes back to the session's other holders. */
  remove(session: string): void {
    for (const id of this.#sessions.get(session) ?? []) this.offers.delete(id)
    this.#sessions.delete(session)
    this.waiters.notify(session)
  }

  async poll(
    seconds: number,
    signal: AbortSignal,
    skip?: readonly string[],
  ): Promise<StoredItem | undefined> {
    const item = await this.waiters.wait(
      () => this.#offer(new Set(skip)),
      (topic) => this.#sessions.has(topic),
      seconds,
      signal,
    )
    if (item) await this.core.writer.synced()
    return item
  }

  /** False when the session has nothing queued under that id. */
  async acknowledge(session: string, id: string): Promise<boolean> {
    const found = await this.core.writer.write(() => this.core.items.acknowledge(session, id))
    if (this.#sessions.get(session)?.delete(id)) this.offers.delete(id)
    return found
  }

  #offer(skip: ReadonlySet<string>): StoredItem | undefined {
    for (const [session, offered] of this.#sessions) {
      const queued = this.core.items.queued(session, this.core.now()).filter((id) => !skip.has(id))
      const again = this.repeats ? queued.find((id) => offered.has(id)) : undefined
      const id = again ?? queued.find((id) => !this.offers.has(id))
      if (id === undefined) continue
      this.offers.add(id)
      this.#sessions.delete(session)
      this.#sessions.set(session, offered.add(id))
      return this.core.items.get(id)
    }
    return undefined
  }
}
