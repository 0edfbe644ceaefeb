const MAX_WAIT_SECONDS = 60

/** Long polls: each looks again whenever a topic that it cares about changes. */
export class Waiters {
  readonly #listeners = new Set<(topic: string) => void>()

  notify(topic: string): void {
    for (const listener of this.#listeners) listener(topic)
  }

  /** What `look` finds within `seconds`; undefined at the deadline, or once `signal` aborts. */
  async wait<T>(
    look: () => T | undefined,
    caresAbout: (topic: string) => boolean,
    seconds: number,
    signal: AbortSignal,
  ): Promise<T | undefined> {
    const deadline = performance.now() + Math.min(seconds, MAX_WAIT_SECONDS) * 1000
    for (;;) {
      const found = look()
      const left = deadline - performance.now()
      if (found !== undefined || left <= 0 || signal.aborted) return found
      await new Promise<void>((resolve) => {
        const wake = (): void => {
          clearTimeout(timer)
          signal.removeEventListener('abort', wake)
          this.#listeners.delete(listener)
          resolve()
        }
        const listener = (topic: string): void => (caresAbout(topic) ? wake() : undefined)
        const timer = setTimeout(wake, left)
        signal.addEventListener('abort', wake)
        this.#listeners.add(listener)
      })
    }
  }
}
