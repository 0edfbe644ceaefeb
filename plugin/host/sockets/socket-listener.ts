import { randomBytes } from 'node:crypto'
import { once } from 'node:events'
import { lstatSync, rmSync, type Stats } from 'node:fs'
import { chmod, lstat, rename } from 'node:fs/promises'
import type { Server } from 'node:net'
import { dirname, join } from 'node:path'
import { platform } from '../../platform/index.js'
import { messageOf } from '../../utilities/thrown.js'
import { XmsgError } from '../../wire/errors.js'
import { checkSocketPath } from './socket-files.js'

/** Connections that may wait to be accepted. Past that, the system fails a client's connect at once. */
export const BACKLOG = 4096

/** A name beside `path` that fits the system's limit, as `path` itself does. */
function temporaryPath(path: string): string {
  const name = `.${randomBytes(6).toString('base64url')}`
  const room = platform().maxSocketPathBytes - Buffer.byteLength(dirname(path)) - 1
  return join(dirname(path), name.slice(-room))
}

/** A server on a Unix socket, which can tell whether the file at its path is still its own. */
export class SocketListener {
  #file: Stats | undefined

  constructor(
    readonly path: string,
    private readonly server: Server,
  ) {}

  /** Listens, or listens again after the file was deleted. Connections that are open stay open. */
  async listen(): Promise<void> {
    await checkSocketPath(this.path)
    if (this.server.listening) this.server.close()
    // As a server closes, Node deletes the path that it was bound to, whoever's socket is there by then.
    // So it is bound to a name of its own, and then moved into place.
    const bound = temporaryPath(this.path)
    try {
      await once(this.server.listen({ path: bound, backlog: BACKLOG }), 'listening')
      await chmod(bound, 0o600)
      this.#file = await lstat(bound)
      await rename(bound, this.path)
    } catch (cause) {
      throw new XmsgError('unavailable', `cannot listen on ${this.path}: ${messageOf(cause)}`, { cause })
    }
  }

  isInPlace(): boolean {
    try {
      const { dev, ino } = lstatSync(this.path)
      return dev === this.#file?.dev && ino === this.#file.ino
    } catch {
      return false
    }
  }

  removeFile(): void {
    if (this.isInPlace()) rmSync(this.path, { force: true })
  }
}
