import { spawn } from 'node:child_process'

const OUTPUT_KEPT = 2000
/** The protocol gives a daemon five seconds to drain. */
const STOP_MS = 7000

/** A shell command in a process group of its own, so that whatever it starts can be ended with it. */
export class Program {
  /** Resolves, to a phrase such as `exit code 1`, once the command and all that share its output have ended. */
  readonly ended: Promise<string>
  running = true
  /** The end of what it has printed. */
  output = ''
  readonly #child

  constructor(command: string, cwd: string, env: NodeJS.ProcessEnv) {
    this.#child = spawn(command, { shell: true, cwd, env, detached: true, stdio: ['ignore', 'pipe', 'pipe'] })
    for (const stream of [this.#child.stdout, this.#child.stderr]) {
      stream.setEncoding('utf8').on('data', (text: string) => {
        this.output = (this.output + text).slice(-OUTPUT_KEPT)
      })
    }
    this.ended = new Promise<string>((resolve) => {
      this.#child.on('error', (error) => resolve(error.message))
      this.#child.on('close', (code, signal) => resolve(signal ?? `exit code ${code}`))
    }).finally(() => {
      this.signal('SIGKILL')
      this.running = false
    })
  }

  signal(signal: NodeJS.Signals): void {
    try {
      if (this.running && this.#child.pid) process.kill(-this.#child.pid, signal)
    } catch {
      // The group is empty already.
    }
  }

  async stop(signal: NodeJS.Signals): Promise<void> {
    this.signal(signal)
    const force = setTimeout(() => {
      this.signal('SIGKILL')
      // A process that left the group could hold these open for ever.
      this.#child.stdout.destroy()
      this.#child.stderr.destroy()
    }, STOP_MS)
    await this.ended
    clearTimeout(force)
  }
}
