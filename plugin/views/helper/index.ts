// Parsers run in helper processes, where time and memory are bounded and a crash harms nothing else.
import { XmsgError } from '../../wire/errors.js'
import { Unreadable } from '../format.js'
import { HelperProcess } from './helper-process.js'
import { type Job, MAX_SECONDS } from './protocol.js'
import { takingTurns } from './turns.js'

const MAX_HELPERS = 2
/** How long a helper waits for another job, with its libraries loaded. */
const IDLE_MS = 10_000

const inTurn = takingTurns(MAX_HELPERS)
const idle = new Map<HelperProcess, NodeJS.Timeout>()

/** Documents and images take turns, which bounds their memory and leaves a helper free for other jobs. */
export const inDecodingTurn = takingTurns(1)

function takeHelper(): HelperProcess {
  for (const [helper, timer] of [...idle].reverse()) {
    clearTimeout(timer)
    idle.delete(helper)
    if (helper.alive) return helper
  }
  return new HelperProcess()
}

function keepForAWhile(helper: HelperProcess): void {
  const timer = setTimeout(() => {
    idle.delete(helper)
    helper.close()
  }, IDLE_MS)
  idle.set(helper, timer.unref())
}

async function run(job: Job, seconds: number): Promise<unknown> {
  const helper = takeHelper()
  const { outcome, reusable } = await helper.run(job, seconds)
  if (reusable) keepForAWhile(helper)
  else helper.close()
  if ('unreadable' in outcome) throw new Unreadable(outcome.unreadable)
  if ('refusal' in outcome) throw new XmsgError(outcome.refusal.error, outcome.refusal.detail)
  return outcome.value
}

type ArgumentsOf<F> = F extends (...args: infer Args) => unknown ? Args : never
type ResultOf<F> = F extends (...args: never[]) => infer Result ? Awaited<Result> : never

export type Caller<Module> = <Name extends keyof Module & string>(
  name: Name,
  ...args: ArgumentsOf<Module[Name]>
) => Promise<ResultOf<Module[Name]>>

/**
 * Gives a function that calls the exports of `module` in a helper process. Arguments and results are copied as
 * `structuredClone` does. An XmsgError or a system's error rejects with an XmsgError. Any other error, a crash or
 * a passed bound rejects with Unreadable.
 */
export function inHelper<Module>(module: URL, { seconds = MAX_SECONDS } = {}): Caller<Module> {
  return (name, ...args) => inTurn(() => run({ module: module.href, name, args }, seconds)) as Promise<never>
}
