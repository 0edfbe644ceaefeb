import pLimit from 'p-limit'
import type { Host } from '../../contract.js'
import { messageOf } from '../../utilities/thrown.js'
import type { Store } from '../store/index.js'

/** The work of one turn: 4 MiB of bytes, or so many expired records. */
const ROWS_A_TURN = 16
const RECORDS_A_TURN = 64
/** Overwriting goes through the WAL, for which a full disk has little room: 1 MiB. */
const OVERWRITTEN_ROWS_A_TURN = 4

/** Expires records and deletes the bytes that nothing needs, a little at a time. */
export class Collector {
  readonly #inTurn = pLimit(1)
  /** The collection that has not begun yet, which serves all who ask meanwhile. */
  #next: Promise<void> | undefined
  #closed = false

  constructor(
    private readonly host: Host,
    private readonly store: Store,
  ) {}

  async sweep(): Promise<void> {
    const { files, revoked, staging, uploads } = this.store
    for (const table of [files, revoked, staging, uploads]) {
      await this.#repeat(() => table.expire(this.host.now(), RECORDS_A_TURN) > 0)
    }
    await this.collect()
  }

  /** Deletes garbage ahead of the next sweep, so that its pages can be used again. Never rejects. */
  collect(): Promise<void> {
    return (this.#next ??= this.#inTurn(async () => {
      this.#next = undefined
      await this.#repeat(() => void this.store.blobs.abandonOrphans())
      await this.#repeat(() => this.store.blobs.collect(ROWS_A_TURN))
      await this.#repeat(() => this.store.blobs.overwrite(OVERWRITTEN_ROWS_A_TURN))
    }).catch((error: unknown) =>
      this.host.log.warn({ cause: messageOf(error) }, 'collection failed; the next sweep tries again'),
    ))
  }

  close(): Promise<void> {
    this.#closed = true
    return this.#inTurn(() => {})
  }

  /** Runs `step` once, and again for as long as it says that there is more. */
  async #repeat(step: () => boolean | undefined): Promise<void> {
    while (!this.#closed && (await this.host.writeBulk(step, { makesRoom: true })));
  }
}
