import { MAX_WAIT_SECONDS } from '../limits.js'

/** Tells listeners when a topic changes. A topic is a session with a queue, or a message with replies. */
export class Waiters {
  readonly #listeners = new Map<string, Set<() => void>>()

  notify(topic: string): void {
    for (const listener of this.#listeners.get(topic) ?? []) listener()
  }

  /** Returns the way to stop listening. */
  listen(topic: string, listener: () => void): () => void {
    const listeners = this.#listeners.get(topic) ?? new Set()
    this.#listeners.set(topic, listeners.add(listener))
    return () => {
      if (listeners.delete(listener) && listeners.size === 0) this.#listeners.delete(topic)
    }
  }

  /**
   * A long poll: calls `look` now, and again whenever `topic` changes, until it finds something. Gives undefined
   * after `seconds`, or once `signal` aborts.
   */
  async wait<T>(
    topic: string,
    look: () => T | undefined,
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
          stopListening()
          resolve()
        }
        const timer = setTimeout(wake, left)
        const stopListening = this.listen(topic, wake)
        signal.addEventListener('abort', wake)
      })
      if (signal.aborted) return undefined
    }
  }
}
