import { Worker } from 'node:worker_threads'

/** From Node 24 on, a thread would otherwise map 512 MiB for its code, which counts against the helper's memory. */
const CODE_MIB = 32

/** The only way in which code in a helper process may start a thread. */
export function startThread(module: URL, workerData?: unknown): Worker {
  return new Worker(module, { workerData, resourceLimits: { codeRangeSizeMb: CODE_MIB } })
}
