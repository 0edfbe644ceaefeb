// The one table of operations. The transports in sockets/ and http/ only turn a request into a Call, and back.
import type { Registration } from '../../contract.js'
import { XmsgError } from '../../wire/errors.js'
import { principalOf } from '../parties.js'
import type { Operation } from '../parts.js'
import { forOwner } from './for-owner.js'
import { daemonFiles, health } from './health.js'
import { acknowledge, nextDelivery, self, watch } from './inbox.js'
import { daemonInfo } from './info.js'
import { list } from './list.js'
import { checkSend, describeMessage, replies, reply, send, subagentInbox } from './messages.js'
import { invitePeer, joinPeer, listPeers, removePeer } from './peers.js'
import { compact, purgeText } from './purge.js'
import { createToken, listAllTokens, listTokens, revokeAnyToken, revokeToken } from './tokens.js'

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
  { action: 'check_send', route: { method: 'GET', path: '/v1/check-send' }, run: checkSend },
  { action: 'list', route: { method: 'GET', path: '/v1/recipients' }, run: list },
  { action: 'inbox', run: subagentInbox },
  { route: { method: 'GET', path: '/v1/self' }, run: self },
  { route: { method: 'GET', path: '/v1/inbox' }, run: nextDelivery },
  { route: { method: 'POST', path: '/v1/inbox/:message_id/ack' }, run: acknowledge },
  { action: 'watch', route: { method: 'GET', path: '/v1/watch' }, run: watch },
  { action: 'create_token', run: createToken },
  { action: 'list_tokens', run: listTokens },
  { action: 'revoke_token', run: revokeToken },
  forOwner('health', health),
  forOwner('daemon_files', daemonFiles),
  forOwner('purge_text', purgeText),
  forOwner('compact', compact),
  forOwner('list_all_tokens', listAllTokens),
  forOwner('revoke_any_token', revokeAnyToken),
  forOwner('invite_peer', invitePeer),
  forOwner('join_peer', joinPeer),
  forOwner('list_peers', listPeers),
  forOwner('remove_peer', removePeer),
  { action: 'daemon_info', route: { method: 'GET', path: '/v1/info' }, run: daemonInfo },
  { route: { method: 'GET', path: '/healthz' }, run: () => ({ status: 'ok' }) },
]

/** The sockets answer these themselves, since they concern the connection. */
const CONNECTION_ACTIONS = [
  'mcp_start',
  'register',
  'detach',
  'release',
  'continues',
  'poll',
  'ack',
  'subagent',
]

function pluginOperations({ actions = {}, ownerActions = {} }: Registration): Operation[] {
  const forAgents = Object.entries(actions).map(([action, added]): Operation => ({
    action,
    run: (_parts, call) =>
      added.identity === 'none' ? added.run(call.fields) : added.run(call.fields, principalOf(call.caller())),
  }))
  const forTheOwner = Object.entries(ownerActions).map(([action, run]) =>
    forOwner(action, (_parts, call) => run(call.fields)),
  )
  return [...forAgents, ...forTheOwner]
}

/** The host's own operations, and the actions that plugins add. */
export function operationsOf(registrations: readonly Registration[]): Operation[] {
  const operations = [...OWN_OPERATIONS, ...registrations.flatMap(pluginOperations)]
  const names = [...CONNECTION_ACTIONS, ...operations.flatMap(({ action }) => action ?? [])]
  const repeated = names.find((name, index) => names.indexOf(name) !== index)
  if (repeated !== undefined) {
    throw new XmsgError(
      'bad_request',
      `a plugin registers the action ${repeated}, which the host or another plugin has`,
    )
  }
  return operations
}
