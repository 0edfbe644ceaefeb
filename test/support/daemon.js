// Real daemon and command processes, confined to a temporary folder.
import { spawn } from 'node:child_process'
import { once } from 'node:events'
import { mkdirSync, mkdtempSync, realpathSync } from 'node:fs'
import { rm } from 'node:fs/promises'
import { tmpdir } from 'node:os'
import { join } from 'node:path'
import { setTimeout as sleep } from 'node:timers/promises'
import { fileURLToPath } from 'node:url'

export const CLI = fileURLToPath(new URL('../../dist/cli/main.js', import.meta.url))

/** Polls until `probe` gives something truthy, and returns that. */
export async function until(what, probe, timeoutMs = 30_000) {
  const deadline = Date.now() + timeoutMs
  for (;;) {
    const value = await probe()
    if (value) return value
    if (Date.now() > deadline) throw new Error(`timed out waiting for ${what}`)
    await sleep(10)
  }
}

/** prlimit's flag for a Node that may use so many MiB. From Node 24 on, each thread also maps 512 MiB for its code. */
export function memoryCap(mebibytes, threads = 1) {
  const unused = parseInt(process.versions.node) >= 24 ? 512 * threads : 0
  return `--data=${(mebibytes + unused) * 2 ** 20}:`
}

/** tap gives a file 30 s in all, which is too little for one that starts processes on a busy machine. */
function allowTime(t) {
  if (t.parent) allowTime(t.parent)
  else if (!process.env.TAP_TIMEOUT) t.setTimeout?.(600_000)
}

/** A folder with its own HOME and XDG folders. At teardown its processes are killed and it is removed. */
export function sandbox(t) {
  allowTime(t)
  const dir = realpathSync(mkdtempSync(join(tmpdir(), 'xa-')))
  mkdirSync(join(dir, 'run'), { mode: 0o700 })
  const env = {
    PATH: process.env.PATH,
    HOME: dir,
    XDG_RUNTIME_DIR: join(dir, 'run'),
    XDG_STATE_HOME: join(dir, 'state'),
    ...(process.env.NODE_V8_COVERAGE && { NODE_V8_COVERAGE: process.env.NODE_V8_COVERAGE }),
  }
  const sockets = Object.fromEntries(
    ['agent', 'register', 'http'].map((name) => [name, join(dir, 'run', 'xmsg', `${name}.sock`)]),
  )
  const started = []
  t.teardown(async () => {
    await Promise.all(started.reverse().map((running) => running.stop()))
    // A child of those processes may write for a moment longer.
    await rm(dir, { recursive: true, force: true, maxRetries: 10 })
  })

  /** Starts a program. `stdout` and `stderr` grow as it runs; `exited` gives `{code, signal, stdout, bytes, stderr}`. */
  function launch(program, args, options = {}) {
    const child = spawn(program, args, { cwd: options.cwd ?? dir, env: { ...env, ...options.env } })
    const chunks = []
    const running = {
      child,
      stderr: '',
      get stdout() {
        return Buffer.concat(chunks).toString()
      },
      async stop(signal = 'SIGTERM') {
        child.kill(signal)
        const force = setTimeout(() => child.kill('SIGKILL'), 10_000)
        return running.exited.finally(() => clearTimeout(force))
      },
    }
    running.exited = once(child, 'close').then(([code, signal]) => {
      return { code, signal, stdout: running.stdout, bytes: Buffer.concat(chunks), stderr: running.stderr }
    })
    child.stdout.on('data', (chunk) => chunks.push(chunk))
    child.stderr.setEncoding('utf8').on('data', (text) => (running.stderr += text))
    child.stdin.on('error', () => {})
    if (!options.keepStdin) child.stdin.end(options.input)
    started.push(running)
    return running
  }

  /** Starts the command line; `options.under` is a program to run it under, with its arguments. */
  function start(args, options = {}) {
    const [program, ...rest] = [...(options.under ?? []), process.execPath, CLI, ...args]
    return launch(program, rest, options)
  }

  return {
    dir,
    env,
    sockets,
    stateDir: join(dir, 'state', 'xmsg-attachments'),
    dbPath: join(dir, 'state', 'xmsg-attachments', 'host.db'),
    launch,
    start,
    /** Runs the command line to its end. */
    run: (args, options) => start(args, options).exited,
    /** Starts `serve` and waits until it listens. `printed` holds its `XMSG_…=` lines. */
    async serve(args = [], options = {}) {
      const daemon = start(['serve', ...args], options)
      await until('the daemon to listen', () => {
        if (daemon.child.exitCode !== null) throw new Error(`serve ended: ${daemon.stderr}`)
        return /^XMSG_HTTP_SOCK=.*\n/m.test(daemon.stdout)
      })
      const lines = daemon.stdout.trim().split('\n')
      return Object.assign(daemon, {
        printed: Object.fromEntries(lines.map((line) => line.split(/=(.*)/s, 2))),
      })
    },
  }
}
