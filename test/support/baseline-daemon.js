// A stand-in for a real xmsg: the bundled daemon with every addition to the baseline taken away.
// The filter runs inside the daemon's process, since a proxy would change whom SO_PEERCRED reports.
import { subscribe } from 'node:diagnostics_channel'
import { Server as HttpServer } from 'node:http'
import { XmsgError } from '../../dist/index.js'
import { serveAltered } from './altered-daemon.js'

function refuseField(name, fields) {
  if (name in fields) throw new XmsgError('bad_request', `unknown field ${name}`)
}

function withoutHashes(action) {
  return {
    ...action,
    run(fields, caller) {
      refuseField('sha256', fields)
      return action.run(fields, caller)
    },
  }
}

function baselineRoutes(routes, maxBodyBytes) {
  const upload = routes.find(({ method }) => method === 'POST')
  const download = routes.find(({ path }) => /^\/v1\/messages\/:\w+\/attachments\/:\w+$/.test(path))
  return [
    {
      ...upload,
      handle(request) {
        refuseField('sha256', request.query)
        return upload.handle(request)
      },
    },
    {
      ...download,
      // Range means nothing there, and a plain GET is the first page.
      handle: (request) =>
        download.handle({ ...request, headers: {}, query: { length: maxBodyBytes, ...request.query } }),
    },
  ]
}

const MAX_LISTED = 50

/** The fields and actions that the host has added, on either socket. */
const ADDED_FIELDS = ['shared', 'skip', 'credential', 'details']
const ADDED_ACTIONS = ['daemon_info', 'watch', 'create_token', 'list_tokens', 'revoke_token']

function refusalOf(frame) {
  if (ADDED_ACTIONS.includes(frame.action)) return `unknown action ${frame.action}`
  const field = ADDED_FIELDS.find((name) => name in frame)
  return field && `unknown field ${field}`
}

function refuseAdditions(socket) {
  const push = socket.push.bind(socket)
  socket.push = (chunk) => {
    // Our client writes one frame at a time, and only that of an upload is large enough to be split.
    const isWholeFrame = chunk?.[0] === '{'.charCodeAt(0) && chunk.at(-1) === '\n'.charCodeAt(0)
    const frame = isWholeFrame ? JSON.parse(chunk) : {}
    const detail = refusalOf(frame)
    if (!detail) return push(chunk)
    socket.write(`${JSON.stringify({ status: 'error', error: 'bad_request', detail })}\n`)
    if (frame.harness) socket.end()
    return true
  }
}

/** A one-session `deliver` frame has no `attachments`. */
function hideRefs(socket) {
  const write = socket.write.bind(socket)
  socket.write = (line, ...rest) => {
    const frame = String(line).startsWith('{"action":"deliver"') && JSON.parse(line)
    return write(frame ? `${JSON.stringify({ ...frame, attachments: undefined })}\n` : line, ...rest)
  }
}

/** As a newer xmsg does, `list` gives only so many, and says how many there are. */
function limitLists(socket) {
  const write = socket.write.bind(socket)
  socket.write = (line, ...rest) => {
    const frame = String(line).startsWith('{"status":"ok","recipients"') && JSON.parse(line)
    if (!frame) return write(line, ...rest)
    const total = frame.recipients.length
    const cut = { recipients: frame.recipients.slice(0, MAX_LISTED), total, truncated: total > MAX_LISTED }
    return write(`${JSON.stringify({ ...frame, ...cut })}\n`, ...rest)
  }
}

subscribe('net.server.socket', ({ socket }) => {
  if (socket.server instanceof HttpServer) return
  refuseAdditions(socket)
  hideRefs(socket)
  limitLists(socket)
})

await serveAltered(({ actions, routes, ...rest }, host) => ({
  ...rest,
  actions: { attach: actions.attach, read_attachment: withoutHashes(actions.read_attachment) },
  routes: baselineRoutes(routes, host.limits.maxBodyBytes),
}))
