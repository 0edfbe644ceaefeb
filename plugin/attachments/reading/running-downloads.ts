import type { Readable } from 'node:stream'
import { XmsgError } from '../../wire/errors.js'

/** The downloads under way, so that a revoke can cut them. */
export class RunningDownloads {
  /** There are few. Not a Map: one that changes with every download delays V8's collection of the finished ones. */
  #running: { stream: Readable; isAllowed: () => boolean }[] = []

  /** Keeps track of `stream` until it closes. `isAllowed` tells whether its reader may still have the file. */
  add(stream: Readable, isAllowed: () => boolean): void {
    this.#running.push({ stream, isAllowed })
    // A cut may come before the host has begun to listen for the stream's errors.
    stream.on('error', () => {})
    stream.on('close', () => (this.#running = this.#running.filter((other) => other.stream !== stream)))
  }

  /** Cuts every download that is no longer allowed. */
  cutForbidden(): void {
    for (const { stream, isAllowed } of this.#running) {
      if (!isAllowed()) stream.destroy(new XmsgError('gone', 'the file was withdrawn during its download'))
    }
  }
}
