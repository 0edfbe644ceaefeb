import { once } from 'node:events'
import {
  connect,
  createServer,
  type AddressInfo,
  type NetConnectOpts,
  type Server,
  type Socket,
} from 'node:net'

/** The daemon took too long. It is not used again. */
export class Hang extends Error {}

export async function within<T>(seconds: number, fault: string, work: Promise<T>): Promise<T> {
  let timer: NodeJS.Timeout | undefined
  const late = new Promise<never>((_, reject) => {
    timer = setTimeout(() => reject(new Hang(`${fault} within ${seconds} s`)), seconds * 1000)
  })
  return Promise.race([work, late]).finally(() => clearTimeout(timer))
}

export async function connected(to: NetConnectOpts): Promise<Socket> {
  const socket = connect(to)
  await once(socket, 'connect')
  return socket
}

export const LOOPBACK = '127.0.0.1'

export async function listenOnLoopback(server: Server): Promise<number> {
  await once(server.listen(0, LOOPBACK), 'listening')
  return (server.address() as AddressInfo).port
}

const handedOut = new Set<number>()

/** The daemon is told its ports, since the protocol has no way to ask for them. */
export async function freePort(): Promise<number> {
  const server = createServer()
  const port = await listenOnLoopback(server)
  await once(server.close(), 'close')
  if (handedOut.has(port)) return freePort()
  handedOut.add(port)
  return port
}
