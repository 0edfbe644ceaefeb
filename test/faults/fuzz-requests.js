// A valid request of every kind, for fuzz.test.js to spoil. `known` has the ids of things that exist.
import { ulid } from 'ulid'

/** The actions that both agent.sock and a harness take. */
export function actions({ messageId: message_id, ref, spareId, spareTokenId, file, owner_secret }) {
  const [data, page, attachments] = [btoa('some bytes'), { offset: 1, length: 3 }, [ref]]
  return [
    { action: 'send', to: 'bob', text: 'hello', attachments, idempotency_key: 'key' },
    { action: 'send', to: 'bob', text: 'hello', attachments },
    { action: 'reply', message_id, text: 'hello', attachments, idempotency_key: 'reply' },
    { action: 'replies', message_id, wait: 0, after: 0 },
    { action: 'list', name: 'bob', kind: 'instance', status: 'live', within: 60, details: true },
    { action: 'inbox', wait: 0 },
    { action: 'watch', wait: 0, skip: [message_id] },
    { action: 'create_token', ttl: 60 },
    { action: 'list_tokens' },
    { action: 'revoke_token', id: spareTokenId },
    { action: 'health', owner_secret },
    { action: 'daemon_files', owner_secret },
    { action: 'compact', owner_secret },
    { action: 'purge_text', owner_secret, message_id: spareId, dry_run: true },
    { action: 'purge_files', owner_secret, message_id: spareId, index: 0, dry_run: true },
    { action: 'purge_files', owner_secret, sha256: '0'.repeat(64) },
    { action: 'list_all_tokens', owner_secret },
    { action: 'revoke_any_token', owner_secret, id: spareTokenId },
    { action: 'check_send', to: 'bob', attachments: true },
    { action: 'invite_peer', owner_secret, name: 'laptop', allow: ['send'], address: '127.0.0.1:1' },
    { action: 'join_peer', owner_secret, code: 'xmsg1-mistyped', name: 'server', allow: ['send'] },
    { action: 'list_peers', owner_secret },
    { action: 'remove_peer', owner_secret, name: 'nobody' },
    { action: 'daemon_info' },
    { action: 'mcp_start', label: 'tool' },
    { action: 'attach', name: 'a.txt', media_type: 'text/plain', data },
    { action: 'attach', name: 'a.txt', path: file },
    { action: 'attach', upload: 'up', offset: 0, data },
    { action: 'upload_status', upload: 'up' },
    { action: 'attach', upload: 'up', name: 'a.txt', media_type: 'text/plain' },
    { action: 'upload_abort', upload: 'up' },
    { action: 'read_attachment', message_id, index: 0, ...page },
    { action: 'read_attachment', sha256: ref.sha256, ...page },
    { action: 'list_attachments', message_id, limit: 1, cursor: '99', details: true },
    { action: 'attachment_limits' },
    { action: 'attachment_progress', message_id, index: 0 },
    { action: 'message_status', message_id },
    { action: 'revoke_attachment', message_id: spareId, index: 0 },
  ]
}

/** Whole conversations on register.sock, one frame of which is spoilt. */
export function registrations({ messageId, ref }) {
  const env = { kind: 'container', ref: 'box' }
  const inHarness = (frame) => [
    { harness: 'opencode', env },
    { request_id: '1', action: 'register', session: 'one', env },
    { request_id: '2', session: 'one', ...frame },
  ]
  const session = { harness: 'pi', sessionId: 'id', sessionName: 'carol', cwd: 'here', credential: true, env }
  const service = { harness: 'svc', name: 'robot', cwd: 'here', env }
  return [
    [session, { action: 'poll', waitSecs: 0, skip: [messageId] }],
    [session, { action: 'ack', messageId }],
    [session, { action: 'release' }],
    [{ harness: 'pi', shared: true, reclaim: { id: 'id', secret: 'secret' } }],
    [service, { action: 'reply', messageId, text: 'hello', attachments: [ref], idempotencyKey: 'key' }],
    inHarness({ action: 'poll', wait: 0 }),
    inHarness({ action: 'ack', message_id: messageId }),
    inHarness({ action: 'continues', from: 'one', to: 'two' }),
    inHarness({ action: 'subagent', event: 'start', agent_id: 'sub', agent_type: 'search' }),
    inHarness({ action: 'inbox', as_agent: 'sub', wait: 0 }),
    inHarness({ action: 'send', to: 'bob', text: 'hello' }),
    inHarness({ action: 'detach' }),
    inHarness({ action: 'release' }),
  ]
}

