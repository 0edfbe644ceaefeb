import type { IncomingMessage } from 'node:http'
import { isIP, type Socket } from 'node:net'
import { XmsgError } from '../../wire/errors.js'
import { type ProcessRegistry, type CallingProcess, callingProcess } from '../processes.js'
import type { Party } from '../parties.js'

/** On http.sock a caller is traced as on agent.sock, or else anonymous. */
export function socketCaller(processes: ProcessRegistry): (request: IncomingMessage) => Party | undefined {
  const known = new WeakMap<Socket, CallingProcess | XmsgError>()
  return ({ socket }) => {
    const process = known.get(socket) ?? callingProcess(socket)
    known.set(socket, process)
    if (process instanceof XmsgError) throw process
    return processes.trace(process)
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
