import type { IncomingMessage } from 'node:http'
import { isIP, type Socket } from 'node:net'
import { XmsgError } from '../../wire/errors.js'
import { type Callers, type CallingProcess, callingProcess } from '../callers.js'
import type { Party } from '../parties.js'

/** On http.sock a caller is traced as on agent.sock, or else anonymous. */
export function socketCaller(callers: Callers): (request: IncomingMessage) => Party | undefined {
  const processes = new WeakMap<Socket, CallingProcess | XmsgError>()
  return ({ socket }) => {
    const process = processes.get(socket) ?? callingProcess(socket)
    processes.set(socket, process)
    if (process instanceof XmsgError) throw process
    return callers.trace(process)
  }
}

/** On TCP every caller is anonymous. A web page gives itself away by `Origin`, or by its own name in `Host`. */
export function tcpCaller({ headers }: IncomingMessage): undefined {
  const name = (headers.host ?? '').replace(/:\d*$/, '').replace(/^\[(.*)\]$/, '$1')
  if (headers.origin !== undefined)
    throw new XmsgError('denied', 'requests with an Origin header are refused')
  if (isIP(name) === 0 && name.toLowerCase() !== 'localhost') {
    throw new XmsgError('denied', 'the Host header must be an IP address or localhost')
  }
  return undefined
}
