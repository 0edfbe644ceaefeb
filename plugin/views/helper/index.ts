// Parsers run in helper processes, where time and memory are bounded and a crash harms nothing else.
import pLimit from 'p-limit'
import { XmsgError } from '../../wire/errors.js'
import { Unreadable } from '../tree.js'
import { HelperProcess } from './helper-process.js'
import type { Job } from './protocol.js'

const MAX_SECONDS = 30
/** How long a process waits for another job, with its libraries loaded. */
const IDLE_MS = 10_000

type ArgumentsOf<F> = F extends (...args: infer Args) => unknown ? Args : never
type ResultOf<F> = F extends (...args: never[]) => infer Result ? Awaited<Result> : never

export type Caller<Module> = <Name extends keyof Module & string>(
  name: Name,
  ...args: ArgumentsOf<Module[Name]>
) => Promise<ResultOf<Module[Name]>>

/** Runs jobs one after another, in a process that it starts when there is need. */
export class Helper {
  #process?: HelperProcess
  #idleTimer?: NodeJS.Timeout
  readonly #inTurn = pLimit(1)

  constructor(private readonly seconds = MAX_SECONDS) {}

  /**
   * Gives a function that calls the exports of `module` there. Arguments and results are copied as `structuredClone`
   * does. An XmsgError or a system's error rejects with an XmsgError. Any other error, a crash or a passed bound
   * rejects with Unreadable. `signal` drops a job that is waiting, and kills one that is running.
   */
  callerOf<Module>(module: URL, signal?: AbortSignal): Caller<Module> {
    return (name, ...args) =>
      this.#inTurn(() => this.#run({ module: module.href, name, args }, signal)) as Promise<never>
  }

  async #run(job: Job, signal?: AbortSignal): Promise<unknown> {
    signal?.throwIfAborted()
    clearTimeout(this.#idleTimer)
    const child = this.#process?.alive ? this.#process : new HelperProcess()
    this.#process = undefined
    const { outcome, reusable } = await child.run(job, this.seconds, signal)
    if (reusable) {
      this.#process = child
      this.#idleTimer = setTimeout(() => child.close(), IDLE_MS).unref()
    } else {
      child.close()
    }
    if ('unreadable' in outcome) throw new Unreadable(outcome.unreadable)
    if ('refusal' in outcome) throw new XmsgError(outcome.refusal.error, outcome.refusal.detail)
    return outcome.value
  }
}

/** For the parsers of documents. Images have a helper of their own, so that neither waits for the other. */
export const documentHelper = new Helper()
