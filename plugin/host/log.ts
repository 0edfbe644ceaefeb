import pino from 'pino'
import type { Logger } from '../contract.js'

/** JSON lines on stderr. Ids grant access, so the host logs none above `debug`. */
export function createLog(level: string): Logger {
  // A log that can't be written, on a full disk say, must not end the daemon.
  const stderr = pino.destination({ fd: 2, sync: true, maxLength: 2 ** 20 }).on('error', () => undefined)
  return pino({ level, base: null }, stderr)
}
