import type { Storage } from '../storage.js'
import type { ArrivingFile } from '../store/arriving.js'
import { FetchQueue } from './fetch-queue.js'

/** As in xmsg: a read that has waited this long is answered `pending`. */
const WAIT_MS = 10_000

/** Fetches the arriving files in the background. The database says which they are, so a restart goes on with them. */
export class Fetcher {
  readonly #queues = new Map<string, FetchQueue>()
  #closed = false

  constructor(private readonly storage: Storage) {
    // Closing at once answers the reads that are waiting, which the host would otherwise wait for.
    storage.host.stopping?.addEventListener('abort', () => void this.close())
  }

  get busy(): boolean {
    return [...this.#queues.values()].some((queue) => queue.busy)
  }

  /** Call it after a commit that has added or removed arriving files. */
  refresh(): void {
    if (this.#closed) return
    const files = this.storage.store.arriving.all(this.storage.host.now())
    for (const node of new Set([...this.#queues.keys(), ...files.map(({ node }) => node)])) {
      this.#queueOf(node).set(files.filter((file) => file.node === node))
    }
  }

  progressOf(file: ArrivingFile): { received: number; detail?: string } {
    return this.#queueOf(file.node).progressOf(file)
  }

  /** Until the fetch is over, or for 10 s. Rejects if an attempt fails in a way that waiting will not cure. */
  async waitFor(file: ArrivingFile): Promise<void> {
    if (this.#closed) return
    const queue = this.#queueOf(file.node)
    if (!queue.has(file)) this.refresh()
    await queue.waitFor(file, WAIT_MS)
  }

  peersChanged(): void {
    for (const queue of this.#queues.values()) queue.peersChanged()
  }

  async close(): Promise<void> {
    this.#closed = true
    await Promise.all([...this.#queues.values()].map((queue) => queue.close()))
  }

  #queueOf(node: string): FetchQueue {
    const queue = this.#queues.get(node) ?? new FetchQueue(this.storage, node, (file) => this.#giveUp(file))
    this.#queues.set(node, queue)
    return queue
  }

  /** The file's node has revoked it, or let it expire. Here it counts as revoked, which frees its share of the quota. */
  async #giveUp({ item, position, expires_at }: ArrivingFile): Promise<void> {
    const { host, store, collector } = this.storage
    await host.write(() => {
      const file = store.arriving.at(item, position)
      if (file?.expires_at !== expires_at) return
      if (file.partial !== null) store.blobs.overwriteWhenCollected(file.partial)
      store.files.remove(file)
      store.revoked.add({ ...file, revoked_at: host.now(), peer_said: 'gone' })
    })
    void collector.collect()
  }
}
