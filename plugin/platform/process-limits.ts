// Limits that a process sets on itself. The numbers are the same on Linux and macOS.
import { readFileSync } from 'node:fs'
import { systemCall } from './libc.js'

/** Unlike a limit on address space, this one lets WebAssembly start, which reserves far more than it uses. */
const RLIMIT_DATA = 2
const RLIMIT_CORE = 4

const setrlimit = systemCall<[resource: number, softAndHard: BigUint64Array]>(
  'int setrlimit(int resource, void *limits)',
)

/** What a Node 24 maps for compiled code as it starts, with room for a thread. */
const USUAL_UNUSED_BYTES = 640 * 1024 ** 2

/** Memory that is mapped but not in use. It counts against the limit, and differs by half a GiB between Nodes. */
export function unusedBytes(): number {
  try {
    const [, kibibytes] = /^VmData:\s*(\d+)/m.exec(readFileSync('/proc/self/status', 'latin1'))!
    return Math.max(0, Number(kibibytes) * 1024 - residentBytes())
  } catch {
    return USUAL_UNUSED_BYTES
  }
}

/**
 * Makes this process's allocations fail once it uses `bytes`, and keeps the crash that may follow from dumping its memory
 * to disk. A lower hard limit stays in force. macOS does not count mapped memory, so watch `residentBytes` as well.
 */
export function capOwnMemory(bytes: number): void {
  setrlimit(RLIMIT_CORE, BigUint64Array.of(0n, 0n))
  const limit = BigInt(bytes + unusedBytes())
  setrlimit(RLIMIT_DATA, BigUint64Array.of(limit, limit))
}

/** The memory that this process occupies, or 0 on a Linux without /proc. */
export function residentBytes(): number {
  try {
    return process.memoryUsage.rss()
  } catch {
    return 0
  }
}
