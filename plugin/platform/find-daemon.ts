// Where the daemon is. Agent programs start their MCP servers with few variables, so there are several places to look.
import { execFile } from 'node:child_process'
import { once } from 'node:events'
import { mkdir, readFile } from 'node:fs/promises'
import { connect } from 'node:net'
import { dirname, isAbsolute } from 'node:path'
import { systemCode } from '../utilities/thrown.js'
import { daemonRecordPath, namesSockets, type SocketPaths, socketPaths, socketsIn } from './locations.js'
import { writeWholeFile } from './whole-file.js'

const XMSG_DOCTOR_TIMEOUT_MS = 5000
/** A client that waits for a daemon looks every second, which must not run `xmsg` as often. */
const XMSG_DOCTOR_KEPT_MS = 30_000

/** One place that was looked at. */
export interface Place {
  source: 'named' | 'default' | 'record' | 'xmsg'
  /** Absent when the source names none: there is no record, or no `xmsg` on PATH. */
  sockets?: SocketPaths
  answers: boolean
}

/** A failure such as a full backlog or a sandbox's refusal counts as a daemon: the client then reports that cause. */
export async function isListening(
  path: string,
  codesOfAbsence = ['ENOENT', 'ENOTDIR', 'ECONNREFUSED', 'EINVAL'],
): Promise<boolean> {
  const probe = connect(path)
  try {
    await once(probe, 'connect')
    return true
  } catch (error) {
    return !codesOfAbsence.includes(systemCode(error) ?? '')
  } finally {
    probe.destroy()
  }
}

/** The sockets beside the `http_socket` of a JSON object, which the record and `xmsg doctor --json` both have. */
function socketsNamedIn(json: string): SocketPaths | undefined {
  try {
    const { http_socket: http } = JSON.parse(json) as { http_socket: string }
    return isAbsolute(http) ? { ...socketsIn(dirname(http)), http } : undefined
  } catch {
    return undefined
  }
}

async function recordedSockets(): Promise<SocketPaths | undefined> {
  try {
    return socketsNamedIn(await readFile(daemonRecordPath(), 'utf8'))
  } catch {
    return undefined
  }
}

let xmsgAnswer: { sockets: Promise<SocketPaths | undefined>; askedAt: number } | undefined

function askXmsg(): Promise<SocketPaths | undefined> {
  if (xmsgAnswer && performance.now() - xmsgAnswer.askedAt < XMSG_DOCTOR_KEPT_MS) return xmsgAnswer.sockets
  const sockets = new Promise<string>((resolve) => {
    const options = { timeout: XMSG_DOCTOR_TIMEOUT_MS, killSignal: 'SIGKILL' } as const
    // Its exit code judges more than the sockets, so only what it prints counts.
    execFile('xmsg', ['doctor', '--json'], options, (_error, stdout) => resolve(stdout)).stdin?.end()
  }).then(socketsNamedIn, () => undefined)
  xmsgAnswer = { sockets, askedAt: performance.now() }
  return sockets
}

async function look(source: Place['source'], sockets: SocketPaths | undefined): Promise<Place> {
  return { source, sockets, answers: sockets !== undefined && (await isListening(sockets.agent)) }
}

/** Looks in each place in turn, up to the first that answers. Sockets that the user names are the only place. */
export async function lookForDaemon(given: Partial<SocketPaths> = {}): Promise<Place[]> {
  if (namesSockets(given)) return [await look('named', socketPaths(given))]
  const places: Place[] = []
  for (const [source, find] of [
    ['default', socketPaths],
    ['record', recordedSockets],
    ['xmsg', askXmsg],
  ] as const) {
    const place = await look(source, await find())
    places.push(place)
    if (place.answers) break
  }
  return places
}

/** The sockets to connect to: those that are named, else the first that answer, else the default ones. */
export async function findSockets(given: Partial<SocketPaths> = {}): Promise<SocketPaths> {
  if (namesSockets(given)) return socketPaths(given)
  return (await lookForDaemon()).find(({ answers }) => answers)?.sockets ?? socketPaths()
}

/** Notes under HOME where a daemon listens, unless the record leads to one that still answers. */
export async function recordSockets({ http }: SocketPaths): Promise<void> {
  if ((await look('record', await recordedSockets())).answers) return
  const path = daemonRecordPath()
  await mkdir(dirname(path), { recursive: true, mode: 0o700 })
  await writeWholeFile(path, `${JSON.stringify({ http_socket: http })}\n`, { replace: true, mode: 0o600 })
}
