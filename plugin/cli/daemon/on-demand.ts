// A daemon that `mcp --start-daemon` started ends when it is idle, and gives way to a `serve` on its database.
// It takes that request on a socket of its own, which a note beside the database names.
import { once } from 'node:events'
import { existsSync } from 'node:fs'
import { readFile, realpath } from 'node:fs/promises'
import { connect, createServer, type Socket } from 'node:net'
import { setTimeout as sleep } from 'node:timers/promises'
import type { Logger } from '../../contract.js'
import type { RunningHost } from '../../host/index.js'
import { SocketListener } from '../../host/sockets/socket-listener.js'
import { writeWholeFile } from '../../platform/whole-file.js'
import { messageOf } from '../../utilities/thrown.js'
import { XmsgError } from '../../wire/errors.js'
import { withStartLock } from './start.js'

const GIVE_WAY_TIMEOUT_MS = 30_000
const SOCKET_CHECK_MS = 1000
/** A timer overflows past 24 days. */
const MAX_SLEEP_SECONDS = 86_400

function notePath(database: string): string {
  return `${database}.on-demand`
}

/** It names the database, since a stale note may lead to a socket that another daemon has taken since. */
function giveWayRequest(database: string): string {
  return `${JSON.stringify({ action: 'give_way', database })}\n`
}

/** Stops the host once it has had no connection, fetch or held mail for that long, unless peers may dial it. */
export async function stopWhenIdle(host: RunningHost, idleSeconds: number, log: Logger): Promise<void> {
  for (let left = idleSeconds; left > 0; left = idleSeconds - (host.peerListen ? 0 : host.idleSeconds()))
    await sleep(Math.min(left, MAX_SLEEP_SECONDS) * 1000, undefined, { ref: false })
  log.info({ idleSeconds }, 'stopping, since nobody uses this daemon')
  await host.stop()
}

/** Listens again when the socket's folder was deleted, as the host does, and removes the socket when that stops. */
async function keepInPlace(listener: SocketListener, host: RunningHost, log: Logger): Promise<void> {
  const stopping = new AbortController()
  const stop = (): void => stopping.abort()
  host.stopped.then(stop, stop)
  while (await sleep(SOCKET_CHECK_MS, true, { ref: false, signal: stopping.signal }).catch(() => false)) {
    // The host goes first: it decides whether the folder is to be made again.
    if (listener.isInPlace() || !existsSync(host.sockets.agent)) continue
    try {
      await listener.listen()
    } catch (error) {
      return log.warn({ cause: messageOf(error) }, 'this daemon can no longer give way to `serve`')
    }
  }
  listener.removeFile()
}

/** Listens for a `serve` that wants the database. */
export async function offerToGiveWay(host: RunningHost, dbPath: string, log: Logger): Promise<void> {
  const database = await realpath(dbPath)
  const socket = `${host.sockets.agent}.stop`

  async function answer(asker: Socket): Promise<void> {
    let request = ''
    asker.unref().setEncoding('utf8')
    asker.on('data', (part: string) => (request += part))
    await once(asker, 'end')
    if (request !== giveWayRequest(database)) return
    log.info({}, 'stopping, to give way to `serve`')
    await host.stop()
  }

  const server = createServer({ allowHalfOpen: true }, (asker) => {
    const hangUp = (): unknown => asker.destroy()
    answer(asker.on('error', hangUp)).then(hangUp, hangUp)
  })
  const listener = new SocketListener(socket, server.unref())
  await listener.listen()
  void keepInPlace(listener, host, log)
  const note = `${JSON.stringify({ socket, pid: process.pid })}\n`
  await writeWholeFile(notePath(database), note, { replace: true, mode: 0o600 })
}

/** The daemon hangs up once it has let go of the database. Without a note that leads to one, there is nobody to ask. */
async function askToGiveWay(dbPath: string): Promise<void> {
  const database = await realpath(dbPath)
  const { socket } = JSON.parse(await readFile(notePath(database), 'utf8')) as { socket: string }
  const signal = AbortSignal.timeout(GIVE_WAY_TIMEOUT_MS)
  await once(connect({ path: socket, signal }).end(giveWayRequest(database)).resume(), 'close')
}

/** Starts a host. If a daemon that was started on demand has its database, that one is asked to stop first. */
export async function takeOver(dbPath: string, start: () => Promise<RunningHost>): Promise<RunningHost> {
  try {
    return await start()
  } catch (error) {
    if (!(error instanceof XmsgError && error.code === 'conflict')) throw error
    // The lock keeps MCP servers from starting another daemon in the gap.
    let isLocked = false
    return withStartLock(async () => {
      isLocked = true
      // If nobody gave way, the second start names the conflict.
      await askToGiveWay(dbPath).catch(() => undefined)
      return start()
    }).catch((later: unknown) => {
      throw isLocked ? later : error
    })
  }
}
