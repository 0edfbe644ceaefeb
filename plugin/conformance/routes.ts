// The socket actions as HTTP requests, so that one case can run on every transport.
import type { HttpAnswer, HttpCall } from './http.js'
import type { Fields } from './values.js'

interface ActionOverHttp {
  /** `from` is set for an anonymous caller. */
  call(fields: Fields, from: string | undefined): HttpCall
  /** The success as a socket would have put it. */
  answer(response: HttpAnswer, fields: Fields): Fields
}

const asItIs = ({ json }: HttpAnswer): Fields => json as Fields
const messagePath = (id: unknown): string => `/v1/messages/${encodeURIComponent(String(id))}`
const filePath = ({ message_id, index, sha256 }: Fields): string =>
  sha256 ? `/v1/attachments/${sha256 as string}` : `${messagePath(message_id)}/attachments/${String(index)}`

function pageOf({ status, headers, bytes }: HttpAnswer, { offset: asked = 0 }: Fields): Fields {
  if (status !== 200) throw new Error(`the status is ${status}, and should be 200`)
  const range = headers['content-range'] ?? ''
  const size = Number(range.split('/')[1])
  const offset = Number(asked)
  const end = offset + bytes.length
  const right = bytes.length > 0 ? `bytes ${offset}-${end - 1}/${size}` : `bytes */${size}`
  if (range !== right)
    throw new Error(`Content-Range does not describe ${bytes.length} bytes at offset ${offset}`)
  const attachment = { size, media_type: headers['content-type'], sha256: headers['x-xmsg-sha256'] }
  return { attachment, offset, length: bytes.length, ...(end < size && { next: end }), bytes }
}

export const ROUTES: Record<string, ActionOverHttp> = {
  attach: {
    call: ({ data, ...query }, from) => ({
      method: 'POST',
      path: '/v1/attachments',
      query: { from, ...query },
      body: data as Buffer,
    }),
    answer: ({ json }) => ({ attachment: json }),
  },
  read_attachment: {
    // With an offset, since daemons differ on a GET that has no query.
    call: ({ message_id, index, sha256, ...query }) => ({
      path: filePath({ message_id, index, sha256 }),
      query: { offset: 0, ...query },
    }),
    answer: pageOf,
  },
  send: {
    call: (fields, from) => ({ method: 'POST', path: '/v1/messages', json: { from, ...fields } }),
    answer: asItIs,
  },
  reply: {
    call: ({ message_id, ...json }) => ({ method: 'POST', path: `${messagePath(message_id)}/replies`, json }),
    answer: ({ json }) => ({ reply: json }),
  },
  replies: {
    call: ({ message_id, ...query }) => ({ path: `${messagePath(message_id)}/replies`, query }),
    answer: ({ json }) => ({ replies: json }),
  },
  attachment_limits: {
    call: (query) => ({ path: '/v1/attachments/limits', query }),
    answer: asItIs,
  },
  list_attachments: {
    call: ({ message_id, ...query }) => ({
      path: `${message_id ? messagePath(message_id) : '/v1'}/attachments`,
      query,
    }),
    answer: asItIs,
  },
  revoke_attachment: {
    call: ({ message_id, index, ...query }) => ({
      method: 'DELETE',
      path: `${messagePath(message_id)}/attachments${index === undefined ? '' : `/${index as number}`}`,
      query,
    }),
    answer: asItIs,
  },
  message_status: {
    call: ({ message_id, ...query }) => ({ path: `${messagePath(message_id)}/status`, query }),
    answer: asItIs,
  },
  attachment_progress: { call: (fields) => ({ path: `${filePath(fields)}/progress` }), answer: asItIs },
  check_send: { call: (query) => ({ path: '/v1/check-send', query }), answer: asItIs },
  list: { call: (query) => ({ path: '/v1/recipients', query }), answer: asItIs },
  watch: { call: (query) => ({ path: '/v1/watch', query }), answer: asItIs },
  daemon_info: { call: (query) => ({ path: '/v1/info', query }), answer: asItIs },
}
