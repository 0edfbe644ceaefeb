import { once } from 'node:events'
import { Worker } from 'node:worker_threads'
import type { Statement } from 'better-sqlite3'
import type { CheckpointFailure, CheckpointMode } from './checkpoint-worker.js'
import { type OpenDatabase, PAGE_BYTES } from './open.js'

const MIB = 2 ** 20 / PAGE_BYTES
/** So many new pages start a checkpoint beside the writers. */
const START_PAGES = 4 * MIB
/** At this length writers wait, since the WAL starts over only when a checkpoint has caught up with them. */
const RESTART_PAGES = 32 * MIB

/** Keeps the WAL short without blocking the event loop. */
export class Checkpointer {
  /** Set while writers must wait. */
  hold: Promise<void> | undefined
  #running: Promise<void> | undefined
  #worker: Worker | undefined
  /** The WAL's length after the last attempt to restart it, which a long reader can defeat. */
  #floor = 0
  /** The WAL's length when the last checkpoint began. */
  #begunAt = 0
  readonly #state: Statement<[], { log: number }>

  constructor(
    private readonly database: OpenDatabase,
    private readonly onFailure: (error: unknown) => void,
  ) {
    this.#state = database.db.prepare('PRAGMA wal_checkpoint(NOOP)')
  }

  afterCommit(): void {
    const pages = this.#pages()
    if (pages < this.#floor) this.#floor = 0
    if (pages < this.#begunAt) this.#begunAt = 0
    if (pages - this.#floor >= RESTART_PAGES) void this.#catchUp('PASSIVE')
    else if (!this.#running && pages - this.#begunAt >= START_PAGES) void this.#run('PASSIVE')
  }

  /** Empties the WAL and gives its space back. False if a reader in another process, or a full disk, prevents that. */
  async truncate(): Promise<boolean> {
    while (this.hold) await this.hold
    if (this.#pages() === 0) return true
    await this.#catchUp('TRUNCATE')
    return this.#floor === 0
  }

  async close(): Promise<void> {
    await this.hold
    await this.#running
    if (!this.#worker) return
    this.#worker.postMessage('close')
    await once(this.#worker, 'exit')
  }

  #pages(): number {
    return this.#state.get()?.log ?? 0
  }

  #catchUp(mode: CheckpointMode): Promise<void> {
    return (this.hold ??= (async () => {
      await this.#running
      await this.#run(mode)
      this.#floor = this.#pages()
      this.hold = undefined
    })())
  }

  #run(mode: CheckpointMode): Promise<void> {
    this.#begunAt = this.#pages()
    this.#running = this.#ask(mode)
      .catch(this.onFailure)
      .finally(() => (this.#running = undefined))
    return this.#running
  }

  async #ask(mode: CheckpointMode): Promise<void> {
    this.#worker ??= new Worker(new URL('checkpoint-worker.js', import.meta.url), {
      workerData: this.database.path,
      execArgv: [],
    }).once('error', () => (this.#worker = undefined))
    this.#worker.postMessage(mode)
    const [failure] = (await once(this.#worker, 'message')) as [CheckpointFailure | undefined]
    if (failure) throw Object.assign(new Error(failure.message), { code: failure.code })
  }
}
