// What is kept of converting, unpacking or downloading a file, so that its next page costs little.
// Nothing here grants access: a caller has to look its file up before it can name an entry.
import { createHash } from 'node:crypto'
import { mkdir, readdir, readFile, rename, rm, stat, utimes } from 'node:fs/promises'
import { join } from 'node:path'
import { clearTemporaryFiles, withTemporaryFile } from '../platform/temporary-files.js'
import { ifMissing } from '../wire/errors.js'
import { type Convert, type Kept, Unreadable } from './tree.js'

/** For all owners together, beside what the call at work needs. */
const MAX_BYTES = 1024 ** 3
const MAX_ENTRIES = 500
const MAX_IDLE_MS = 15 * 60_000
/** A file that was slow to fail is not tried again at once, or it would use up each search of its message. */
const SLOW_MS = 5000
const FAILURE_KEPT_MS = 2 * 60_000

/** The name of an entry, which is a file of data and a file of JSON. */
const ENTRY_FILE = /^([\w-]+\.[0-9a-f]{64}\.[0-9a-f]{32})\.(?:data|json)$/

/** The step that puts bytes on disk as they are. */
export const COPY = 'copy'

/** A file's id, and what was done to it, such as `gzip`, `member 3`, `pdf`. */
export type Steps = readonly [id: string, ...steps: string[]]

type Conversion = Kept<unknown>

interface Entry {
  name: string
  size: number
  usedMs: number
}

/** One owner's entries, in a folder that all owners and processes share. */
export class Conversions {
  private readonly underWay = new Map<string, Promise<Conversion>>()
  private readonly failures = new Map<string, Promise<Conversion>>()
  private idleTimer?: NodeJS.Timeout

  constructor(
    private readonly folder: string,
    private readonly owner: string,
  ) {}

  /** The kept result, or else that of `convert`, which writes its data to the path that it is given. */
  once<Details>(steps: Steps, convert: Convert<Details>): Promise<Kept<Details>> {
    const name = this.nameOf(steps)
    const known = this.underWay.get(name) ?? this.failures.get(name)
    if (known) return known as Promise<Kept<Details>>
    const started = performance.now()
    const work = this.find(name)
      .then((found) => found ?? this.make(steps, convert))
      .finally(() => {
        this.underWay.delete(name)
        this.sweepWhenIdle()
      })
    this.underWay.set(name, work)
    work.catch((error: unknown) => {
      if (!(error instanceof Unreadable) || performance.now() - started < SLOW_MS) return
      this.failures.set(name, work)
      setTimeout(() => this.failures.delete(name), FAILURE_KEPT_MS).unref()
    })
    return work as Promise<Kept<Details>>
  }

  /** Removes what the owner has of one file, or of all. */
  async forget(id?: string): Promise<void> {
    const prefix = id === undefined ? `${this.owner}.` : `${this.owner}.${id}.`
    const files = (await this.files()).filter((file) => file.startsWith(prefix))
    for (const file of files) await rm(join(this.folder, file), { force: true })
  }

  /** Removes idle entries, and the least recently used ones past the bounds. */
  async sweep(inUse: string[] = []): Promise<void> {
    await clearTemporaryFiles(this.folder)
    const entries = (await this.entries()).filter(({ name }) => !inUse.includes(name))
    let bytes = 0
    for (const [index, { name, size, usedMs }] of entries.sort((a, b) => b.usedMs - a.usedMs).entries()) {
      bytes += size
      if (bytes > MAX_BYTES || index >= MAX_ENTRIES || usedMs < Date.now() - MAX_IDLE_MS)
        await this.remove(name)
    }
  }

  private sweepWhenIdle(): void {
    clearTimeout(this.idleTimer)
    // What a failed sweep leaves, the next one takes.
    this.idleTimer = setTimeout(() => void this.sweep().catch(() => {}), MAX_IDLE_MS + 1000).unref()
  }

  private nameOf([id, ...steps]: readonly string[]): string {
    return `${this.owner}.${id}.${createHash('sha256').update(JSON.stringify(steps)).digest('hex').slice(0, 32)}`
  }

  private pathOf(name: string, kind: 'data' | 'json'): string {
    return join(this.folder, `${name}.${kind}`)
  }

  /** An entry that is damaged or half removed counts as absent. */
  private async find(name: string): Promise<Conversion | undefined> {
    const path = this.pathOf(name, 'data')
    const now = new Date()
    try {
      const [json, stats] = await Promise.all([
        readFile(this.pathOf(name, 'json'), 'utf8'),
        stat(path),
        utimes(path, now, now),
      ])
      const { size, details } = JSON.parse(json) as Conversion
      return size === stats.size ? { path, size, details } : undefined
    } catch {
      return undefined
    }
  }

  private async make(steps: Steps, convert: Convert<unknown>): Promise<Conversion> {
    const name = this.nameOf(steps)
    const path = this.pathOf(name, 'data')
    await mkdir(this.folder, { recursive: true, mode: 0o700 })
    const made = await withTemporaryFile(this.folder, [], async (data) => {
      const details = await convert(data.path, new AbortController().signal)
      const described = { size: (await stat(data.path)).size, details }
      await rename(data.path, path)
      return described
    })
    await withTemporaryFile(this.folder, [Buffer.from(JSON.stringify(made))], (json) =>
      rename(json.path, this.pathOf(name, 'json')),
    )
    const earlier = steps.map((_, index) => steps.slice(0, index + 1))
    await this.sweep(earlier.flatMap((some) => [this.nameOf(some), this.nameOf([...some, COPY])]))
    return { path, ...made }
  }

  private async files(): Promise<string[]> {
    return (await readdir(this.folder).catch(ifMissing)) ?? []
  }

  private async entries(): Promise<Entry[]> {
    const entries = new Map<string, Entry>()
    const files = await this.files()
    await Promise.all(
      files.map(async (file) => {
        const name = ENTRY_FILE.exec(file)?.[1]
        const stats = name && (await stat(join(this.folder, file)).catch(ifMissing))
        if (!stats) return
        const { size = 0, usedMs = 0 } = entries.get(name) ?? {}
        entries.set(name, { name, size: size + stats.size, usedMs: Math.max(usedMs, stats.mtimeMs) })
      }),
    )
    return [...entries.values()]
  }

  private async remove(name: string): Promise<void> {
    for (const kind of ['json', 'data'] as const) await rm(this.pathOf(name, kind), { force: true })
  }
}
