import type { PeerRoute, RouteRequest } from '../../contract.js'
import { XmsgError } from '../../wire/errors.js'
import { maxLineBytes } from '../../wire/lines.js'
import { checkQuery } from '../../wire/validate.js'
import type { Origin, PeerRights, PeerSession } from '../../wire/types.js'
import type { Core } from '../core.js'
import type { Directory } from '../directory.js'
import type { Endpoint, HttpCall } from '../http/server.js'
import type { ItemFields } from '../messaging/item-fields.js'
import { parseAddress } from '../messaging/messenger.js'
import type { MessageStore } from '../messaging/message-store.js'
import { replyRecordOf } from '../messaging/wire-forms.js'
import { fromNameOf, originOf, principalOf, remoteParty } from '../parties.js'
import type { Arrival, Arrivals } from './arrivals.js'
import { type FromOutbox, readOutboxHeaders, WHOLE_LIST } from './headers.js'
import type { Peer } from './peer.js'
import { perMinute, type Rate } from './rates.js'
import type { PeerTable } from './table.js'

/** xmsg takes a node whose list of sessions is longer than this to be down. */
const XMSG_MAX_LIST_BYTES = 72_272

type IncomingCall = HttpCall<Peer>

export interface RouteParts {
  core: Core
  table: PeerTable
  directory: Directory
  fields: ItemFields
  messages: MessageStore
  arrivals: Arrivals
  pluginRoutes: readonly PeerRoute[]
}

function permit({ caller }: IncomingCall, permission: PeerRights[number], rate: Rate): void {
  rate(caller.name)
  if (!caller.config.allow.includes(permission)) {
    throw new XmsgError('denied', `the peers file there does not allow this node to ${permission}`)
  }
}

/** The first sessions, as many as fit a JSON array of `maxBytes`. */
function fitting(sessions: PeerSession[], maxBytes: number): PeerSession[] {
  let bytes = 1
  return sessions.filter((session) => (bytes += Buffer.byteLength(JSON.stringify(session)) + 1) <= maxBytes)
}

function pluginEndpoint({ core, table }: RouteParts, route: PeerRoute): Endpoint<Peer> {
  return {
    method: route.method,
    path: route.path,
    handle: async (call) => {
      await call.takeSlot(core.load.transfers.peers)
      const { request, params, query, caller } = call
      return route.handle({
        method: request.method as RouteRequest['method'],
        params,
        query,
        headers: request.headers,
        peer: table.describe(caller),
      })
    },
  }
}

/** The /fed/v2 routes, for authenticated peers. */
export function peerEndpoints(parts: RouteParts): Endpoint<Peer>[] {
  const { core, directory, fields, messages, arrivals } = parts
  const itemRate = perMinute('a peer', 60, 'messages and replies')
  const senderRate = perMinute('a sender on a peer', 20, 'messages and replies')
  const questionRate = perMinute('a peer', 60, 'requests for sessions and replies')
  const maxJsonBytes = maxLineBytes(core.settings.maxBodyBytes)

  function sourceOf({ caller, request }: IncomingCall, origin: Origin): Pick<Arrival, 'sender'> & FromOutbox {
    const sender = remoteParty(origin, caller.name)
    senderRate(principalOf(sender).id)
    if (sender.kind === 'instance') caller.noteLabel(sender.name, sender.label)
    return { sender, ...readOutboxHeaders(request.headers) }
  }

  return [
    ...parts.pluginRoutes.map((route) => pluginEndpoint(parts, route)),
    {
      method: 'POST',
      path: '/fed/v2/messages',
      async handle(call) {
        permit(call, 'send', itemRate)
        const own = ['v', 'id', 'origin', 'to', 'body', 'thread_id', 'created_at'] as const
        const { request, given } = fields.parse('PeerMessage', await call.json(maxJsonBytes), own)
        const { id, origin, body: text } = request
        const { name, node } = parseAddress(request.to.ref)
        if (node !== undefined)
          throw new XmsgError('bad_request', 'to.ref must not name a node: nothing is relayed')
        const arrival = { ...sourceOf(call, origin), id, text, given }
        const { sender, recipient, outcome } = await arrivals.message(arrival, name)
        const fromName = fromNameOf(sender, core.node)
        const bytes = Buffer.byteLength(text)
        return { status: 202, json: { sessionId: recipient.name, fromName, bytes, messageId: id, outcome } }
      },
    },
    {
      method: 'POST',
      path: '/fed/v2/replies',
      async handle(call) {
        permit(call, 'reply', itemRate)
        const own = ['v', 'id', 'in_reply_to', 'replier', 'text', 'created_at'] as const
        const { request, given } = fields.parse('PeerReply', await call.json(maxJsonBytes), own)
        const { id, in_reply_to: inReplyTo, replier, text, created_at: createdAt } = request
        const arrival = { ...sourceOf(call, replier), id, inReplyTo, text, given, createdAt }
        const { outcome } = await arrivals.pushedReply(arrival)
        return { json: { push_outcome: outcome, message_id: id } }
      },
    },
    {
      method: 'GET',
      path: '/fed/v2/messages/:id/replies',
      async handle(call) {
        permit(call, 'send', questionRate)
        const id = call.params.id!
        const query = checkQuery('RepliesQuery', call.query)
        if (messages.find(id).sender.node !== call.caller.name) {
          throw new XmsgError('denied', 'only the peer that sent a message may read its replies')
        }
        const replies = await messages.replies(id, query, call)
        // What the outbox has, or has given up, leaves in no other way.
        const shown = replies.filter(({ outcome }) => outcome !== 'held' && outcome !== 'failed')
        return {
          json: shown.map((reply) => ({
            ...replyRecordOf(reply),
            replier: originOf(reply.sender, core.node),
          })),
        }
      },
    },
    {
      method: 'GET',
      path: '/fed/v2/sessions',
      async handle(call) {
        permit(call, 'list', questionRate)
        await call.turn()
        const sessions = [...directory.live().reverse(), ...directory.inactive(core.settings.replyTtlSeconds)]
        const takesAll = call.request.headers[WHOLE_LIST] !== undefined
        return { json: takesAll ? sessions : fitting(sessions, XMSG_MAX_LIST_BYTES) }
      },
    },
  ]
}
