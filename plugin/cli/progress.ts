import type { SingleBar } from 'cli-progress'
import { printable } from './terminal.js'
import { formatSize } from './values.js'

/** A transfer of less than this is over before a bar could be read. */
const MIN_BYTES = 4 * 1024 * 1024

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
