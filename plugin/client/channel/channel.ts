import { toXmsgError, XmsgError } from '../../wire/errors.js'
import { Capabilities } from './capabilities.js'
import { clientClosed, DaemonDown } from '../transports/errors.js'
import { Slots } from './slots.js'
import type { ActionFrame, Transport } from '../transports/transport.js'
import type { Identity } from '../types.js'
import { countdown, pause, RESTART_SECONDS, RETRY_SECONDS, wholeSeconds } from '../transports/waiting.js'

/**
 * The daemon did not come back in time. Retries are nested: an upload is repeated as a whole, and so is each call
 * within it. This error ends the outer retries too, which would otherwise begin the wait again.
 */
class StayedAway extends DaemonDown {}

/** Runs `attempt` again while the daemon is down, for as long as a restart may take. */
async function ridingOut<T>(attempt: () => Promise<T>, signal?: AbortSignal): Promise<T> {
  for (let downSeconds = 0; ; await pause(signal)) {
    try {
      return await attempt()
    } catch (error) {
      if (!(error instanceof DaemonDown) || error instanceof StayedAway) throw error
      downSeconds += RETRY_SECONDS + error.silentSeconds
      if (downSeconds > RESTART_SECONDS) {
        throw new StayedAway(`gave up after ${RESTART_SECONDS} s: ${error.detail}`, { cause: error })
      }
    }
  }
}

/**
 * What the parts of a client use to reach the daemon. It bounds the connections in use and, given `reopen`,
 * replaces a transport that was lost and repeats the calls that failed with it.
 */
export class Channel {
  readonly identity: Identity
  readonly capabilities = new Capabilities(this)
  /** Resolves when the channel is closed, or the daemon has gone and is not waited for. */
  readonly closed: Promise<void>
  /** Each kind has slots of its own, so that long work can't starve short work, or wait for itself. */
  readonly slots = {
    calls: new Slots(32),
    waits: new Slots(64),
    uploads: new Slots(16),
    downloads: new Slots(64),
  }
  /** Why the channel no longer reconnects. */
  private ended: XmsgError | undefined

  constructor(
    private transport: Transport,
    private readonly reopen?: () => Promise<Transport>,
  ) {
    this.identity = transport.identity
    this.closed = reopen ? this.keepOpen(reopen) : transport.closed
  }

  get location(): string {
    return this.transport.location
  }

  get reconnects(): boolean {
    return this.reopen !== undefined
  }

  /** For work that must not be repeated. */
  async once<T>(work: (transport: Transport) => Promise<T>): Promise<T> {
    if (this.ended) throw this.ended
    return work(this.transport)
  }

  /** For work that is safe to repeat after a restart. */
  repeatable<T>(work: (transport: Transport) => Promise<T>, signal?: AbortSignal): Promise<T> {
    return this.reconnects ? ridingOut(() => this.once(work), signal) : this.once(work)
  }

  /** Runs an action that is safe to repeat. */
  call<Answer>(frame: ActionFrame, signal?: AbortSignal): Promise<Answer> {
    return this.repeatable(
      (transport) => this.slots.calls.run(() => transport.call<Answer>(frame, signal), signal),
      signal,
    )
  }

  async protectedPaths(): Promise<string[]> {
    const told = (await this.capabilities.info())?.protected_paths
    return [...(told ?? (await this.transport.localProtectedPaths?.()) ?? [])]
  }

  /** Asks until the daemon has something, or `wait` seconds are over. `seconds` gives the wait for one request. */
  async waitFor<T>(
    wait: number,
    signal: AbortSignal | undefined,
    ask: (transport: Transport, seconds: () => number) => Promise<T | undefined>,
  ): Promise<T | undefined> {
    const secondsLeft = countdown(wholeSeconds(wait))
    for (;;) {
      const tooSoon = countdown(RETRY_SECONDS)
      const found = await this.repeatable(
        (transport) => ask(transport, () => Math.min(Math.round(secondsLeft()), transport.maxWaitSeconds)),
        signal,
      )
      if (found !== undefined || Math.round(secondsLeft()) === 0) return found
      // A daemon that is stopping ends every wait at once.
      if (tooSoon() > 0) await pause(signal)
    }
  }

  async close(): Promise<void> {
    // Without reconnecting, the transport refuses later calls itself, and its error tells if the daemon had gone first.
    if (this.reconnects) this.ended = clientClosed()
    await this.transport.close()
    await this.closed
  }

  private async keepOpen(reopen: () => Promise<Transport>): Promise<void> {
    for (;;) {
      await this.transport.closed
      await this.transport.close()
      try {
        this.transport = await ridingOut(() => this.once(reopen))
      } catch (error) {
        // No longer a DaemonDown, so that calls fail at once.
        const { code, detail } = toXmsgError(error)
        this.ended ??= new XmsgError(code, detail, { cause: error })
      }
      if (this.ended) return this.transport.close()
    }
  }
}
