/** Lets callers go one at a time, in the order in which they asked. */
export class Turns {
  private last: Promise<unknown> = Promise.resolve()

  /** Resolves when all earlier turns are over. This one is over when `ended` resolves. */
  async take(ended: Promise<void>): Promise<void> {
    const earlier = this.last
    this.last = earlier.then(() => ended)
    await earlier
  }
}
