// The HTTP route that does the job of each action of agent.sock.
import { XmsgError } from '../../wire/errors.js'
import type { ActionFrame, HttpRequest } from './transport.js'

type Fields = Record<string, unknown>

interface RouteCall extends HttpRequest {
  /** The field of the action's answer that the route's body is. By default the body holds the answer's fields. */
  answerField?: string
}

/** An id is a part of the path, whatever it holds. */
function segment(id: unknown): string {
  const text = String(id)
  if (/^\.{0,2}$/.test(text)) throw new XmsgError('not_found', `nothing has the id "${text}"`)
  return encodeURIComponent(text.toWellFormed())
}

function messagePath(id: unknown): string {
  return `/v1/messages/${segment(id)}`
}

export function filePath({ sha256, message_id, index }: Fields): string {
  if (sha256 !== undefined) return `/v1/attachments/${segment(sha256)}`
  return `${messagePath(message_id)}/attachments${index === undefined ? '' : `/${segment(index)}`}`
}

export function inboxPath(messageId: string): string {
  return `/v1/inbox/${segment(messageId)}`
}

function get(path: string, query?: Fields): RouteCall {
  return { method: 'GET', path, query }
}

function post(path: string, fields: Fields): RouteCall {
  const headers = { 'content-type': 'application/json' }
  return { method: 'POST', path, headers, body: Buffer.from(JSON.stringify(fields)) }
}

const ROUTES: Record<string, (fields: Fields) => RouteCall> = {
  daemon_info: () => get('/v1/info'),
  list: (query) => get('/v1/recipients', query),
  watch: (query) => get('/v1/watch', query),
  check_send: (query) => get('/v1/check-send', query),
  send: (fields) => post('/v1/messages', fields),
  reply: ({ message_id, ...fields }) => ({
    ...post(`${messagePath(message_id)}/replies`, fields),
    answerField: 'reply',
  }),
  replies: ({ message_id, ...query }) => ({
    ...get(`${messagePath(message_id)}/replies`, query),
    answerField: 'replies',
  }),
  message_status: ({ message_id, ...query }) => get(`${messagePath(message_id)}/status`, query),
  attachment_limits: () => get('/v1/attachments/limits'),
  attach: ({ data, ...query }) => ({
    method: 'POST',
    path: '/v1/attachments',
    query,
    body: Buffer.from(data as string, 'base64'),
    answerField: 'attachment',
  }),
  read_attachment: ({ offset, length, ...file }) => get(filePath(file), { format: 'json', offset, length }),
  attachment_progress: (file) => get(`${filePath(file)}/progress`),
  list_attachments: ({ message_id, ...query }) =>
    get(message_id === undefined ? '/v1/attachments' : filePath({ message_id }), query),
  revoke_attachment: (file) => ({ method: 'DELETE', path: filePath(file) }),
}

export function routeFor({ action, ...fields }: ActionFrame): RouteCall {
  const route = ROUTES[action]
  if (!route) throw new XmsgError('denied', `${action} is not for the holder of a token`)
  return route(fields)
}
