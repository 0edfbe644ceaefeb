import { type FileHandle, open } from 'node:fs/promises'
import { setImmediate as nextTurn } from 'node:timers/promises'
import type { Database, Statement } from 'better-sqlite3'
import pLimit from 'p-limit'
import type { Logger, WriteOptions } from '../../contract.js'
import { isDiskFull, messageOf, systemCode } from '../../utilities/thrown.js'
import { XmsgError } from '../../wire/errors.js'
import { Checkpointer } from './checkpointer.js'
import type { OpenDatabase } from './open.js'
import { Room } from './room.js'

const MAX_BATCH = 64

interface Job extends WriteOptions {
  work: () => unknown
  resolve: (value: unknown) => void
  reject: (error: unknown) => void
}

/**
 * Every write to the database. Those that arrive while the WAL is being synced share the next transaction and
 * the next sync, and none is answered before a sync that began after its commit.
 */
export class Writer {
  readonly room: Room
  readonly #db: Database
  readonly #checkpointer: Checkpointer
  /** A transaction; within one, a savepoint. */
  readonly #atomically: <T>(work: () => T) => T
  readonly #changes: Statement<[], number>
  readonly #queue: Job[] = []
  #flushing: Promise<void> | undefined
  readonly #inTurn = pLimit(1)
  /** The connection's count of changed rows when the last sync began. A killed daemon may have left commits unsynced. */
  #syncedChanges = -1
  #refusal: XmsgError | undefined
  /** What is to follow the work that is running. */
  #followers: (() => void)[] = []

  static async open(
    database: OpenDatabase,
    log: Logger,
    onSyncFailure: (error: XmsgError) => void,
  ): Promise<Writer> {
    // SQLite keeps no lock on the WAL file itself, so a second descriptor on it is safe.
    return new Writer(database, await open(`${database.path}-wal`, 'r'), log, onSyncFailure)
  }

