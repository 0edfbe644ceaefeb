// Limits that a process sets on itself. The numbers are the same on Linux and macOS.
import { systemCall } from './libc.js'

/** Unlike a limit on address space, this one lets WebAssembly start, which reserves far more than it uses. */
const RLIMIT_DATA = 2
const RLIMIT_CORE = 4

const setrlimit = systemCall<[resource: number, softAndHard: BigUint64Array]>(
  'int setrlimit(int resource, void *limits)',
)

/**
 * Makes this process's allocations fail past `bytes`, and keeps the crash that may follow from dumping its memory
 * to disk. A lower hard limit stays in force. macOS does not count mapped memory, so watch `residentBytes` as well.
 */
export function capOwnMemory(bytes: number): void {
  setrlimit(RLIMIT_CORE, BigUint64Array.of(0n, 0n))
  setrlimit(RLIMIT_DATA, BigUint64Array.of(BigInt(bytes), BigInt(bytes)))
}

/** The memory that this process occupies, or 0 on a Linux without /proc. */
export function residentBytes(): number {
  try {
    return process.memoryUsage.rss()
  } catch {
    return 0
  }
}
