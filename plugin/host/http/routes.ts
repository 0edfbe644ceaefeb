// From an HTTP request to an operation, or to a plugin's route.
import type { Route, RouteRequest, RouteResponse } from '../../contract.js'
import { XmsgError } from '../../wire/errors.js'
import { check, checkQuery } from '../../wire/validate.js'
import type { Operation, OperationRoute } from '../operations/operation.js'
import { anonymous, type Party, principalOf } from '../parties.js'
import type { HostParts } from '../parts.js'
import type { JsonObject } from '../requests.js'
import type { Endpoint, HttpCall } from './server.js'

type LocalCall = HttpCall<Party | undefined>
type LocalEndpoint = Endpoint<Party | undefined>

function pluginEndpoint(route: Route): LocalEndpoint {
  return {
    method: route.method,
    path: route.path,
    handle: (call) =>
      route.handle({
        method: call.request.method as RouteRequest['method'],
        params: call.params,
        query: call.query,
        headers: call.request.headers,
        body: call.body(),
        caller: call.caller && principalOf(call.caller),
        anonymous: (from) => principalOf(anonymous(from)),
      }),
  }
}

function identified({ caller }: LocalCall): Party {
  if (!caller) throw new XmsgError('denied', 'an anonymous caller cannot use this route')
  return caller
}

/** The fields of the path, with those of the query or the body. */
async function fieldsOf({ core }: HostParts, route: OperationRoute, call: LocalCall): Promise<JsonObject> {
  let given = call.query
  if (route.hasBody) {
    if (!route.takesFrom) identified(call)
    checkQuery('NoFields', call.query)
    given = await call.json(core.settings.maxBodyBytes)
  }
  const repeated = Object.keys(call.params).find((name) => name in given)
  if (repeated) throw new XmsgError('bad_request', `unknown field ${repeated}`)
  return { ...given, ...call.params }
}

async function runRoute(
  parts: HostParts,
  operation: Operation,
  route: OperationRoute,
  call: LocalCall,
): Promise<RouteResponse> {
  const fields = await fieldsOf(parts, route, call)
  const { from } = route.takesFrom ? check('ClaimedSender', fields) : {}
  if (route.takesFrom) delete fields.from
  const answer = await operation.run(parts, {
    fields,
    check: (name) => (route.hasBody ? check(name, fields) : checkQuery(name, fields)),
    caller: () => identified(call),
    anonymous: call.caller ? undefined : { from },
    bySubagent: false,
    waiting: () => call.waiting(),
  })
  return { status: route.status, json: route.bare ? ((answer as JsonObject)[route.bare] as object) : answer }
}

/** The routes of http.sock and TCP: the host's own, then the plugins'. */
export function localEndpoints(parts: HostParts): LocalEndpoint[] {
  const own = parts.operations.flatMap((operation): LocalEndpoint[] => {
    const { route } = operation
    if (!route) return []
    return [
      { method: route.method, path: route.path, handle: (call) => runRoute(parts, operation, route, call) },
    ]
  })
  return [...own, ...parts.plugins.routes.map(pluginEndpoint)]
}