  private constructor(
    database: OpenDatabase,
    private readonly wal: FileHandle,
    log: Logger,
    private readonly onSyncFailure: (error: XmsgError) => void,
  ) {
    this.#db = database.db
    this.#atomically = database.db.transaction((work: () => unknown) => work()) as <T>(work: () => T) => T
    this.room = new Room(database)
    this.#changes = database.db.prepare<[], number>('SELECT total_changes()').pluck()
    this.#checkpointer = new Checkpointer(database, (error) => {
      log.warn({ cause: messageOf(error) }, 'a checkpoint failed')
      this.#noticeSyncFailure(error)
    })
  }

  write<T>(work: () => T, { makesRoom }: WriteOptions = {}): Promise<T> {
    return this.#withFollowers(
      work,
      (work) =>
        new Promise<T>((resolve, reject) => {
          this.#queue.push({ work, makesRoom, resolve: resolve as Job['resolve'], reject })
          this.#flushing ??= this.#flush()
        }),
    )
  }

  /** Inside a write: `run` follows it, unless it is rolled back. */
  afterCommit(run: () => void): void {
    this.#followers.push(run)
  }

  /** Resolves once all that is committed now is on disk. */
  synced(): Promise<void> {
    const settled = !this.#flushing && !this.#refusal && this.#changes.get() === this.#syncedChanges
    return settled ? Promise.resolve() : this.write(() => undefined)
  }

  /** Bulk writers take turns, one to a turn of the event loop, so that other requests get theirs. */
  writeBulk<T>(work: () => T, options: WriteOptions = {}): Promise<T> {
    const result = this.#withFollowers(work, (work) => this.#inTurn(() => this.#commit(work, options)))
    void this.#inTurn(nextTurn)
    return result
  }

  /** Returns the free pages to the file system, and empties the WAL. False if the WAL could not be emptied. */
  async shrink(stopping: AbortSignal): Promise<boolean> {
    const freePages = (): number => this.#db.pragma('freelist_count', { simple: true }) as number
    // Only what is free now: a busy daemon may go on freeing pages for ever.
    for (let left = freePages(); left > 0 && freePages() > 0 && !stopping.aborted; left -= 64) {
      await this.writeBulk(() => this.#db.exec('PRAGMA incremental_vacuum(64)'), { makesRoom: true })
    }
    const wasEmptied = await this.#checkpointer.truncate()
    this.room.refill()
    return wasEmptied
  }

  async close(): Promise<void> {
    await this.#flushing
    this.#refusal ??= new XmsgError('unavailable', 'the daemon is stopping')
    await this.#checkpointer.close()
    await this.wal.close()
    this.room.close()
  }

  async #withFollowers<T>(work: () => T, commit: (work: () => T) => Promise<T>): Promise<T> {
    let followers: (() => void)[] = []
    const value = await commit(() => {
      // Work that is run again starts with none.
      this.#followers = followers = []
      return work()
    })
    for (const run of followers) run()
    return value
  }

  async #commit<T>(work: () => T, { makesRoom }: WriteOptions): Promise<T> {
    for (let attempt = 1; ; attempt++) {
      while (this.#checkpointer.hold) await this.#checkpointer.hold
      if (this.#refusal) throw this.#refusal
      try {
        const value = this.#atomically(makesRoom ? work : () => this.room.guard(work))
        if (attempt > 1 && makesRoom) this.#takeBackRoom()
        this.#checkpointer.afterCommit()
        return value
      } catch (error) {
        this.#noticeSyncFailure(error)
        if (!isDiskFull(error)) throw error
        // The WAL may be what fills the disk. Only if it is not is the reserve given up.
        const released = attempt > 1 && makesRoom && this.room.release()
        if (attempt > 1 && !released) throw error
        if (released !== 'a piece') await this.#checkpointer.truncate()
      }
    }
  }

  /** What was freed for a write and not used goes back to the reserve, before another program takes it. */
  #takeBackRoom(): void {
    try {
      this.room.refill()
    } catch {
      // The write is committed, and must not be reported as failed. The next one tries again.
    }
  }

  /** Commits the jobs together, and returns how to answer each. */
  async #commitBatch(jobs: Job[]): Promise<(() => void)[]> {
    const attempt = (job: Job): (() => void) => {
      try {
        const value = this.#atomically(job.work)
        return () => job.resolve(value)
      } catch (error) {
        // After such an error SQLite may have rolled back the others' work too.
        if (isDiskFull(error) || !this.#db.inTransaction) throw error
        return () => job.reject(error)
      }
    }
    try {
      return await this.#commit(() => jobs.map(attempt), {
        makesRoom: jobs.length === 1 && jobs[0]!.makesRoom,
      })
    } catch (error) {
      if (jobs.length === 1) return jobs.map((job) => () => job.reject(error))
      const answers = []
      for (const job of jobs) answers.push(...(await this.#commitBatch([job])))
      return answers
    }
  }

  async #flush(): Promise<void> {
    while (this.#queue.length > 0) {
      await nextTurn()
      const jobs = this.#queue.splice(0, MAX_BATCH)
      const answers = await this.#commitBatch(jobs)
      if (!this.#refusal) await this.#sync()
      if (this.#refusal) for (const job of jobs) job.reject(this.#refusal)
      else for (const answer of answers) answer()
    }
    this.#flushing = undefined
  }

  async #sync(): Promise<void> {
    const changes = this.#changes.get() ?? 0
    if (changes === this.#syncedChanges) return
    this.#syncedChanges = changes
    await this.wal.datasync().catch((error: unknown) => this.#fail(error))
  }

  #noticeSyncFailure(error: unknown): void {
    if (systemCode(error)?.endsWith('FSYNC')) this.#fail(error)
  }

  /** After a failed sync the kernel may have dropped the dirty pages, so a later success would prove nothing. */
  #fail(error: unknown): void {
    if (this.#refusal) return
    const detail = `syncing the database to disk failed (${messageOf(error)}); the daemon stops`
    this.#refusal = new XmsgError('internal', detail, { cause: error })
    this.onSyncFailure(this.#refusal)
  }
}
