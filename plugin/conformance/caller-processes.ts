// A daemon knows a caller by the process that connected. So each identified actor has a small process that
// does nothing but connect, and hands the socket over to the runner.
import { spawn, type ChildProcess } from 'node:child_process'
import type { Socket } from 'node:net'
import pLimit from 'p-limit'

const PROGRAM = `process.on('message', (path) => {
  const socket = require('node:net').connect(path, () => process.send('', socket))
  socket.on('error', (error) => process.send(error.message))
})`

/** It ends by itself when the runner does, however that happens. */
export class CallerProcess {
  readonly #child: ChildProcess = spawn(process.execPath, ['-e', PROGRAM], {
    env: {},
    stdio: ['ignore', 'ignore', 'ignore', 'ipc'],
  })

  readonly #inTurn = pLimit(1)

  /** Calls take turns, since the process's answers do not say which call they are for. */
  connect(path: string): Promise<Socket> {
    return this.#inTurn(() => this.#connect(path))
  }

  end(): void {
    this.#child.kill('SIGKILL')
  }

  #connect(path: string): Promise<Socket> {
    return new Promise((resolve, reject) => {
      this.#child.removeAllListeners('error').on('error', reject)
      this.#child.once('message', (fault: string, socket?: Socket) => {
        if (socket) resolve(socket)
        else reject(new Error(fault))
      })
      this.#child.send(path)
    })
  }
}

/** Starting a process costs more than most cases do, so one whose session was released serves the next. */
export class CallerProcesses {
  readonly #all: CallerProcess[] = []
  readonly #idle = new Map<string, CallerProcess[]>()
  #shared: CallerProcess | undefined

  /** The one process of all the actors that carry a credential, which shows that they can share one. */
  shared(): CallerProcess {
    return (this.#shared ??= this.take('credential'))
  }

  /** A process stays with one registration protocol, since a daemon may remember what it was. */
  take(protocol: string): CallerProcess {
    const idle = this.#idle.get(protocol)?.pop()
    if (idle) return idle
    const caller = new CallerProcess()
    this.#all.push(caller)
    return caller
  }

  giveBack(protocol: string, caller: CallerProcess): void {
    this.#idle.set(protocol, [...(this.#idle.get(protocol) ?? []), caller])
  }

  endAll(): void {
    for (const caller of this.#all) caller.end()
  }
}
