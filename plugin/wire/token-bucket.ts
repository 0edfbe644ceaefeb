/**
 * A rate: `burst` turns at once, then `perSecond` more each second. It goes by a monotonic clock, so setting the
 * time of day changes nothing.
 */
export class TokenBucket {
  #tokens: number
  #filledAt = performance.now()

  constructor(
    private readonly burst: number,
    private readonly perSecond: number,
  ) {
    this.#tokens = burst
  }

  /** Takes a turn if there is one. */
  take(): boolean {
    if (this.msUntilTurn() > 0) return false
    this.#tokens--
    return true
  }

  msUntilTurn(): number {
    const now = performance.now()
    this.#tokens = Math.min(this.burst, this.#tokens + ((now - this.#filledAt) / 1000) * this.perSecond)
    this.#filledAt = now
    return Math.max(0, ((1 - this.#tokens) / this.perSecond) * 1000)
  }
}
