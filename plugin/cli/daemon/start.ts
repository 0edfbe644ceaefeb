// `mcp --start-daemon`: starts `serve --on-demand` when no daemon answers.
import { spawn } from 'node:child_process'
import { once } from 'node:events'
import { mkdir, open, rename, stat } from 'node:fs/promises'
import { homedir } from 'node:os'
import { dirname, resolve } from 'node:path'
import { createInterface } from 'node:readline'
import { text } from 'node:stream/consumers'
import { fileURLToPath } from 'node:url'
import { lookForDaemon } from '../../platform/find-daemon.js'
import { daemonLogPath, startLockPath } from '../../platform/locations.js'
import { withLock } from '../../platform/lock.js'
import { readSettings } from '../../platform/settings-file.js'
import { ifMissing } from '../../utilities/thrown.js'
import { toXmsgError, XmsgError } from '../../wire/errors.js'

const MAIN = fileURLToPath(new URL('../main.js', import.meta.url))
const START_TIMEOUT_MS = 45_000
const MAX_LOG_BYTES = 4 * 2 ** 20
/** These say who a caller is, and the daemon serves every caller. */
const CALLER_VARIABLES = ['XMSG_AS', 'XMSG_SESSION', 'XMSG_TOKEN', 'XMSG_URL']

/** Runs `work` while no other process of this user starts a daemon on demand, or takes over from one. */
export async function withStartLock<T>(work: () => Promise<T>): Promise<T> {
  await mkdir(dirname(startLockPath()), { recursive: true, mode: 0o700 })
  return withLock(startLockPath(), work)
}

async function anyDaemonAnswers(): Promise<boolean> {
  return (await lookForDaemon()).some(({ answers }) => answers)
}

/** The daemon outlives the agent program, so it must not hold on to that program's keys. */
function daemonEnvironment(): NodeJS.ProcessEnv {
  const env: NodeJS.ProcessEnv = {}
  const settings = readSettings()
  for (const [name, value] of Object.entries(process.env)) {
    if (!value || !/^(HOME$|PATH$|XDG_|XMSG_)/.test(name) || CALLER_VARIABLES.includes(name)) continue
    // The daemon reads the settings file itself, and can then name it in an error.
    if (settings[name] === value) continue
    // It runs in another folder.
    env[name] = /^XMSG_\w+_SOCK$/.test(name) ? resolve(value) : value
  }
  return env
}

/** Resolves once the daemon listens, and rejects with its last words if it ends first. */
async function startDaemon(): Promise<void> {
  const logPath = daemonLogPath()
  await mkdir(dirname(logPath), { recursive: true, mode: 0o700 })
  const earlier = await stat(logPath).catch(ifMissing)
  if (earlier && earlier.size > MAX_LOG_BYTES) await rename(logPath, `${logPath}.1`)
  const log = await open(logPath, 'a+', 0o600)
  try {
    const { size: start } = await log.stat()
    // The shell ends at once and leaves the daemon to init: some programs kill all descendants of their MCP servers.
    const shell = spawn('/bin/sh', ['-c', '"$@" &', 'sh', process.execPath, MAIN, 'serve', '--on-demand'], {
      cwd: homedir(),
      env: daemonEnvironment(),
      detached: true,
      stdio: ['ignore', 'pipe', log.fd],
    })
    await once(shell, 'spawn')
    const printed = shell.stdout!
    const signal = AbortSignal.timeout(START_TIMEOUT_MS)
    try {
      for await (const line of createInterface({ input: printed, signal }))
        if (line.startsWith('XMSG_HTTP_SOCK=')) return
    } finally {
      printed.destroy()
    }
    const written = await text(log.createReadStream({ start, autoClose: false }))
    const cause = signal.aborted
      ? `it is not listening after ${START_TIMEOUT_MS / 1000} s`
      : written.split('\n').findLast((line) => /^(xmsg-attachments|error|\w*Error): /.test(line))
    throw new XmsgError('unavailable', `could not start a daemon (${cause ?? 'it ended'}); see ${logPath}`)
  } finally {
    await log.close()
  }
}

/** Starts a daemon unless one answers, or `XMSG_URL` names one elsewhere. Of many callers at once, one starts it. */
export async function ensureDaemon(): Promise<void> {
  if (process.env.XMSG_URL || (await anyDaemonAnswers())) return
  try {
    await withStartLock(async () => {
      if (!(await anyDaemonAnswers())) await startDaemon()
    })
  } catch (error) {
    // A `serve` that began at the same moment has the database.
    if (!(await anyDaemonAnswers())) throw toXmsgError(error)
  }
}
