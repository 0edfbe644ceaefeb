import type { Readable } from 'node:stream'
import { XmsgError } from '../wire/errors.js'

/** The downloads under way, by the hash of their file, so that a revoke can cut them. */
export class RunningDownloads {
  readonly #bySha256 = new Map<string, Map<Readable, () => boolean>>()

  /** Keeps track of `stream` until it closes. `isAllowed` tells whether its reader may still have the file. */
  add(sha256: string, stream: Readable, isAllowed: () => boolean): void {
    const streams = this.#bySha256.get(sha256) ?? new Map<Readable, () => boolean>()
    this.#bySha256.set(sha256, streams.set(stream, isAllowed))
    // A cut may come before the host has begun to listen for the stream's errors.
    stream.on('error', () => {})
    stream.once('close', () => {
      streams.delete(stream)
      if (streams.size === 0) this.#bySha256.delete(sha256)
    })
  }

  /** Cuts every download that is no longer allowed. */
  cutForbidden(): void {
    for (const sha256 of this.#bySha256.keys()) this.cutRevoked(sha256)
  }

  /** Cuts those downloads of these bytes that are no longer allowed. */
  cutRevoked(sha256: string): void {
    for (const [stream, isAllowed] of this.#bySha256.get(sha256) ?? []) {
      if (!isAllowed()) stream.destroy(new XmsgError('gone', 'the file was withdrawn during its download'))
    }
  }
}
