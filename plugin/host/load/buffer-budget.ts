import { XmsgError } from '../../wire/errors.js'
import { UNCOUNTED_BYTES } from '../limits.js'

/** What one connection makes the daemon hold: requests that are unfinished or unanswered, and unread answers. */
export interface Holding {
  /** Counts bytes, and returns the way to give them back. This may cut a connection, even this one. */
  add(bytes: number): () => void
  /** The connection has finished something, so it is now the last to be cut. */
  progressed: () => void
  /** The connection has ended, and holds nothing more. */
  close(): void
}

/** One limit on what all connections hold. Past it, those that have gone longest without progress are cut. */
export class BufferBudget {
  /** How to cut each connection that holds enough to be counted, in the order in which they would be cut. */
  readonly #counted = new Set<() => void>()
  #total = 0

  constructor(private readonly maxBytes: number) {}

  open(cut: (why: XmsgError) => void): Holding {
    let held = 0
    let closed = false
    let counted = 0
    const count = (): void => {
      const bytes = closed || held <= UNCOUNTED_BYTES ? 0 : held
      if (bytes === counted) return
      this.#total += bytes - counted
      counted = bytes
      if (counted > 0) this.#counted.add(evict)
      else this.#counted.delete(evict)
    }
    const close = (): void => {
      closed = true
      count()
    }
    const evict = (): void => {
      close()
      const detail = `callers hold over ${this.maxBytes} bytes of unfinished requests and unread answers, and this connection has waited longest; try again`
      cut(new XmsgError('service_unavailable', detail))
    }
    return {
      add: (bytes) => {
        held += bytes
        count()
        if (this.#total > this.maxBytes) this.#makeRoom()
        return () => {
          held -= bytes
          count()
        }
      },
      progressed: () => {
        if (this.#counted.delete(evict)) this.#counted.add(evict)
      },
      close,
    }
  }

  #makeRoom(): void {
    for (const evictOldest of this.#counted) {
      if (this.#total <= this.maxBytes) return
      evictOldest()
    }
  }
}
