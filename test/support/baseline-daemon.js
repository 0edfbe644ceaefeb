// A stand-in for a real xmsg: the bundled daemon with every addition to the baseline taken away.
// The filter runs inside the daemon's process, since a proxy would change whom SO_PEERCRED reports.
import { subscribe } from 'node:diagnostics_channel'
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

/** `shared` and `skip` are unknown fields, and a one-session `deliver` frame has no `attachments`. */
function filterRegistration(socket) {
  const [push, write] = [socket.push.bind(socket), socket.write.bind(socket)]
  socket.push = (chunk) => {
    // Our client writes these frames one at a time, and they are too small to be split.
    const unknown = chunk && ['shared', 'skip'].find((field) => field in JSON.parse(chunk))
    if (!unknown) return push(chunk)
    write(
      `${JSON.stringify({ status: 'error', error: 'bad_request', detail: `unknown field ${unknown}` })}\n`,
    )
    if (unknown === 'shared') socket.end()
    return true
  }
  socket.write = (line, ...rest) =>
    write(`${JSON.stringify({ ...JSON.parse(line), attachments: undefined })}\n`, ...rest)
}

subscribe('net.server.socket', ({ socket }) => {
  if (socket.server.address().endsWith('register.sock')) filterRegistration(socket)
})

await serveAltered(({ actions, routes, ...rest }, host) => ({
  ...rest,
  actions: { attach: actions.attach, read_attachment: withoutHashes(actions.read_attachment) },
  routes: baselineRoutes(routes, host.limits.maxBodyBytes),
}))
