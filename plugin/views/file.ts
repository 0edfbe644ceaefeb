import { writeFile } from 'node:fs/promises'
import { fileBytes } from './bytes.js'
import { type Conversion, type Conversions, COPY, type Steps } from './conversions.js'
import { type Bytes, MAX_EXPANDED_BYTES, type Outline, Unreadable, type ViewedFile } from './format.js'

/** A file that is being looked at: one that a caller named, or one inside it. */
export class FileInView implements ViewedFile {
  readonly size: number

  /** `path` is where the bytes lie on disk as a file of their own, if they do. */
  constructor(
    private readonly bytes: Bytes,
    private readonly conversions: Conversions,
    private readonly steps: Steps,
    private readonly path?: string,
  ) {
    this.size = bytes.size
  }

  slice(offset: number, length: number): Promise<Buffer> {
    return this.bytes.slice(offset, length)
  }

  chunks(start?: number): AsyncIterable<Uint8Array> {
    return this.bytes.chunks(start)
  }

  async onDisk<T>(use: (path: string) => Promise<T>): Promise<T> {
    return use(await this.localPath())
  }

  async localPath(): Promise<string> {
    if (this.size > MAX_EXPANDED_BYTES)
      throw new Unreadable('It is larger than 1 GiB, the limit for its format.')
    return (
      this.path ??
      (await this.convertOnce(COPY, (path) => writeFile(path, this.chunks()).then(() => ({})))).path
    )
  }

  convertOnce(step: string, convert: (path: string) => Promise<Outline>): Promise<Conversion> {
    return this.conversions.once([...this.steps, step], convert)
  }

  /** The file that `step` finds inside this one. */
  inner(step: string, found: Bytes | Conversion): FileInView {
    const steps: Steps = [...this.steps, step]
    if (!('path' in found)) return new FileInView(found, this.conversions, steps)
    return new FileInView(fileBytes(found.path, found.size), this.conversions, steps, found.path)
  }
}
