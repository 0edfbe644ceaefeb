// A helper process. It runs one job at a time for its parent, whose process id is its argument.
import { once } from 'node:events'
import { capOwnMemory, residentBytes, unusedBytes } from '../../platform/process-limits.js'
import { messageOf } from '../../utilities/thrown.js'
import { toXmsgError, XmsgError } from '../../wire/errors.js'
import { Unreadable } from '../tree.js'
import {
  type Answer,
  BEGUN,
  crashed,
  type Job,
  MAX_MEMORY_BYTES,
  OUT_OF_MEMORY,
  type Outcome,
} from './protocol.js'
import { startThread } from './thread.js'

/** WebAssembly and malloc do not give memory back, so a helper that has grown past this is replaced. */
const MAX_IDLE_BYTES = 256 * 1024 ** 2
/** DuckDB gives memory back but keeps it mapped, and that still counts against the cap. */
const MAX_UNUSED_GROWTH = MAX_MEMORY_BYTES / 2
const FAILED_ALLOCATION =
  /allocation failed|unable to grow|out of memory|insufficient memory|bad_alloc|invalid string length/i

/** Whether the fault lies with this machine, as a full disk or a missing package does, and not with the file. */
function isLocalFault(error: unknown): boolean {
  const { syscall, code } = Object(error) as NodeJS.ErrnoException
  return syscall !== undefined || ['ERR_MODULE_NOT_FOUND', 'ERR_WORKER_INIT_FAILED'].includes(code!)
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

const watchdog = startThread(new URL('./watchdog.js', import.meta.url), Number(process.argv[2]))
let unusedAtFirst = 0
const capped = once(watchdog, 'online').then(() => {
  unusedAtFirst = unusedBytes()
  capOwnMemory(MAX_MEMORY_BYTES)
})
const hasRoom = (): boolean =>
  residentBytes() < MAX_IDLE_BYTES && unusedBytes() - unusedAtFirst < MAX_UNUSED_GROWTH

async function answer({ module, name, args }: Job): Promise<Answer> {
  let jobs: Record<string, (...args: unknown[]) => unknown>
  try {
    await capped
    jobs = (await import(module)) as typeof jobs
  } catch (error) {
    return { outcome: { refusal: toXmsgError(error).toJSON() }, reusable: false }
  }
  await new Promise((sent) => process.send!(BEGUN, sent))
  let outcome: Outcome
  let sound = true
  try {
    outcome = { value: await jobs[name]!(...args) }
  } catch (error) {
    outcome = outcomeOf(error)
    sound = !isWasmTrap(error)
  }
  return { outcome, reusable: sound && hasRoom() }
}

process.on('message', (job: Job) => void answer(job).then((reply) => process.send!(reply)))
process.on('disconnect', () => void watchdog.terminate().then(() => process.exit()))
