import { toXmsgError, XmsgError } from '../../wire/errors.js'
import type { ErrorCode } from '../../wire/types.js'
import type { Storage } from '../storage.js'
import type { ArrivingFile } from '../store/arriving.js'
import { Origin } from './origin.js'
import { PartialFile } from './partial-file.js'
import { absenceOf, allowsFiles, FILES, lackOf } from './permission.js'

/** Fetches at once from one node. The extra two are for small files and files that a reader is waiting for. */
const SLOTS = 2
const SLOTS_IF_URGENT = 4
const SMALL_BYTES = 2 ** 20

/** The pauses before a retry: after a failure that waiting may cure, and after one that it is unlikely to. */
const BACKOFF = { passing: { firstMs: 100, maxMs: 30_000 }, lasting: { firstMs: 10_000, maxMs: 3_600_000 } }
/** A reader who is waiting cuts the backoff short, to this. It is also the pause after `rate_limited`. */
const SHORT_PAUSE_MS = 1000
/** An attempt that fails after bringing this much starts the backoff over. */
const PROGRESS_BYTES = 64 * 1024

const PASSING: readonly ErrorCode[] = [
  'peer_unreachable',
  'rate_limited',
  'internal',
  'unavailable',
  'service_unavailable',
]

function backoffMs(kind: keyof typeof BACKOFF, failures: number): number {
  return Math.min(BACKOFF[kind].firstMs * 2 ** (failures - 1), BACKOFF[kind].maxMs)
}

/** Told when a fetch is over, whether or not the file arrived; or of a failure that waiting will not cure. */
type Reader = (failure?: XmsgError) => void

interface Fetch {
  partial: PartialFile
  readers: Set<Reader>
  attempt?: AbortController
  /** Failed attempts since the last progress. The times below are those of `performance.now()`. */
  failures: number
  lastFailure?: { error: XmsgError; at: number; retryAt: number }
}

const keyOf = ({ item, position, expires_at }: ArrivingFile): string => `${item}/${position}/${expires_at}`

/** The fetches from one node. Each node has its own queue, so a slow or silent one holds up only its own files. */
export class FetchQueue {
  readonly #fetches = new Map<string, Fetch>()
  readonly #attempts = new Set<Promise<void>>()
  readonly #origin: Origin
  /** While the node can't be reached the whole queue backs off, so that a thousand files do not each try. */
  #outage = { failures: 0, retryAt: 0 }
  #timer: NodeJS.Timeout | undefined

  /** `onGone` records that the node will never give the file. */
  constructor(
    private readonly storage: Storage,
    private readonly node: string,
    private readonly onGone: (file: ArrivingFile) => Promise<void>,
  ) {
    this.#origin = new Origin(storage.host.peers!, node, (file) => this.#mustGiveWay(file))
  }

  /** Whether a file is being fetched, or will be as soon as the node can be reached. */
  get busy(): boolean {
    const hopeful = ({ attempt, lastFailure }: Fetch): boolean =>
      attempt !== undefined || !lastFailure || PASSING.includes(lastFailure.error.code)
    return !this.#forbidden() && [...this.#fetches.values()].some(hopeful)
  }

  /** Makes `files` the queue: it starts to fetch the new ones, and stops fetching any other. */
  set(files: readonly ArrivingFile[]): void {
    const wanted = new Set(files.map(keyOf))
    for (const [key, fetch] of this.#fetches) if (!wanted.has(key)) this.#end(fetch)
    for (const file of files.filter((file) => !this.#fetches.has(keyOf(file)))) {
      this.#fetches.set(keyOf(file), {
        partial: new PartialFile(this.storage, file),
        readers: new Set(),
        failures: 0,
      })
      this.#outage = { failures: 0, retryAt: 0 }
    }
    this.#schedule()
  }

  has(file: ArrivingFile): boolean {
    return this.#fetches.has(keyOf(file))
  }

