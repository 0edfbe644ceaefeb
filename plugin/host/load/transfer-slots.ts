import { XmsgError } from '../../wire/errors.js'

/** While others wait for a slot, a transfer must move so many bytes in so long, unless the daemon is what is slow. */
const MIN_PROGRESS_BYTES = 32 * 2 ** 10
const PATIENCE_MS = 3000
const CHECK_INTERVAL_MS = 250

export interface Transfer {
  /** Bytes read and written so far. */
  moved(): number
  /** Whether the next move is the caller's: to send more, or to read what was sent. */
  waitsForCaller(): boolean
  cut(why: XmsgError): void
}

/** Lets only so many transfers run at once, since each holds a piece of its file in memory. */
export class TransferSlots {
  /**
   * The running transfers, each with its byte count and the time at its last progress. Not a Map: one that changes with
   * every request keeps finished requests alive past V8's minor collections, which doubles the time spent collecting.
   */
  #running: { transfer: Transfer; moved: number; time: number }[] = []
  readonly #waiting = new Map<Transfer, () => void>()
  #timer: NodeJS.Timeout | undefined

  constructor(private readonly slots: number) {}

  /** False when it would have to wait. */
  enterIfFree(transfer: Transfer): boolean {
    const isFree = this.#running.length < this.slots
    if (isFree) this.#running.push({ transfer, moved: transfer.moved(), time: performance.now() })
    return isFree
  }

  /** Resolves when the transfer may start, or when it has left without starting. */
  enter(transfer: Transfer): Promise<void> {
    return new Promise((start) => {
      this.#waiting.set(transfer, start)
      this.#fill()
    })
  }

  leave(transfer: Transfer): void {
    this.#waiting.get(transfer)?.()
    this.#waiting.delete(transfer)
    this.#running = this.#running.filter((running) => running.transfer !== transfer)
    this.#fill()
  }

  #fill(): void {
    for (const [transfer, start] of this.#waiting) {
      if (!this.enterIfFree(transfer)) {
        this.#timer ??= setInterval(() => this.#cutStalled(), CHECK_INTERVAL_MS)
        return
      }
      this.#waiting.delete(transfer)
      start()
    }
    clearInterval(this.#timer)
    this.#timer = undefined
  }

  #cutStalled(): void {
    const time = performance.now()
    let wanted = this.#waiting.size
    for (const last of this.#running) {
      const { transfer } = last
      const moved = transfer.moved()
      if (moved - last.moved >= MIN_PROGRESS_BYTES || !transfer.waitsForCaller()) {
        Object.assign(last, { moved, time })
      } else if (time - last.time >= PATIENCE_MS && wanted-- > 0) {
        transfer.cut(
          new XmsgError(
            'service_unavailable',
            `this transfer stood still while over ${this.slots} wanted to run`,
          ),
        )
      }
    }
  }
}
