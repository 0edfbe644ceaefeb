import { XmsgError } from '../../wire/errors.js'

/** So many requests in any minute, for each key. The clock is monotonic, so setting the time of day changes nothing. */
export class RateLimit {
  #recent: { key: string; time: number }[] = []

  /** `who` and `what` are for the refusal: "a peer", "messages". */
  constructor(
    private readonly who: string,
    private readonly perMinute: number,
    private readonly what: string,
  ) {}

  take(key: string): void {
    const time = performance.now()
    this.#recent = this.#recent.filter((request) => request.time > time - 60_000)
    if (this.#recent.filter((request) => request.key === key).length >= this.perMinute) {
      throw new XmsgError(
        'rate_limited',
        `${this.who} may send ${this.perMinute} ${this.what} a minute; try again later`,
      )
    }
    this.#recent.push({ key, time })
  }
}
