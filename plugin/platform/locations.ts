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

export function defaultStateDir(): string {
  return join(process.env.XDG_STATE_HOME || join(homedir(), '.local', 'state'), 'xmsg-attachments')
}

export function defaultDbPath(): string {
  return join(defaultStateDir(), 'host.db')
}

export function defaultSocketDir(): string {
  const runtime = process.env.XDG_RUNTIME_DIR
  return runtime ? join(runtime, 'xmsg') : join(tmpdir(), `xmsg-${process.getuid?.() ?? userInfo().uid}`)
}

/** Each socket as given, else from its `XMSG_*_SOCK` variable, else in the default folder. */
export function socketPaths(given: Partial<SocketPaths> = {}): SocketPaths {
  const find = (name: keyof SocketPaths): string =>
    given[name] || process.env[`XMSG_${name.toUpperCase()}_SOCK`] || join(defaultSocketDir(), `${name}.sock`)
  return { agent: find('agent'), register: find('register'), http: find('http') }
}
