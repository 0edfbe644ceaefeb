import { XmsgError } from '../../wire/errors.js'

/** So many requests in any minute, for each key. */
export class RateLimit {
  #recent: { key: string; time: number }[] = []

  constructor(
    private readonly perMinute: number,
    private readonly subject: string,
    private readonly now: () => number,
  ) {}

  take(key: string): void {
    const time = this.now()
    this.#recent = this.#recent.filter((request) => request.time > time - 60)
    if (this.#recent.filter((request) => request.key === key).length >= this.perMinute) {
      throw new XmsgError(
        'rate_limited',
        `${this.subject} may make ${this.perMinute} requests a minute; try again later`,
      )
    }
    this.#recent.push({ key, time })
  }
}
