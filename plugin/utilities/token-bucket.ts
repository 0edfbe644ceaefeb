/**
 * A rate: `burst` turns at once, then `perSecond` more each second, which come back `step` at a time. It goes by a
 * monotonic clock, so setting the time of day changes nothing.
 */
export class TokenBucket {
  readonly #stepMs: number
  #tokens: number
  #filledAt = performance.now()

  /** So many turns in the minute that begins with the first of them. */
  static perMinute(turns: number): TokenBucket {
    return new TokenBucket(turns, turns / 60, turns)
  }

  constructor(
    private readonly burst: number,
    perSecond: number,
    private readonly step = 1,
  ) {
    this.#stepMs = (step / perSecond) * 1000
    this.#tokens = burst
  }

  get isFull(): boolean {
    this.#fill()
    return this.#tokens === this.burst
  }

  /** Takes a turn if there is one. */
  take(): boolean {
    if (this.msUntilTurn() > 0) return false
    this.#tokens--
    return true
  }

  msUntilTurn(): number {
    const now = this.#fill()
    return this.#tokens > 0 ? 0 : this.#filledAt + this.#stepMs - now
  }

  #fill(): number {
    const now = performance.now()
    const steps = Math.floor((now - this.#filledAt) / this.#stepMs)
    this.#tokens = Math.min(this.burst, this.#tokens + Math.max(steps, 0) * this.step)
    this.#filledAt = this.#tokens === this.burst ? now : this.#filledAt + steps * this.#stepMs
    return now
  }
}
