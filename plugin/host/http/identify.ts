// Who is calling on http.sock, and on --listen.
import type { IncomingMessage, ServerResponse } from 'node:http'
import { isIP, type Socket } from 'node:net'
import { XmsgError } from '../../wire/errors.js'
import { type CallingProcess, callingProcess } from '../identity/processes.js'
import { SECRET_PREFIX, Unauthenticated } from '../identity/secrets.js'
import type { TokenRequest } from '../identity/tokens.js'
import type { Party } from '../parties.js'
import type { HostParts } from '../parts.js'

export interface HttpCaller {
  /** Absent for an anonymous caller. */
  party?: Party
  token?: TokenRequest
  /** On http.sock, and without a token. */
  isLocal: boolean
}

type Identify = (request: IncomingMessage, response: ServerResponse) => HttpCaller

/** A web page gives itself away by this header. */
function refuseOrigin({ headers }: IncomingMessage): void {
  if (headers.origin !== undefined)
    throw new XmsgError('denied', 'requests with an Origin header are refused')
}

/** The caller that an `Authorization` header of ours names. Any other such header is ignored. */
function bearerOf(
  { credentials, tokens }: HostParts,
  request: IncomingMessage,
  response: ServerResponse,
): Omit<HttpCaller, 'isLocal'> | undefined {
  const secret = /^Bearer +(.*)$/i.exec(request.headers.authorization ?? '')?.[1]
  if (!secret?.startsWith(SECRET_PREFIX)) return undefined
  refuseOrigin(request)
  const party = credentials.partyOf(secret)
  if (party) return { party }
  const token = tokens.beginRequest(secret)
  if (!token)
    throw new Unauthenticated('the token or credential is wrong, or has expired, been revoked or ended')
  response.once('close', token.done)
  return { party: token.party, token }
}

/** On http.sock a caller without a bearer is traced as on agent.sock, or else anonymous. */
export function identifyOnSocket(parts: HostParts): Identify {
  const known = new WeakMap<Socket, CallingProcess | XmsgError>()
  return (request, response) => {
    const bearer = bearerOf(parts, request, response)
    if (bearer) return { ...bearer, isLocal: !bearer.token }
    const process = known.get(request.socket) ?? callingProcess(request.socket)
    if (process instanceof XmsgError) throw process
    known.set(request.socket, process)
    return { party: parts.processes.trace(process), isLocal: true }
  }
}

/** On TCP a caller without a bearer is anonymous, if that is allowed. */
export function identifyOnTcp(parts: HostParts, { anonymous }: { anonymous: boolean }): Identify {
  function seat({ socket }: IncomingMessage, response: ServerResponse, isKnown: boolean): void {
    const refusal = parts.core.load.gate.seat(socket, 'tcp', { isKnown })
    if (!refusal) return
    response.setHeader('connection', 'close')
    throw refusal
  }

  return (request, response) => {
    refuseOrigin(request)
    const bearer = bearerOf(parts, request, response)
    seat(request, response, bearer !== undefined)
    if (bearer) return { ...bearer, isLocal: false }
    if (!anonymous && request.url?.split('?')[0] !== '/healthz') {
      throw new Unauthenticated(
        'this daemon runs with --no-anonymous; send a token as `Authorization: Bearer`',
      )
    }
    // A page whose own name was pointed at this address sends no Origin, but has that name in Host.
    const name = (request.headers.host ?? '').replace(/:\d*$/, '').replace(/^\[(.*)\]$/, '$1')
    if (isIP(name) === 0 && name.toLowerCase() !== 'localhost') {
      throw new XmsgError('denied', 'without a token, the Host header must be an IP address or localhost')
    }
    return { isLocal: false }
  }
}
