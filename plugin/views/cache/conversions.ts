// What is kept of converting, unpacking or downloading a file, so that the next call costs little.
// Nothing here grants access: a caller has to look its file up before it can name an entry.
import { createHash } from 'node:crypto'
import { existsSync } from 'node:fs'
import { join } from 'node:path'
import { type Convert, type Kept, Unreadable } from '../tree.js'
import { findEntry, makeEntry, readJson, writeJson } from './entries.js'
import { evict, foldersOf, holdFolder, MAX_IDLE_MS, removeFolders } from './folders.js'

/** A file that was slow to fail is not tried again at once, or it would use up each search of its message. */
const SLOW_MS = 5000
const FAILURE_KEPT_MS = 2 * 60_000

/** What was done to a file, such as `gzip`, `member a.pdf`, `pdf`. */
export type Steps = readonly string[]

/** By entry: the conversions that are running in this process, and those that were slow to fail. */
const underWay = new Map<string, { work: Promise<Kept<unknown>>; signal: AbortSignal }>()

function entryOf(folder: string, steps: Steps): string {
  return join(folder, createHash('sha256').update(JSON.stringify(steps)).digest('hex').slice(0, 32))
}

/** One call's hold on what is kept of one file. Nothing is made on disk until there is something to keep. */
export class Lease {
  /** Whether this call has converted anything. */
  hasConverted = false
  private held?: Promise<() => void>

  constructor(
    readonly folder: string,
    readonly signal: AbortSignal,
  ) {}

  /** The kept result, or else that of `convert`. Calls that want the same at once share the work. */
  async once<Details>(steps: Steps, convert: Convert<Details>): Promise<Kept<Details>> {
    await this.hold()
    const entry = entryOf(this.folder, steps)
    for (;;) {
      this.signal.throwIfAborted()
      const other = underWay.get(entry)
      if (!other) return findEntry<Details>(entry) ?? this.make(entry, convert)
      try {
        return (await other.work) as Kept<Details>
      } catch (error) {
        // If the call that began it was cancelled, this one takes over.
        if (error instanceof Unreadable || !other.signal.aborted) throw error
      }
    }
  }

  recall<Value>(steps: Steps): Value | undefined {
    return readJson(entryOf(this.folder, steps))
  }

  /** Keeps a small fact that only saves time, and so does not mind a full disk. */
  async remember(steps: Steps, value: unknown): Promise<void> {
    await this.hold()
      .then(() => writeJson(entryOf(this.folder, steps), value))
      .catch(() => {})
  }

  /** `place` is where in a message the file was found, for when that place no longer answers. */
  async release(place?: string): Promise<void> {
    const letGo = await this.held?.catch(() => undefined)
    if (!letGo) return
    if (place && !this.recall([place])) await this.remember([place], true)
    letGo()
  }

  private hold(): Promise<unknown> {
    return (this.held ??= holdFolder(this.folder))
  }

  private make<Details>(entry: string, convert: Convert<Details>): Promise<Kept<Details>> {
    this.hasConverted = true
    const started = performance.now()
    const forget = (): void => void underWay.delete(entry)
    const work = makeEntry(entry, convert, this.signal)
    underWay.set(entry, { work, signal: this.signal })
    work.then(forget, (error: unknown) => {
      if (error instanceof Unreadable && performance.now() - started >= SLOW_MS)
        setTimeout(forget, FAILURE_KEPT_MS).unref()
      else forget()
    })
    return work
  }
}

/** One owner's part of a cache that all owners and processes share. */
export class Conversions {
  private idleTimer?: NodeJS.Timeout

  constructor(
    private readonly cache: string,
    private readonly owner: string,
  ) {}

  lease(id: string, signal: AbortSignal): Lease {
    return new Lease(join(this.cache, `${id}.${this.owner}`), signal)
  }

  /** Ends a lease. The cache is measured once for each call that added to it, however much that was. */
  async release(lease: Lease, place?: string): Promise<void> {
    await lease.release(place)
    if (lease.hasConverted) await evict(this.cache, lease.folder)
    clearTimeout(this.idleTimer)
    // What a failed sweep leaves, the next one takes.
    this.idleTimer = setTimeout(() => void this.sweep().catch(() => {}), MAX_IDLE_MS + 1000).unref()
  }

  /** Removes what the owner has of one file, or of all. */
  async forget(id?: string): Promise<void> {
    await removeFolders(await foldersOf(this.cache, this.owner, ...(id === undefined ? [] : [id])))
  }

  /** Removes what the owner has of the file that was at this place in a message. */
  async forgetPlace(place: string): Promise<void> {
    const folders = await foldersOf(this.cache, this.owner)
    await removeFolders(folders.filter((folder) => existsSync(`${entryOf(folder, [place])}.json`)))
  }

  sweep(): Promise<void> {
    return evict(this.cache)
  }
}
