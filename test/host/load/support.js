// A daemon that dies if its memory grows past a cap, and callers who behave badly toward it.
import { once } from 'node:events'
import { connect } from 'node:net'
import { memoryCap, sandbox } from '../../support/daemon.js'
import { needs } from '../../support/store.js'
import { http, must, openHarness } from '../../support/wire.js'

/** The daemon's second thread makes the checkpoints. */
const CAP = memoryCap(768, 2)

export const prlimit = needs('prlimit', CAP, 'true')

/** `alice` is a well-behaved session, and `isServing` tells whether she is still served on both kinds of socket. */
export async function cappedDaemon(t, args = [], { limits = [], box = sandbox(t), env } = {}) {
  const daemon = await box.serve(['--listen', '127.0.0.1:0', ...args], {
    under: ['prlimit', CAP, ...limits],
    env,
  })
  const harness = await openHarness(box.sockets)
  const alice = await harness.join('alice')
  const isServing = async () => {
    const { sha256 } = await alice.attach('probe', Buffer.alloc(200_000, 1))
    const { json } = await http(box.sockets.http, 'POST', '/v1/attachments?name=f&from=ci', { body: 'x' })
    return sha256.length === 64 && json.size === 1
  }
  const tcp = { host: '127.0.0.1', port: Number(daemon.printed.XMSG_LISTEN.split(':')[1]) }
  return { ...box, daemon, harness, alice, tcp, isServing }
}

/** The path of a file that anonymous callers may download: that of a reply. */
export async function publicFile({ sockets, alice }, bytes) {
  const upload = 'public'
  for (let offset = 0; offset < bytes.length; offset += 2 ** 18) {
    must(await alice.chunk(upload, offset, bytes.subarray(offset, offset + 2 ** 18)))
  }
  const { attachment } = must(await alice.call('attach', { upload, name: 'file' }))
  const json = { to: 'alice', text: 'x', from: 'ci' }
  const { message_id } = (await http(sockets.http, 'POST', '/v1/messages', { json })).json
  const id = must(await alice.reply(message_id, [attachment])).reply.pushedMessageId
  return { id, path: `/v1/messages/${id}/attachments/0` }
}

/** Connects to a socket path or `{host, port}`, writes `bytes`, and reads nothing. */
export async function writeAndStall(t, target, bytes) {
  const socket = connect(target).pause()
  t.teardown(() => socket.destroy())
  await once(socket, 'connect')
  socket.on('error', () => {})
  socket.written = new Promise((resolve) => socket.write(bytes, resolve))
  return socket
}

export const get = (path) => `GET ${path} HTTP/1.1\r\nHost: localhost\r\n\r\n`

export const times = (count, make) => Promise.all(Array.from({ length: count }, (_, index) => make(index)))

/** The start of a statement that fills a table faster than requests could: `n` has a row for each `i` up to `count`. */
export const countTo = (count) =>
  `WITH RECURSIVE n(i) AS (SELECT 1 UNION ALL SELECT i + 1 FROM n WHERE i < ${count})`