  progressOf(file: ArrivingFile): { received: number; detail?: string } {
    const fetch = this.#fetches.get(keyOf(file))
    return {
      received: fetch?.partial.received ?? file.stored,
      detail: (this.#forbidden() ?? fetch?.lastFailure?.error)?.detail,
    }
  }

  /** The file goes first while someone waits for it. */
  waitFor(file: ArrivingFile, timeoutMs: number): Promise<void> {
    const fetch = this.#fetches.get(keyOf(file))
    if (!fetch) return Promise.resolve()
    return new Promise((resolve, reject) => {
      const reader: Reader = (failure) => {
        clearTimeout(timer)
        fetch.readers.delete(reader)
        if (failure) reject(failure)
        else resolve()
      }
      const timer = setTimeout(reader, timeoutMs)
      fetch.readers.add(reader)
      this.#schedule()
    })
  }

  /** The operator may have cured what made fetches fail, or have forbidden them. */
  peersChanged(): void {
    this.#outage = { failures: 0, retryAt: 0 }
    for (const fetch of this.#fetches.values()) Object.assign(fetch, { failures: 0, lastFailure: undefined })
    this.#schedule()
  }

  /** What has been received is stored first. */
  async close(): Promise<void> {
    this.set([])
    await Promise.all(this.#attempts)
  }

  #forbidden(): XmsgError | undefined {
    const { host } = this.storage
    if (allowsFiles(host, this.node)) return undefined
    const cause = absenceOf(host, this.node) ?? lackOf(host, this.node, FILES)
    return new XmsgError('unavailable', `the file has not arrived, and is not being fetched: ${cause}`)
  }

  /** Whether nobody waits for this file, and someone does for another that is being fetched. */
  #mustGiveWay(file: ArrivingFile): boolean {
    if (this.#fetches.get(keyOf(file))?.readers.size) return false
    return [...this.#fetches.values()].some(({ attempt, readers }) => attempt && readers.size > 0)
  }

  #tell({ readers }: Fetch, failure?: XmsgError): void {
    for (const reader of readers) reader(failure)
  }

  #end(fetch: Fetch): void {
    this.#fetches.delete(keyOf(fetch.partial.file))
    if (this.#fetches.size === 0) this.#origin.forgetKind()
    fetch.attempt?.abort()
    this.#tell(fetch)
  }

  #dueAt({ readers, lastFailure }: Fetch): number {
    if (readers.size === 0) return Math.max(lastFailure?.retryAt ?? 0, this.#outage.retryAt)
    return lastFailure ? Math.min(lastFailure.retryAt, lastFailure.at + SHORT_PAUSE_MS) : 0
  }

  /** Starts the attempts that are due, and sets the timer for the next. */
  #schedule(): void {
    clearTimeout(this.#timer)
    const forbidden = this.#forbidden()
    if (forbidden) {
      for (const fetch of this.#fetches.values()) {
        fetch.attempt?.abort()
        this.#tell(fetch, forbidden)
      }
      return
    }
    const now = performance.now()
    let next = Infinity
    const idle = [...this.#fetches.values()].filter(({ attempt }) => !attempt)
    for (const fetch of idle.sort((a, b) => b.readers.size - a.readers.size)) {
      const urgent = fetch.readers.size > 0 || fetch.partial.file.size <= SMALL_BYTES
      const dueAt = this.#dueAt(fetch)
      if (dueAt > now) next = Math.min(next, dueAt)
      else if (this.#attempts.size < (urgent ? SLOTS_IF_URGENT : SLOTS)) this.#start(fetch)
    }
    if (next < Infinity) this.#timer = setTimeout(() => this.#schedule(), next - now).unref()
  }

  #start(fetch: Fetch): void {
    const controller = new AbortController()
    const ended = this.#attempt(fetch, controller.signal).finally(() => {
      // This lets go of an answer that was not read to its end.
      controller.abort()
      fetch.attempt = undefined
      this.#attempts.delete(ended)
      this.#schedule()
    })
    fetch.attempt = controller
    this.#attempts.add(ended)
  }

  /** Never rejects. */
  async #attempt(fetch: Fetch, signal: AbortSignal): Promise<void> {
    const { partial } = fetch
    const before = partial.received
    try {
      await partial
        .complete((offset) => this.#origin.bytesOf(partial.file, offset, signal), signal)
        .catch((error: unknown) => {
          if (toXmsgError(error).code !== 'gone') throw error
          return this.onGone(partial.file)
        })
      this.#outage = { failures: 0, retryAt: 0 }
      this.#end(fetch)
    } catch (error) {
      if (!signal.aborted)
        this.#noteFailure(fetch, toXmsgError(error), partial.received - before >= PROGRESS_BYTES)
    }
  }

  #noteFailure(fetch: Fetch, error: XmsgError, progressed: boolean): void {
    const at = performance.now()
    const passing = PASSING.includes(error.code)
    const sameKind = fetch.lastFailure && PASSING.includes(fetch.lastFailure.error.code) === passing
    fetch.failures = sameKind && !progressed ? fetch.failures + 1 : 1
    const pause =
      error.code === 'rate_limited'
        ? SHORT_PAUSE_MS
        : backoffMs(passing ? 'passing' : 'lasting', fetch.failures)
    fetch.lastFailure = { error, at, retryAt: at + pause }
    if (passing) {
      const failures = progressed ? 1 : this.#outage.failures + 1
      this.#outage = {
        failures,
        retryAt: at + (error.code === 'rate_limited' ? pause : backoffMs('passing', failures)),
      }
    }
    const level = (passing ? this.#outage.failures : fetch.failures) === 1 ? 'warn' : 'debug'
    this.storage.host.log[level](
      { node: this.node, code: error.code, cause: passing ? error.detail : undefined },
      'fetching a file failed, and will be tried again',
    )
    if (passing) return
    // The peer's `denied` or `not_found` is about this node, and a reader must not take it to be about itself.
    const own = error.code === 'integrity' || error.code === 'storage_full'
    this.#tell(fetch, own ? error : new XmsgError('unavailable', `the file has not arrived: ${error.detail}`))
  }
}
