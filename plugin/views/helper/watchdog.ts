// A thread of the helper process. It ends the helper even while a parser keeps the main thread busy.
import { workerData } from 'node:worker_threads'
import { residentBytes } from '../../platform/process-limits.js'
import { MAX_MEMORY_BYTES } from './protocol.js'

const CHECK_MS = 100
const parent = workerData as number

let wasOrphan = false
setInterval(() => {
  // An orphan whose main thread is free uses the time until the next check to exit in good order.
  if (wasOrphan || residentBytes() > MAX_MEMORY_BYTES) process.kill(process.pid, 'SIGKILL')
  wasOrphan = process.ppid !== parent
}, CHECK_MS)
