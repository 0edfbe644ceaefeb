import { isDiskFull } from '../utilities/thrown.js'
import { type XmsgError } from '../wire/errors.js'
import type { ErrorCode } from '../wire/types.js'

/** What the daemon has done since it started, for `health` and the metrics. Times are epoch seconds. */
export class Activity {
  readonly startedAt: number
  /** Messages and replies stored. */
  items = 0
  readonly refusals: Partial<Record<ErrorCode, number>> = {}
  /** The last request that was refused for lack of room on the disk. */
  diskRefusal: { at: number; freeBytes: number } | undefined
  readonly sweeps: { done: number; failed: number; last_at?: number; last_failure?: string } = {
    done: 0,
    failed: 0,
  }

  constructor(
    private readonly now: () => number,
    private readonly freeBytes: () => number,
  ) {
    this.startedAt = now()
  }

  noteRefusal({ code, cause }: XmsgError): void {
    this.refusals[code] = (this.refusals[code] ?? 0) + 1
    if (isDiskFull(cause)) this.diskRefusal = { at: this.now(), freeBytes: this.freeBytes() }
  }

  noteSweep(failure: string | undefined): void {
    this.sweeps[failure === undefined ? 'done' : 'failed']++
    Object.assign(this.sweeps, { last_at: this.now(), last_failure: failure })
  }
}
