import type { Route, RouteRequest } from '../../contract.js'
import { XmsgError } from '../../wire/errors.js'
import { checkQuery } from '../../wire/validate.js'
import type { MessageStatus } from '../../wire/types.js'
import type { Daemon } from '../daemon.js'
import { listRecipients } from '../messaging/recipients.js'
import { replyRecordOf } from '../messaging/views.js'
import { anonymous, fromNameOf, type Party, principalOf } from '../parties.js'
import type { Endpoint } from './server.js'

type LocalEndpoint = Endpoint<Party | undefined>

function pluginEndpoint(route: Route): LocalEndpoint {
  return {
    method: route.method,
    path: route.path,
    handle: (exchange) =>
      route.handle({
        method: exchange.request.method as RouteRequest['method'],
        params: exchange.params,
        query: exchange.query,
        headers: exchange.request.headers,
        body: exchange.body(),
        caller: exchange.caller && principalOf(exchange.caller),
        anonymous: (from) => principalOf(anonymous(from)),
      }),
  }
}

async function messageStatus({ core, post }: Daemon, id: string): Promise<MessageStatus> {
  const item = post.find(id)
  const replies = core.items.repliesTo(id, 0)
  await core.writer.synced()
  const pushed = item.queue === null ? 'delivered' : 'queued'
  return {
    id,
    createdAt: item.createdAt,
    sessionId: item.recipient.name,
    fromName: fromNameOf(item.sender, core.node),
    bytes: Buffer.byteLength(item.text),
    outcome: item.outcome === 'pushed' ? pushed : (item.outcome ?? 'stored'),
    threadId: item.threadId,
    replies: replies.map(replyRecordOf),
  }
}

/** The routes of http.sock and TCP: the host's own, then the plugins'. */
export function localEndpoints(daemon: Daemon): LocalEndpoint[] {
  const { fields, messenger, post } = daemon
  const { maxBodyBytes } = daemon.core.settings
  return [
    { method: 'GET', path: '/healthz', handle: () => ({ json: { status: 'ok' } }) },
    {
      method: 'GET',
      path: '/v1/recipients',
      handle: async ({ query }) => ({ json: await listRecipients(daemon, checkQuery('ListRequest', query)) }),
    },
    {
      method: 'POST',
      path: '/v1/messages',
      async handle(exchange) {
        checkQuery('NoFields', exchange.query)
        const body = await exchange.json(maxBodyBytes)
        const { request, given } = fields.parse('SendBody', body, ['to', 'text', 'from', 'idempotency_key'])
        return { status: 202, json: await messenger.send(exchange.caller, request, given) }
      },
    },
    {
      method: 'GET',
      path: '/v1/messages/:id',
      async handle({ params, query }) {
        checkQuery('NoFields', query)
        return { json: await messageStatus(daemon, params.id!) }
      },
    },
    {
      method: 'POST',
      path: '/v1/messages/:id/replies',
      async handle(exchange) {
        const { caller, params, query } = exchange
        if (!caller) throw new XmsgError('denied', 'an anonymous caller cannot reply')
        checkQuery('NoFields', query)
        const { request, given } = fields.parse('ReplyBody', await exchange.json(maxBodyBytes), [
          'text',
          'idempotency_key',
        ])
        return {
          json: await messenger.reply(caller, params.id!, request.text, request.idempotency_key, given),
        }
      },
    },
    {
      method: 'GET',
      path: '/v1/messages/:id/replies',
      async handle(exchange) {
        const query = checkQuery('RepliesQuery', exchange.query)
        return {
          json: (await post.replies(exchange.params.id!, query, exchange.waiting())).map(replyRecordOf),
        }
      },
    },
    ...daemon.plugins.routes.map(pluginEndpoint),
  ]
}
