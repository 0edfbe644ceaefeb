import { type ChildProcess, fork } from 'node:child_process'
import { XmsgError } from '../../wire/errors.js'
import { Unreadable } from '../tree.js'
import { type Answer, BEGUN, crashed, type Job } from './protocol.js'

/** Below the cap on memory, so that garbage is collected before an allocation fails. */
const MAX_HEAP_MIB = 768

/** The parent's side of one helper process. It keeps the parent alive only while a job runs. */
export class HelperProcess {
  readonly #child: ChildProcess

  constructor() {
    // A parser has no use for the parent's tokens, and stdout may be an MCP connection.
    const { PATH, LD_LIBRARY_PATH, TMPDIR, ELECTRON_RUN_AS_NODE } = process.env
    this.#child = fork(new URL('./main.js', import.meta.url), [String(process.pid)], {
      env: { PATH, LD_LIBRARY_PATH, TMPDIR, ELECTRON_RUN_AS_NODE },
      execArgv: [`--max-old-space-size=${MAX_HEAP_MIB}`],
      stdio: ['ignore', 'ignore', 'ignore', 'ipc'],
      serialization: 'advanced',
    })
    // `run` reports a failure during a job. One between jobs only ends the helper.
    this.#child.on('error', () => this.#child.kill('SIGKILL'))
    this.#child.unref()
    this.#child.channel?.unref()
  }

  get alive(): boolean {
    return this.#child.connected
  }

  /** Rejects only once the helper is gone, so that it can no longer write to the job's files. */
  run(job: Job, seconds: number, signal?: AbortSignal): Promise<Answer> {
    const child = this.#child
    let timer: NodeJS.Timeout
    let failure: Error | undefined
    let hasBegun = false
    const stop = (cause: Error): void => {
      failure = cause
      child.kill('SIGKILL')
    }
    const cancel = (): void => stop(signal!.reason as Error)
    signal?.addEventListener('abort', cancel)
    return new Promise<Answer>((resolve, reject) => {
      timer = setTimeout(
        () => stop(new Unreadable(`Reading it takes more than ${seconds} s, the limit.`)),
        seconds * 1000,
      )
      child.ref()
      child.on('message', (answer: Answer | typeof BEGUN) => {
        if (answer === BEGUN) hasBegun = true
        else if (!failure) resolve(answer)
      })
      child.on('exit', (code, endedBy) => reject(failure ?? whyItEnded(code, endedBy, hasBegun)))
      if (child.pid !== undefined) child.send(job)
      else child.on('error', ({ message }) => reject(cannotRun(message)))
    }).finally(() => {
      clearTimeout(timer)
      signal?.removeEventListener('abort', cancel)
      child.removeAllListeners('message').removeAllListeners('exit').unref()
    })
  }

  /** Ends a helper that has no job. */
  close(): void {
    if (this.alive) this.#child.disconnect()
  }
}

function cannotRun(cause: string): XmsgError {
  return new XmsgError('unavailable', `the process that reads files failed (${cause}); try again`)
}

function whyItEnded(code: number | null, signal: NodeJS.Signals | null, hasBegun: boolean): Error {
  if (signal === null) return cannotRun(`exit status ${code}`)
  if (!hasBegun) return cannotRun(`${signal} as it started, on Node ${process.version}`)
  if (['SIGINT', 'SIGTERM', 'SIGHUP'].includes(signal)) return cannotRun(signal)
  return new Unreadable(crashed(signal))
}
