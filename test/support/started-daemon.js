// The daemon that `mcp --start-daemon` starts is nobody's child, so a test finds it by its note beside the database.
import { readFileSync } from 'node:fs'
import { until } from './daemon.js'

export function startedDaemonPid(dbPath) {
  return JSON.parse(readFileSync(`${dbPath}.on-demand`, 'utf8')).pid
}

/** False too for a process that has ended but was not reaped, as happens in a container without an init. */
export function isOnDemandDaemon(pid) {
  try {
    return readFileSync(`/proc/${pid}/cmdline`, 'utf8').includes('serve\0--on-demand')
  } catch {
    return false
  }
}

export async function stopStartedDaemon(dbPath) {
  const pid = startedDaemonPid(dbPath)
  if (isOnDemandDaemon(pid)) process.kill(pid)
  await until('the daemon to end', () => !isOnDemandDaemon(pid))
}
