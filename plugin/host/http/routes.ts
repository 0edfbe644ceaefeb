// From an HTTP request to an operation, or to a plugin's route.
import type { Route, RouteRequest, RouteResponse } from '../../contract.js'
import { XmsgError } from '../../wire/errors.js'
import { maxLineBytes } from '../../wire/lines.js'
import { check, checkQuery } from '../../wire/validate.js'
import { anonymous, type Party, principalOf } from '../parties.js'
import type { HostParts, Operation, OperationRoute } from '../parts.js'
import type { JsonObject } from '../requests.js'
import type { HttpCaller } from './identify.js'
import type { Endpoint, HttpCall } from './server.js'

type LocalCall = HttpCall<HttpCaller>

async function runPluginRoute({ core }: HostParts, route: Route, call: LocalCall): Promise<RouteResponse> {
  const { party } = call.caller
  await call.takeSlot(core.load.transfers[party ? 'identified' : 'anonymous'])
  return route.handle({
    method: call.request.method as RouteRequest['method'],
    params: call.params,
    query: call.query,
    headers: call.request.headers,
    body: call.body(),
    caller: party && principalOf(party),
    anonymous: (from) => principalOf(anonymous(from)),
  })
}

function identified({ caller }: LocalCall): Party {
  if (!caller.party) throw new XmsgError('denied', 'an anonymous caller cannot use this route')
  return caller.party
}

/** The fields of the path, with those of the query or the body. */
async function fieldsOf({ core }: HostParts, route: OperationRoute, call: LocalCall): Promise<JsonObject> {
  let given = call.query
  if (route.hasBody) {
    if (!route.takesFrom) identified(call)
    checkQuery('NoFields', call.query)
    // A token's holder has no socket on which to send a text of the full length, so its body may be as long as a frame.
    const { maxBodyBytes } = core.settings
    given = await call.json(call.caller.token ? maxLineBytes(maxBodyBytes) : maxBodyBytes)
  }
  const repeated = Object.keys(call.params).find((name) => name in given)
  if (repeated) throw new XmsgError('bad_request', `unknown field ${repeated}`)
  return { ...given, ...call.params }
}

async function runOperation(
  parts: HostParts,
  operation: Operation,
  route: OperationRoute,
  call: LocalCall,
): Promise<RouteResponse> {
  const { party, token, isLocal } = call.caller
  const fields = await fieldsOf(parts, route, call)
  const { from } = route.takesFrom ? check('ClaimedSender', fields) : {}
  if (route.takesFrom) delete fields.from
  const answer = await operation.run(parts, {
    fields,
    check: (name) => (route.hasBody ? check(name, fields) : checkQuery(name, fields)),
    caller: () => identified(call),
    anonymous: party ? undefined : { from },
    bySubagent: false,
    isLocal,
    mailbox: token?.mailbox,
    waiting: () => call.waiting(),
    turn: () => call.turn(),
  })
  if (!answer) return { status: 204 }
  return { status: route.status, json: route.bare ? ((answer as JsonObject)[route.bare] as object) : answer }
}

/** The routes of http.sock and TCP: the host's own, then the plugins'. */
export function localEndpoints(parts: HostParts): Endpoint<HttpCaller>[] {
  const endpoint = (
    { method, path }: Pick<Route, 'method' | 'path'>,
    run: (call: LocalCall) => Promise<RouteResponse>,
  ): Endpoint<HttpCaller> => ({
    method,
    path,
    handle(call) {
      if (call.caller.token) call.endWith(call.caller.token.ended)
      return run(call)
    },
  })
  return [
    ...parts.operations.flatMap((operation) => {
      const { route } = operation
      return route ? endpoint(route, (call) => runOperation(parts, operation, route, call)) : []
    }),
    ...parts.plugins.routes.map((route) => endpoint(route, (call) => runPluginRoute(parts, route, call))),
  ]
}
