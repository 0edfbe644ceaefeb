// The one table of operations. The transports in sockets/ and http/ only turn a request into a Call, and back.
import type { Registration } from '../../contract.js'
import { principalOf } from '../parties.js'
import { list } from './list.js'
import { describeMessage, replies, reply, send, subagentInbox } from './messages.js'
import type { Operation } from './operation.js'

const OWN_OPERATIONS: readonly Operation[] = [
  {
    action: 'send',
    route: { method: 'POST', path: '/v1/messages', hasBody: true, takesFrom: true, status: 202 },
    run: send,
  },
  {
    action: 'reply',
    route: { method: 'POST', path: '/v1/messages/:message_id/replies', hasBody: true, bare: 'reply' },
    run: reply,
  },
  {
    action: 'replies',
    route: { method: 'GET', path: '/v1/messages/:message_id/replies', bare: 'replies' },
    run: replies,
  },
  { route: { method: 'GET', path: '/v1/messages/:message_id' }, run: describeMessage },
  { action: 'list', route: { method: 'GET', path: '/v1/recipients' }, run: list },
  { action: 'inbox', run: subagentInbox },
  { route: { method: 'GET', path: '/healthz' }, run: () => ({ status: 'ok' }) },
]

function pluginOperations({ actions = {} }: Registration): Operation[] {
  return Object.entries(actions).map(([action, added]) => ({
    action,
    run: (_parts, call) =>
      added.identity === 'none' ? added.run(call.fields) : added.run(call.fields, principalOf(call.caller())),
  }))
}

/** The host's own operations, and the actions that plugins add. */
export function operationsOf(registrations: readonly Registration[]): Operation[] {
  return [...registrations.flatMap(pluginOperations), ...OWN_OPERATIONS]
}
