import pLimit from 'p-limit'
import type { Registration } from '../contract.js'
import { messageOf } from '../utilities/thrown.js'
import type { HostParts } from './parts.js'

/** The purge timer: expires the host's rows, runs the plugins' sweeps, and shrinks the files. */
export class Sweeper {
  readonly #inTurn = pLimit(1)
  #timer: NodeJS.Timeout | undefined

  constructor(
    private readonly parts: HostParts,
    private readonly registrations: readonly Registration[],
  ) {}

  start(): void {
    const { settings, stopping } = this.parts.core
    if (stopping.aborted) return
    this.#timer = setTimeout(
      () => void this.sweep().then(() => this.start()),
      settings.gcIntervalSeconds * 1000,
    )
  }

  /** One whole sweep, after any that is under way. */
  sweep(): Promise<void> {
    return this.#inTurn(() => this.#run())
  }

  stop(): Promise<void> {
    clearTimeout(this.#timer)
    return this.#inTurn(() => {})
  }

  async #run(): Promise<void> {
    const { writer, stopping, log, now, activity } = this.parts.core
    // Only what had expired before the plugins swept is purged. Otherwise an item could be removed, and a peer
    // reuse its id, while a plugin still had rows for it. It also keeps a live session from expiring during the sweep.
    const time = now()
    const steps = [
      ...this.registrations.map((registration) => () => registration.sweep?.()),
      () => this.parts.network.sweep(time),
      () => this.#purge(time),
      () => writer.shrink(stopping),
    ]
    let failure: string | undefined
    // One step's failure, on a full disk say, must not keep the others from making room.
    for (const step of steps) {
      try {
        if (!stopping.aborted) await step()
      } catch (error) {
        failure = messageOf(error)
        log.warn({ cause: failure }, 'a sweep failed; the next one tries again')
      }
    }
    activity.noteSweep(failure)
  }

  async #purge(time: number): Promise<void> {
    const { writer, items, keys, sessions, tokens, invitations, settings, stopping } = this.parts.core
    await writer.writeBulk(() => this.parts.directory.touchLive(), { makesRoom: true })
    const expiry = { seenBy: time - settings.replyTtlSeconds - 1, now: time }
    const batch = (): number =>
      items.purge(time) +
      keys.purge(time) +
      tokens.purge(time) +
      invitations.purge(time) +
      sessions.purge(expiry)
    while (!stopping.aborted && (await writer.writeBulk(batch, { makesRoom: true })) > 0);
  }
}