/** Each has its `route` as daemon_info names it, and the parts of a request. */
export function routes({ messageId: message_id, ref, spareId }) {
  const message = '/v1/messages/:message_id'
  const [params, attachments] = [{ message_id }, [ref]]
  const reads = [
    { query: { offset: 1, length: 3 } },
    { query: { format: 'json', offset: 1 } },
    { headers: { range: 'bytes=1-3', 'if-range': `"${ref.sha256}"`, 'if-none-match': '"other"' } },
  ]
  return [
    {
      route: 'POST /v1/messages',
      json: { from: 'ci', to: 'bob', text: 'hello', attachments, idempotency_key: 'http' },
    },
    { route: `POST ${message}/replies`, params, json: { text: 'hello', attachments } },
    { route: `GET ${message}/replies`, params, query: { wait: 0, after: 0 } },
    { route: `GET ${message}`, params },
    { route: 'GET /v1/recipients', query: { name: 'bob', status: 'live', within: 60, details: true } },
    { route: 'GET /v1/check-send', query: { to: 'bob', attachments: true } },
    { route: 'GET /v1/inbox', query: { wait: 0, skip: message_id } },
    { route: 'POST /v1/inbox/:message_id/ack', params },
    { route: 'GET /v1/watch', query: { wait: 0, skip: message_id } },
    ...['/v1/self', '/v1/info', '/healthz', '/v1/attachments/limits'].map((path) => ({
      route: `GET ${path}`,
    })),
    {
      route: 'POST /v1/attachments',
      query: { from: 'ci', name: 'a.txt', media_type: 'text/plain' },
      json: 'bytes',
    },
    { route: 'GET /v1/attachments', query: { limit: 1, cursor: 99, details: true } },
    { route: `GET ${message}/attachments`, params },
    ...reads.map((read) => ({
      route: `GET ${message}/attachments/:index`,
      params: { message_id, index: 0 },
      ...read,
    })),
    ...reads.map((read) => ({
      route: 'GET /v1/attachments/:sha256',
      params: { sha256: ref.sha256 },
      ...read,
    })),
    { route: `GET ${message}/attachments/:index/progress`, params: { message_id, index: 0 } },
    { route: 'GET /v1/attachments/:sha256/progress', params: { sha256: ref.sha256 } },
    { route: `GET ${message}/status`, params },
    { route: `DELETE ${message}/attachments`, params: { message_id: spareId } },
    { route: `DELETE ${message}/attachments/:index`, params: { message_id: spareId, index: 0 } },
  ]
}

export function peerRoutes({ messageId, ref }) {
  const [id, origin] = [ulid(), { node: 'far', id: 'someone', label: 'dave' }]
  const item = { v: 2, id, created_at: Math.floor(Date.now() / 1000) }
  const message = { ...item, origin, to: { ref: 'bob' }, body: 'hello', thread_id: id }
  const file = { params: { item: messageId, index: 0 } }
  return [
    { route: 'POST /fed/v2/messages', json: message },
    { route: 'POST /fed/v2/messages', json: { ...message, attachments: [ref] } },
    {
      route: 'POST /fed/v2/replies',
      json: { ...item, in_reply_to: messageId, replier: origin, text: 'hello' },
    },
    { route: 'GET /fed/v2/messages/:id/replies', params: { id: messageId }, query: { after: 0, wait: 0 } },
    { route: 'GET /fed/v2/sessions', query: { v: 2 } },
    { route: 'GET /fed/v2/attachments/:item/:index', ...file, query: { offset: 0, length: 3 } },
    { route: 'DELETE /fed/v2/attachments/:item/:index', ...file },
  ]
}
