// A helper process. It runs one job at a time for its parent, whose process id is its argument.
import { Worker } from 'node:worker_threads'
import { capOwnMemory, residentBytes } from '../../platform/process-limits.js'
import { messageOf, toXmsgError, XmsgError } from '../../wire/errors.js'
import { Unreadable } from '../format.js'
import { type Answer, crashed, type Job, MAX_MEMORY_BYTES, OUT_OF_MEMORY, type Outcome } from './protocol.js'

/** WebAssembly and malloc do not give memory back, so a helper that has grown past this is replaced. */
const MAX_IDLE_BYTES = 256 * 1024 ** 2
const FAILED_ALLOCATION =
  /allocation failed|unable to grow|out of memory|insufficient memory|bad_alloc|invalid string length/i

/** Whether the fault lies with this machine, as a full disk or a missing package does, and not with the file. */
function isLocalFault(error: unknown): boolean {
  const { syscall, code } = Object(error) as NodeJS.ErrnoException
  return syscall !== undefined || code === 'ERR_MODULE_NOT_FOUND'
}

/** After a trap, a WebAssembly module's memory may be in any state. */
const isWasmTrap = (error: unknown): boolean => error instanceof Error && error.name === 'RuntimeError'

function outcomeOf(error: unknown): Outcome {
  if (error instanceof Unreadable) return { unreadable: error.message }
  if (error instanceof XmsgError || isLocalFault(error)) return { refusal: toXmsgError(error).toJSON() }
  if (FAILED_ALLOCATION.test(messageOf(error))) return { unreadable: OUT_OF_MEMORY }
  if (isWasmTrap(error)) return { unreadable: crashed('a WebAssembly trap') }
  const [cause = ''] = messageOf(error).split('\n', 1)
  return { unreadable: `It is damaged, or of a kind that can't be decoded (${cause.trim().slice(0, 200)}).` }
}

async function answer({ module, name, args }: Job): Promise<Answer> {
  let outcome: Outcome
  let sound = true
  try {
    const jobs = (await import(module)) as Record<string, (...args: unknown[]) => unknown>
    outcome = { value: await jobs[name]!(...args) }
  } catch (error) {
    outcome = outcomeOf(error)
    sound = !isWasmTrap(error)
  }
  return { outcome, reusable: sound && residentBytes() < MAX_IDLE_BYTES }
}

capOwnMemory(MAX_MEMORY_BYTES)
const watchdog = new Worker(new URL('./watchdog.js', import.meta.url), {
  workerData: Number(process.argv[2]),
})

process.on('message', (job: Job) => void answer(job).then((reply) => process.send!(reply)))
process.on('disconnect', () => void watchdog.terminate().then(() => process.exit()))
