import pino from 'pino'
import type { Logger } from '../contract.js'

/** JSON lines on stderr. Ids grant access, so the host logs none above `debug`. */
export function createLog(level: string): Logger {
  // A log that can't be written, on a full disk say, must not end the daemon.
  const stderr = pino.destination({ fd: 2, sync: true, maxLength: 2 ** 20 }).on('error', () => undefined)
  // Sends that share a transaction are logged together. One write for them all costs far less than one for each.
  let lines = ''
  const flush = (): void => {
    stderr.write(lines)
    lines = ''
  }
  const write = (line: string): void => {
    if (lines === '') process.nextTick(flush)
    lines += line
  }
  return pino({ level, base: null }, { write })
}
