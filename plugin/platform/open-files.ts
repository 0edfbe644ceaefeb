import { systemCall } from './libc.js'

const RLIMIT_NOFILE = process.platform === 'linux' ? 7 : 8

const getrlimit = systemCall<[resource: number, limits: Uint32Array]>(
  'int getrlimit(int resource, void *limits)',
)

/** How many descriptors this process may have open: `ulimit -n`. Infinity if that is not known. */
export function openFilesLimit(): number {
  // The soft limit comes first. Its first four bytes hold it whole, except on a big-endian processor.
  const limits = new Uint32Array(4)
  return (getrlimit(RLIMIT_NOFILE, limits) === 0 && limits[0]) || Infinity
}
