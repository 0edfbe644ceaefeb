import { writeFile } from 'node:fs/promises'
import { fileBytes } from './bytes.js'
import type { Lease, Steps } from './cache/conversions.js'
import { FORMATS } from './formats/index.js'
import {
  HEAD_BYTES,
  type Bytes,
  type Convert,
  type Expand,
  expandsTooFar,
  type Kept,
  MAX_EXPANDED_BYTES,
  type Node,
  Unreadable,
  type ViewedFile,
} from './tree.js'

/** What a file shares with all the files inside it. */
interface Call {
  lease: Lease
  expandedBytes: number
}

export class FileInView implements ViewedFile {
  readonly size: number
  readonly signal: AbortSignal

  /** `bytes.path` is where they lie on disk as a file of their own, if they do. */
  constructor(
    readonly name: string,
    private readonly bytes: Bytes & { path?: string },
    private readonly call: Call,
    private readonly steps: Steps = [],
    /** How far a file in this one may expand: what those around it have left of the bound. */
    private readonly room = MAX_EXPANDED_BYTES,
  ) {
    this.size = bytes.size
    this.signal = call.lease.signal
  }

  slice(offset: number, length: number): Promise<Buffer> {
    return this.bytes.slice(offset, length)
  }

  chunks(start?: number): AsyncIterable<Uint8Array> {
    return this.bytes.chunks(start)
  }

  async open(): Promise<Node> {
    const head = await this.slice(0, HEAD_BYTES)
    for (const format of FORMATS) {
      if (!(await format.recognises(head, this))) continue
      try {
        return await format.open(this)
      } catch (error) {
        if (error instanceof Unreadable) error.format = format.name
        throw error
      }
    }
    throw new Error('the last format must recognise every file')
  }

  async localPath(): Promise<string> {
    if (this.size > MAX_EXPANDED_BYTES)
      throw new Unreadable('It is larger than 1 GiB, the limit for its format.')
    return (
      this.bytes.path ??
      (await this.keep('copy', (path, signal) => writeFile(path, this.chunks(), { signal }))).path
    )
  }

  keep<Details>(step: string, convert: Convert<Details>): Promise<Kept<Details>> {
    return this.call.lease.once([...this.steps, step], convert)
  }

  recall<Value>(key: string): Value | undefined {
    return this.call.lease.recall([...this.steps, key])
  }

  remember(key: string, value: unknown): Promise<void> {
    return this.call.lease.remember([...this.steps, key], value)
  }

  inner(step: string, name: string, bytes: Bytes): ViewedFile {
    return new FileInView(name, bytes, this.call, [...this.steps, step], this.room)
  }

  async expand(step: string, name: string, expand: Expand, size?: number): ReturnType<ViewedFile['expand']> {
    const { call, room } = this
    this.countExpanded(size ?? 0)
    const { path, details, ...kept } = await this.keep(step, (path, signal) => expand(path, room, signal))
    if (size === undefined) {
      // It is on disk by now, so it counts even if it is refused.
      call.expandedBytes += kept.size
      this.countExpanded(0)
    }
    const bytes = { ...fileBytes(path, kept.size), path }
    return {
      file: new FileInView(name, bytes, call, [...this.steps, step], room - kept.size),
      notes: details ?? [],
    }
  }

  countExpanded(size: number): void {
    if (size > this.room) throw expandsTooFar()
    // The outermost file's own members have a bound of their own, and are read whatever was inside the others.
    if (this.steps.length > 0 && this.call.expandedBytes + size > MAX_EXPANDED_BYTES)
      throw new Unreadable(
        'With the files before it, it expands to more than 1 GiB, the limit for one call; name it with member.',
      )
    this.call.expandedBytes += size
  }
}
