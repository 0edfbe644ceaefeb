import { homedir, tmpdir, userInfo } from 'node:os'
import { join } from 'node:path'

export interface SocketPaths {
  agent: string
  register: string
  http: string
}

/** The folders under a state folder that hold reclaim secrets and session files. */
export const IDENTITIES_FOLDER = 'xmsg-identities'
export const SESSIONS_FOLDER = 'session-attachments'

/** Where `restore` unpacks. While it is there, no daemon starts. */
export const RESTORING_FOLDER = '.xmsg-restoring'
/** The start of the name of each folder into which `restore` has moved what it replaced. */
export const REPLACED_PREFIX = 'xmsg-replaced-'

const SOCKET_NAMES = ['agent', 'register', 'http'] as const

/** The state folder as HOME alone gives it: the one place on which all of a user's processes agree. */
function homeStateDir(): string {
  return join(homedir(), '.local', 'state', 'xmsg-attachments')
}

export function defaultStateDir(): string {
  const { XDG_STATE_HOME } = process.env
  return XDG_STATE_HOME ? join(XDG_STATE_HOME, 'xmsg-attachments') : homeStateDir()
}

/** Where a daemon on the default sockets says which those are. */
export function daemonRecordPath(): string {
  return join(homeStateDir(), 'daemon.json')
}

/** Held by whoever starts a daemon on demand, or takes over from one. */
export function startLockPath(): string {
  return join(homeStateDir(), 'start.lock')
}

export function defaultDbPath(): string {
  return join(defaultStateDir(), 'host.db')
}

/** The file whose secret proves that a caller is the daemon's owner. */
export function ownerSecretPath(stateDir = defaultStateDir()): string {
  return join(stateDir, 'owner.secret')
}

/** The folder beside a database in which pairing keeps the node's key, its peers and where it listens. */
export function nodeFolderOf(dbPath = defaultDbPath()): string {
  return `${dbPath}.node`
}

/** The log of a daemon that was started on demand. */
export function daemonLogPath(): string {
  return join(defaultStateDir(), 'daemon.log')
}

function defaultSocketDir(): string {
  const runtime = process.env.XDG_RUNTIME_DIR
  return runtime ? join(runtime, 'xmsg') : join(tmpdir(), `xmsg-${process.getuid?.() ?? userInfo().uid}`)
}

export function socketsIn(folder: string): SocketPaths {
  return {
    agent: join(folder, 'agent.sock'),
    register: join(folder, 'register.sock'),
    http: join(folder, 'http.sock'),
  }
}

function namedSocket(name: keyof SocketPaths, given: Partial<SocketPaths>): string | undefined {
  return given[name] || process.env[`XMSG_${name.toUpperCase()}_SOCK`] || undefined
}

/** True when any socket is given, or has its `XMSG_*_SOCK` variable. */
export function namesSockets(given: Partial<SocketPaths> = {}): boolean {
  return SOCKET_NAMES.some((name) => namedSocket(name, given) !== undefined)
}

/** Each socket as given, else from its `XMSG_*_SOCK` variable, else in the default folder. */
export function socketPaths(given: Partial<SocketPaths> = {}): SocketPaths {
  const sockets = socketsIn(defaultSocketDir())
  for (const name of SOCKET_NAMES) sockets[name] = namedSocket(name, given) ?? sockets[name]
  return sockets
}
