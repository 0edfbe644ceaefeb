// The daemon under test, confined to a folder of its own.
import { mkdirSync, statSync } from 'node:fs'
import { dirname, join } from 'node:path'
import { setTimeout as sleep } from 'node:timers/promises'
import { makeCredentials } from './certificate.js'
import { type PeerKind, PeerNode } from './peer.js'
import { Program } from './program.js'
import { fill, type Fields } from './values.js'
import { connected, freePort, Hang, LOOPBACK, within } from './waiting.js'

/** Variables that could lead a daemon to the user's own sockets, state or agent sessions. */
const NOT_INHERITED = /^(XMSG_|XDG_|CODEX_HOME$|CLAUDE_CONFIG_DIR$)/
const MAX_SOCKET_PATH = 107

type DaemonVariables = Record<string, string>

export interface DaemonPlan {
  command: string
  settings: DaemonVariables
  /** How many services will register. Each needs a name that the daemon knows from its start. */
  services: number
  /** The kind of peer that the runner plays, if any. */
  peer: PeerKind | undefined
  timeoutSeconds: number
}

function sizeOf(path: string): number {
  return statSync(path, { throwIfNoEntry: false })?.size ?? 0
}

export class DaemonUnderTest {
  /** What a case sees as `${daemon.…}`. */
  readonly paths
  readonly sockets
  port = 0
  peer: PeerNode | undefined
  readonly #programs: Program[] = []
  #current: Program | undefined
  #env: NodeJS.ProcessEnv = {}
  readonly #serviceNames: string[]

  constructor(
    readonly plan: DaemonPlan,
    home: string,
  ) {
    const [runtime, state] = [join(home, 'run'), join(home, 'state')]
    const socket = (name: string): string => join(runtime, 'xmsg', `${name}.sock`)
    this.sockets = { agent: socket('agent'), register: socket('register'), http: socket('http') }
    this.paths = {
      home,
      runtime,
      state,
      db: join(state, 'db', 'xmsg.db'),
      files: join(home, 'files'),
      key: join(home, 'node.key'),
    }
    this.#serviceNames = Array.from({ length: plan.services }, (_, index) => `service-${index}`)
  }

  get program(): Program {
    if (!this.#current) throw new Error('the daemon was not started')
    return this.#current
  }

  get output(): string | undefined {
    return this.#current?.output || undefined
  }

  takeServiceName(): string {
    return this.#serviceNames.pop()!
  }

  async start(): Promise<void> {
    const { home, runtime, state, db, files, key } = this.paths
    if (Buffer.byteLength(this.sockets.register) > MAX_SOCKET_PATH) {
      throw new Error(`${this.sockets.register} is too long for a socket; set TMPDIR to a shorter path`)
    }
    for (const folder of [runtime, state, files]) mkdirSync(folder, { recursive: true, mode: 0o700 })
    this.port = await freePort()
    this.peer = this.plan.peer && new PeerNode(this.plan.peer, await makeCredentials('far.invalid'))
    const services = this.#serviceNames.map((name) => `${name}=${process.execPath}`).join(',')
    this.#env = {
      ...Object.fromEntries(Object.entries(process.env).filter(([name]) => !NOT_INHERITED.test(name))),
      HOME: home,
      TMPDIR: home,
      XDG_RUNTIME_DIR: runtime,
      XDG_STATE_HOME: state,
      XDG_CONFIG_HOME: join(home, 'config'),
      XDG_DATA_HOME: join(home, 'data'),
      XDG_CACHE_HOME: join(home, 'cache'),
      XMSG_AGENT_SOCK: this.sockets.agent,
      XMSG_REGISTER_SOCK: this.sockets.register,
      XMSG_HTTP_SOCK: this.sockets.http,
      XMSG_DB_PATH: db,
      XMSG_LISTEN: `${LOOPBACK}:${this.port}`,
      // Where xmsg looks for Claude sessions; the user's own must not become callers.
      XMSG_SESSIONS_DIR: join(home, 'sessions'),
      ...(services && { XMSG_SVC_EXE: services }),
      ...(await this.peer?.listen(home, key)),
    }
    await this.#listening(this.#launch(this.plan.settings))
  }

  /** Answers the size of the write-ahead log while the daemon was down. */
  async restart(signal: NodeJS.Signals, settings: DaemonVariables = this.plan.settings): Promise<Fields> {
    await this.program.stop(signal)
    const wal_bytes = sizeOf(`${this.paths.db}-wal`)
    await this.#listening(this.#launch(settings))
    return { wal_bytes }
  }

  /** Freezes the daemon, starts another in its place, and tells how that one ended. */
  async startSecond(): Promise<Fields> {
    this.program.signal('SIGSTOP')
    // On a port of its own, so that only the sockets and the database are in its way.
    const second = this.#launch({ ...this.plan.settings, XMSG_LISTEN: `${LOOPBACK}:${await freePort()}` })
    const ended = await within(this.plan.timeoutSeconds, 'the second daemon did not give up', second.ended)
    this.program.signal('SIGCONT')
    return { ended, output: second.output }
  }

  /** The permissions and sizes of what the daemon keeps on disk. */
  inspect(): Fields {
    const { db } = this.paths
    const mode = (path: string): string => (statSync(path).mode & 0o777).toString(8)
    return {
      socket_modes: Object.values(this.sockets).map(mode),
      socket_folder_mode: mode(dirname(this.sockets.agent)),
      db_mode: mode(db),
      db_folder_mode: mode(dirname(db)),
      db_and_wal_bytes: sizeOf(db) + sizeOf(`${db}-wal`),
    }
  }

  async stop(signal: NodeJS.Signals): Promise<void> {
    await Promise.all(this.#programs.map((program) => program.stop(signal)))
    this.peer?.close()
  }

  #launch(settings: DaemonVariables): Program {
    const env = { ...this.#env, ...(fill(settings, { daemon: this.paths }) as DaemonVariables) }
    const program = new Program(this.plan.command, this.paths.home, env)
    this.#programs.push(program)
    return program
  }

  async #listening(program: Program): Promise<void> {
    this.#current = program
    const deadline = performance.now() + this.plan.timeoutSeconds * 1000
    const ports = [this.port, ...(this.peer ? [this.peer.daemonPort] : [])]
    const places = [
      ...Object.values(this.sockets).map((path) => ({ name: path, to: { path } })),
      ...ports.map((port) => ({ name: `${LOOPBACK}:${port}`, to: { host: LOOPBACK, port } })),
    ]
    for (const { name, to } of places) {
      while (
        !(await connected(to).then(
          (socket) => socket.destroy(),
          () => false,
        ))
      ) {
        if (!program.running)
          throw new Error(`the daemon ended (${await program.ended}) before it listened on ${name}`)
        if (performance.now() > deadline) {
          throw new Hang(`the daemon did not listen on ${name} within ${this.plan.timeoutSeconds} s`)
        }
        await sleep(20)
      }
    }
  }
}
