import { messageOf } from '../../utilities/thrown.js'
import type { Core } from '../core.js'
import type { OutboxRow } from '../store/outbox.js'

/** Who has to wait after an attempt that must be made again. */
export type Delay = 'peer' | 'sender' | 'recipient'

/** A refused attempt uses up some of the peer's rate, so the more names that wait, the longer they do. */
interface PauseLength {
  /** The first pause and the longest, for each name that waits. */
  firstMs: number
  maxMs: number
  maxInAllMs?: number
}

const PAUSES: Record<Delay, PauseLength> = {
  peer: { firstMs: 250, maxMs: 15_000 },
  // After a minute the peer's whole rate is back, and a longer pause would waste it.
  sender: { firstMs: 1000, maxMs: 5000, maxInAllMs: 60_000 },
  recipient: { firstMs: 1000, maxMs: 10_000 },
}

/** The names that wait for one cause. They go on together, so that their mail keeps its order. */
class Pause {
  readonly names = new Set<string>()
  /** A time of `performance.now()`. */
  until = 0
  rounds = 0

  constructor(private readonly length: PauseLength) {}

  add(name: string): void {
    if (this.names.size === 0) this.rounds++
    this.names.add(name)
    const { firstMs, maxMs, maxInAllMs = Infinity } = this.length
    const eachMs = Math.min(firstMs * 2 ** (this.rounds - 1), maxMs)
    this.until = performance.now() + Math.min(eachMs * this.names.size, maxInAllMs)
  }
}

/** Recipients whose mail waits. An id and its label are one recipient, but two ids that share a label are two. */
class Recipients {
  readonly #names = new Set<string>()
  readonly #labelsOfIds = new Set<string | undefined>()

  constructor(private readonly labelOf: (id: string) => string | undefined) {}

  add(name: string): void {
    this.#names.add(name)
    this.#labelsOfIds.add(this.labelOf(name))
  }

  has(name: string): boolean {
    return this.#names.has(name) || this.#labelsOfIds.has(name) || this.#names.has(this.labelOf(name) ?? name)
  }
}

/** Works through what is held for one peer: oldest first, one at a time, and past whatever has to wait. */
export class Drain {
  readonly #pauses = {
    peer: new Pause(PAUSES.peer),
    sender: new Pause(PAUSES.sender),
    recipient: new Pause(PAUSES.recipient),
  }
  #running: Promise<void> | undefined
  #timer: NodeJS.Timeout | undefined

  /** `attempt` never rejects. Unless it gives a delay, the row is gone. */
  constructor(
    private readonly core: Core,
    private readonly node: string,
    private readonly attempt: (row: OutboxRow) => Promise<Delay | undefined>,
    private readonly labelOf: (id: string) => string | undefined,
  ) {}

  /** Resolves once all that is left has to wait. */
  run(): Promise<void> {
    return (this.#running ??= this.#work())
  }

  /** Ends pauses before their time, and runs. */
  resume(delays: readonly Delay[] = ['peer', 'sender', 'recipient']): Promise<void> {
    for (const delay of delays) Object.assign(this.#pauses[delay], { until: 0, rounds: 0 })
    return this.run()
  }

  async close(): Promise<void> {
    await this.#running
    clearTimeout(this.#timer)
  }

  async #work(): Promise<void> {
    // `run` has to note that this is running before it can end.
    await Promise.resolve()
    clearTimeout(this.#timer)
    try {
      for (let row = this.#next(); row; row = this.#next()) {
        const delay = await this.attempt(row)
        if (delay) this.#pauses[delay].add(delay === 'peer' ? this.node : row[delay])
      }
    } catch (error) {
      this.core.log.error(
        { cause: messageOf(error) },
        'could not read the outbox; the next sweep tries again',
      )
    }
    this.#running = undefined
    const pauses = Object.values(this.#pauses)
    for (const pause of pauses) if (pause.names.size === 0) pause.rounds = 0
    const soonest = Math.min(...pauses.map(({ names, until }) => (names.size > 0 ? until : Infinity)))
    if (soonest < Infinity && !this.core.stopping.aborted)
      this.#timer = setTimeout(() => void this.run(), soonest - performance.now()).unref()
  }

  #next(): OutboxRow | undefined {
    const { peer, sender, recipient } = this.#pauses
    for (const { names, until } of [peer, sender, recipient]) if (until <= performance.now()) names.clear()
    if (peer.names.size > 0 || this.core.stopping.aborted) return undefined
    const waiting = new Recipients(this.labelOf)
    for (const name of recipient.names) waiting.add(name)
    for (const row of this.core.outbox.ready(this.node, this.core.now())) {
      if (!sender.names.has(row.sender) && !waiting.has(row.recipient)) return row
      waiting.add(row.recipient)
    }
    return undefined
  }
}
