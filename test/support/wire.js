// The daemon's wire, without the client in between.
import { hash } from 'node:crypto'
import { once } from 'node:events'
import { request } from 'node:http'
import { connect } from 'node:net'
import { createInterface } from 'node:readline'
import { Readable } from 'node:stream'
import { buffer } from 'node:stream/consumers'

export const sha256 = (bytes) => hash('sha256', bytes)

/** A socket of JSON lines. `next` gives undefined once it has closed. */
export async function openLines(path) {
  const socket = connect(path)
  await once(socket, 'connect')
  const reader = createInterface({ input: socket }).on('error', () => reader.close())
  socket.on('close', () => reader.close())
  const lines = reader[Symbol.asyncIterator]()
  const write = (frame) =>
    socket.write(typeof frame === 'string' || Buffer.isBuffer(frame) ? frame : `${JSON.stringify(frame)}\n`)
  const next = async () => {
    const { value } = await lines.next().catch(() => ({}))
    return value === undefined ? undefined : JSON.parse(value)
  }
  return {
    socket,
    write,
    next,
    ask: (frame) => (write(frame), next()),
    /** Resolves once the daemon has closed its side too. */
    async close() {
      socket.end()
      while ((await next()) !== undefined);
    },
  }
}

/** Throws on an error answer, for the steps of a test that are not under test. */
export function must(answer) {
  if (answer?.status !== 'ok') throw new Error(`refused: ${JSON.stringify(answer)}`)
  return answer
}

function sessionOf(call, session, registered) {
  const act = (action, fields) => call(action, { session, ...fields })
  return {
    address: registered.address,
    reclaim: { id: registered.address.split('@')[0], secret: registered.reclaim },
    call: act,
    /** Stages bytes inline, and gives their Ref. */
    attach: async (name, bytes) =>
      must(await act('attach', { name, data: Buffer.from(bytes).toString('base64') })).attachment,
    chunk: (upload, offset, bytes) =>
      act('attach', { upload, offset, data: Buffer.from(bytes).toString('base64') }),
    send: (to, attachments, more) => act('send', { to, text: 'see the files', attachments, ...more }),
    reply: (message_id, attachments, more) =>
      act('reply', { message_id, text: 'an answer', attachments, ...more }),
    read: (message_id, index = 0, more) => act('read_attachment', { message_id, index, ...more }),
    /** Follows `next` to the end; `lengths` are used in turn. */
    async readAll(message_id, index = 0, lengths = [undefined]) {
      const pages = []
      for (let offset = 0; offset !== undefined;) {
        const page = must(
          await act('read_attachment', {
            message_id,
            index,
            offset,
            length: lengths[pages.length % lengths.length],
          }),
        )
        pages.push(Buffer.from(page.data, page.encoding))
        offset = page.next
      }
      return Buffer.concat(pages)
    },
  }
}

/** A plugin harness: the way for one process to be many principals. Calls reject if the connection closes. */
export async function openHarness(sockets) {
  const lines = await openLines(sockets.register)
  const { node } = must(await lines.ask({ harness: 'opencode' }))
  const pending = new Map()
  let count = 0
  let open = true
  const closed = (async () => {
    for (let answer; (answer = await lines.next());) {
      const { request_id, ...rest } = answer
      pending.get(request_id).resolve(rest)
      pending.delete(request_id)
    }
    open = false
    for (const { reject } of pending.values()) reject(new Error('the connection closed'))
  })()
  const call = (action, fields) =>
    new Promise((resolve, reject) => {
      if (!open) throw new Error('the connection closed')
      pending.set(String(++count), { resolve, reject })
      lines.write({ action, request_id: String(count), ...fields })
    })
  const join = async (session, reclaim) =>
    sessionOf(call, session, must(await call('register', { session, reclaim })))
  return {
    node,
    call,
    join,
    joinAll: (...sessions) => Promise.all(sessions.map((session) => join(session))),
    close: () => (lines.socket.end(), closed),
  }
}

/** Registers this process as one session, which agent.sock and http.sock then take it for. */
export async function openSession(sockets, sessionName, more) {
  const lines = await openLines(sockets.register)
  return { ...lines, welcome: await lines.ask({ harness: 'pi', sessionName, ...more }) }
}

/** Starts a request to a socket path or to `{host, port}`, for the caller to write and end. */
export function startRequest(target, method, path, headers) {
  const outgoing = request({
    ...(typeof target === 'string' ? { socketPath: target } : target),
    method,
    path,
    // Otherwise the server hangs up after its answer, and a busy Node client may meet EPIPE before it reads that.
    headers: { connection: 'keep-alive', ...headers },
    agent: false,
  })
  // The request reports a failure until it has its answer. After that, nothing else listens to its socket.
  return outgoing.on('socket', (socket) => socket.on('error', () => {}))
}

/** One request. `body` is bytes, or an iterable of them to send without a Content-Length. */
export async function http(
  target,
  method,
  path,
  { json, body = json && JSON.stringify(json), headers } = {},
) {
  const outgoing = startRequest(target, method, path, headers)
  if (body === undefined || typeof body === 'string' || Buffer.isBuffer(body)) outgoing.end(body)
  else Readable.from(body).pipe(outgoing)
  const [response] = await once(outgoing, 'response')
  outgoing.on('error', () => {})
  const bytes = await buffer(response)
  const isJson = response.headers['content-type'] === 'application/json' && bytes.length > 0
  return {
    status: response.statusCode,
    headers: response.headers,
    bytes,
    json: isJson ? JSON.parse(bytes) : undefined,
  }
}

/** The options of `http` that send a token or a credential. */
export const bearer = (secret) => ({ headers: { authorization: `Bearer ${secret}` } })
