import type { Core } from '../core.js'
import type { StoredItem } from '../store/items.js'
import { Waiters } from './waiters.js'

export const DEFAULT_POLL_SECONDS = 30

/** The ids of items that were offered and not acknowledged. Each stays with the mailbox that got it. */
export type Offers = Set<string>

const ANY_SESSION = ''

/** One connection's view, or one token's, of the queues of the sessions that it holds. */
export class Mailbox {
  readonly #sessions = new Map<string, { offered: Set<string>; stopListening: () => void }>()
  /** The sessions whose queues may not be empty, in the order of their turns. A poll looks at no others. */
  readonly #turns = new Set<string>()
  readonly #polls = new Waiters()

  constructor(
    private readonly core: Core,
    private readonly waiters: Waiters,
    private readonly offers: Offers,
    /** Whether a poll offers an unacknowledged item again, or goes on to the next. */
    private readonly repeats: boolean,
  ) {}

  add(session: string): void {
    const changed = (): void => {
      this.#turns.add(session)
      this.#polls.notify(ANY_SESSION)
    }
    this.#sessions.set(session, { offered: new Set(), stopListening: this.waiters.listen(session, changed) })
    changed()
  }

  /** What was offered here goes back to the session's other holders. */
  remove(session: string): void {
    const held = this.#sessions.get(session)
    if (!held) return
    held.stopListening()
    this.#sessions.delete(session)
    this.#turns.delete(session)
    for (const id of held.offered) this.offers.delete(id)
    if (held.offered.size > 0) this.waiters.notify(session)
  }

  async poll(
    seconds: number,
    signal: AbortSignal,
    skip?: readonly string[],
  ): Promise<StoredItem | undefined> {
    const skipped = new Set(skip)
    const id = await this.#polls.wait(ANY_SESSION, () => this.#offer(skipped), seconds, signal)
    if (id === undefined) return undefined
    const item = this.core.items.get(id)
    await this.core.writer.synced()
    return item
  }

  /** False when the session has nothing queued under that id. */
  async acknowledge(session: string, id: string): Promise<boolean> {
    const found = await this.core.writer.write(() => this.core.items.acknowledge(session, id), {
      makesRoom: true,
    })
    if (this.#sessions.get(session)?.offered.delete(id)) this.offers.delete(id)
    return found
  }

  #offer(skip: ReadonlySet<string>): string | undefined {
    for (const session of this.#turns) {
      const { offered } = this.#sessions.get(session)!
      const queued = this.core.items.queued(session, this.core.now())
      // An offer ends too when its item expires, or another holder acknowledges it.
      for (const id of offered) if (!queued.includes(id) && offered.delete(id)) this.offers.delete(id)
      if (queued.length === 0) this.#turns.delete(session)

      const wanted = queued.filter((id) => !skip.has(id))
      const again = this.repeats ? wanted.find((id) => offered.has(id)) : undefined
      const id = again ?? wanted.find((id) => !this.offers.has(id))
      if (id === undefined) continue
      this.offers.add(id)
      offered.add(id)
      this.#turns.delete(session)
      this.#turns.add(session)
      return id
    }
    return undefined
  }
}
