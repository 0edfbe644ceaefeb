import type { SingleBar } from 'cli-progress'
import type { Arrival } from '../client/types.js'
import { printable } from './terminal.js'
import { formatSize } from './values.js'

/** A transfer of less than this is over before a bar could be read. */
const MIN_BYTES = 4 * 1024 * 1024

const NOTICE_EVERY_MS = 5000

/** Tells, every few seconds, how far a file from another node is. */
export function arrivalNotices(tell: (text: string) => void): (arrival: Arrival) => void {
  let lastTold = -Infinity
  return ({ attachment: { name, size }, received }) => {
    if (performance.now() - lastTold < NOTICE_EVERY_MS) return
    lastTold = performance.now()
    tell(`waiting for ${name} from another node: ${formatSize(received)} of ${formatSize(size)}`)
  }
}

/** Runs a transfer, and shows a bar while it lasts if it is long and stderr is a terminal. */
export async function withProgress<T>(
  name: string,
  size: number | undefined,
  transfer: (onProgress: (bytes: number) => void) => Promise<T>,
): Promise<T> {
  if (!process.stderr.isTTY || (size ?? Infinity) < MIN_BYTES) return transfer(() => {})
  const { SingleBar: Bar, Format } = (await import('cli-progress')).default
  const bar: SingleBar = new Bar({
    clearOnComplete: true,
    // Otherwise line wrapping is turned off, and stays so if the command is killed.
    linewrap: true,
    barsize: 20,
    format: (options, { progress, value }) =>
      size === undefined
        ? `${formatSize(value)}  ${printable(name)}`
        : `[${Format.BarFormat(progress, options)}] ${formatSize(value)} of ${formatSize(size)}  ${printable(name)}`,
  })
  let started = false
  try {
    return await transfer((bytes) => {
      if (started) bar.update(bytes)
      else bar.start(size ?? Number.MAX_SAFE_INTEGER, bytes)
      started = true
    })
  } finally {
    bar.stop()
  }
}
