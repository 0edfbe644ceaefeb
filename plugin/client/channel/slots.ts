/** Lets only so many jobs run at once. The others take their turns in order. */
export class Slots {
  private readonly queue = new Set<() => void>()

  constructor(private free: number) {}

  /** Gives the function that frees the slot again. An abort rejects with the signal's reason. */
  async take(signal?: AbortSignal): Promise<() => void> {
    signal?.throwIfAborted()
    if (this.free > 0) this.free--
    else await this.turn(signal)
    return () => {
      const [next] = this.queue
      if (next) next()
      else this.free++
    }
  }

  async run<T>(job: () => Promise<T>, signal?: AbortSignal): Promise<T> {
    const release = await this.take(signal)
    try {
      return await job()
    } finally {
      release()
    }
  }

  private turn(signal?: AbortSignal): Promise<void> {
    return new Promise((resolve, reject) => {
      const start = (): void => {
        this.queue.delete(start)
        signal?.removeEventListener('abort', abort)
        resolve()
      }
      const abort = (): void => {
        this.queue.delete(start)
        reject(signal?.reason as Error)
      }
      this.queue.add(start)
      signal?.addEventListener('abort', abort, { once: true })
    })
  }
}
