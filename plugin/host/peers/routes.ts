import type { PeerRoute, RouteRequest } from '../../contract.js'
import { XmsgError } from '../../wire/errors.js'
import { maxLineBytes } from '../../wire/lines.js'
import { checkQuery } from '../../wire/validate.js'
import type { Origin } from '../../wire/types.js'
import { logSent } from '../activity-log.js'
import type { Core } from '../core.js'
import type { HostParts } from '../parts.js'
import type { Endpoint, HttpCall } from '../http/server.js'
import type { FieldValues } from '../messaging/item-fields.js'
import { parseAddress } from '../messaging/messenger.js'
import type { Draft } from '../messaging/message-store.js'
import { contractItemOf, replyRecordOf } from '../messaging/wire-forms.js'
import { fromNameOf, originOf, type Party, principalOf, remoteParty, sameParty } from '../parties.js'
import type { StoredItem } from '../store/items.js'
import type { PeerConfig, Permission } from './config.js'
import { perMinute, type Rate } from './rates.js'
import { peerNodeOf } from './table.js'

type IncomingCall = HttpCall<PeerConfig>

interface Arrival {
  id: string
  inReplyTo: string | null
  origin: Origin
  text: string
  given: FieldValues
}

function permit({ caller }: IncomingCall, permission: Permission, rate: Rate): void {
  rate(caller.name)
  if (!caller.allow.includes(permission)) {
    throw new XmsgError('denied', `the peers file there does not allow this node to ${permission}`)
  }
}

/** The local party of `original`, if `replier` is its other one. */
function answeredParty({ sender, recipient, outcome }: StoredItem, replier: Party): Party {
  if (sameParty(replier, sender)) return recipient
  // If the peer's answer to our send was lost, we have only the name that we sent, and not the id that it resolved to.
  const unresolved = outcome === 'pending' && recipient.node === replier.node
  if (sameParty(replier, recipient) || unresolved) return sender
  throw new XmsgError('denied', 'only the other party of a message may reply to it')
}

function pluginEndpoint({ load }: Core, route: PeerRoute): Endpoint<PeerConfig> {
  return {
    method: route.method,
    path: route.path,
    handle: async (call) => {
      await call.takeSlot(load.transfers.peers)
      const { request, params, query, caller } = call
      return route.handle({
        method: request.method as RouteRequest['method'],
        params,
        query,
        headers: request.headers,
        peer: peerNodeOf(caller),
      })
    },
  }
}

/** The /fed/v2 routes, for authenticated peers. */
export function peerEndpoints({
  core,
  directory,
  fields,
  messages,
  plugins,
}: HostParts): Endpoint<PeerConfig>[] {
  const itemRate = perMinute('a peer', 60, 'messages and replies')
  const senderRate = perMinute('a sender on a peer', 20, 'messages and replies')
  const questionRate = perMinute('a peer', 60, 'requests for sessions and replies')
  const maxJsonBytes = maxLineBytes(core.settings.maxBodyBytes)

  /** Stores a peer's item once: a repeated id is answered from the record. */
  async function receive(
    peer: PeerConfig,
    arrival: Arrival,
    put: (draft: Draft) => StoredItem,
  ): Promise<StoredItem> {
    const { id, inReplyTo, text } = arrival
    const sender = remoteParty(arrival.origin, peer.name)
    senderRate(principalOf(sender).id)
    messages.checkText(text)
    const values = fields.normalise(arrival.given)
    let isNew = false
    const item = await core.writer.write(() => {
      const known = core.items.get(id)
      isNew = !known
      if (!known) return put({ id, sender, text, values })
      const same =
        sameParty(known.sender, sender) &&
        known.inReplyTo === inReplyTo &&
        known.text === text &&
        fields.match(values, contractItemOf(known, core.node), known.extras)
      if (!same) throw new XmsgError('conflict', 'this id already names another item')
      return known
    })
    if (isNew) logSent(core.log, item)
    messages.announce(item)
    return item
  }

  return [
    ...plugins.peerRoutes.map((route) => pluginEndpoint(core, route)),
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
        const { sender, recipient, outcome } = await receive(
          call.caller,
          { id, inReplyTo: null, origin, text, given },
          (draft) => messages.putMessage(draft, name),
        )
        const fromName = fromNameOf(sender, core.node)
        return {
          status: 202,
          json: {
            sessionId: recipient.name,
            fromName,
            bytes: Buffer.byteLength(text),
            messageId: id,
            outcome,
          },
        }
      },
    },
    {
      method: 'POST',
      path: '/fed/v2/replies',
      async handle(call) {
        permit(call, 'reply', itemRate)
        const own = ['v', 'id', 'in_reply_to', 'replier', 'text', 'created_at'] as const
        const { request, given } = fields.parse('PeerReply', await call.json(maxJsonBytes), own)
        const { id, in_reply_to: inReplyTo, replier: origin, text } = request
        const reply = await receive(call.caller, { id, inReplyTo, origin, text, given }, (draft) => {
          if (draft.sender.kind === 'anonymous')
            throw new XmsgError('denied', 'an anonymous caller cannot reply')
          const original = messages.find(inReplyTo)
          return messages.putReply(draft, original, answeredParty(original, draft.sender))
        })
        return { json: { push_outcome: reply.outcome, message_id: id } }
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
        return {
          json: replies.map((reply) => ({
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
        checkQuery('PeerSessionsQuery', call.query)
        await call.turn()
        return { json: [...directory.live(), ...directory.inactive(core.settings.replyTtlSeconds)] }
      },
    },
  ]
}
