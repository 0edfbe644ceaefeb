import { writeFileSync } from 'node:fs'
import { Agent, createServer } from 'node:https'
import { join } from 'node:path'
import t from 'tap'
import { ulid } from 'ulid'
import { startHost } from '../../../dist/host/index.js'
import { sandbox } from '../../support/daemon.js'
import { asPeer, identity, listen, node, peerFlags } from '../../support/peers.js'
import { must } from '../../support/wire.js'

const [friend, other, mute, chatty, stranger, moved] = await Promise.all(Array.from({ length: 6 }, identity))

// What listens at the address of `moved`. It keeps its session tickets when its certificate changes.
const ticketKeys = Buffer.alloc(48, 1)
const heard = []
let answer = (body) => [
  202,
  JSON.stringify({ sessionId: 'x', fromName: 'x', bytes: 1, messageId: body.id, outcome: 'queued' }),
]
const listener = createServer({ ...moved, ticketKeys }, async (request, response) => {
  heard.push(request.url)
  const [status, body] = answer(JSON.parse(Buffer.concat(await request.toArray())))
  response.writeHead(status, { connection: 'close' }).end(body)
})
moved.port = await listen(t, listener)

const home = await node(t)
await home.boot({ friend, other, chatty, moved, mute: { ...mute, allow: [] } })
const [alice, bob] = await home.harness.joinAll('alice', 'bob')

const message = (fields) => {
  const id = fields?.id ?? ulid()
  return {
    v: 2,
    id,
    origin: { node: 'x', id: 'remote' },
    to: { ref: 'bob' },
    body: 'hi',
    thread_id: id,
    created_at: 1,
    ...fields,
  }
}
const reply = (in_reply_to, fields) => ({
  v: 2,
  id: ulid(),
  in_reply_to,
  replier: { node: 'x', id: 'remote' },
  text: 'hi',
  created_at: 1,
  ...fields,
})
const send = (as, body, options) => asPeer(as, home, '/fed/v2/messages', body, options)
const sendReply = (as, body) => asPeer(as, home, '/fed/v2/replies', body)
const queued = async () => (await home.harness.call('poll', { wait: 0 })).action === 'deliver'

t.test('an unknown certificate, no certificate and a peer without allow get nothing', async (t) => {
  const agent = new Agent()
  for (const as of [stranger, stranger, {}])
    await t.rejects(send(as, message(), { agent }), { code: /ECONNRESET|EPIPE/ })
  t.match(await send(mute, message()), { status: 403, json: { error: 'denied' } })
  t.match(await sendReply(mute, reply(ulid())), { status: 403 })
  const list = (as) => asPeer(as, home, '/fed/v2/sessions?v=2', undefined, { agent })
  t.match([await list(mute), await list(mute)], [{ status: 403 }, { status: 403, resumed: true }])
  t.match([await list(friend), await list(friend)], [{ status: 200 }, { status: 200, resumed: true }])
  t.notOk(await queued())
})

t.test('a malformed or oversized body gets a clear error, and so do Refs', async (t) => {
  const attachments = [await alice.attach('a', 'a')]
  for (const [body, error, detail] of [
    ['{"v":', 'bad_request', /not JSON/],
    ['x'.repeat(2 ** 21), 'payload_too_large', /--max-body/],
    [message({ body: 'x'.repeat(65_537) }), 'payload_too_large', /--max-body/],
    [message({ v: 1 }), 'bad_request', /v must be 2/],
    [message({ extra: 1 }), 'bad_request', /unknown field extra/],
    [message({ id: 'a\nb' }), 'bad_request', /ULID/],
    [message({ to: { ref: 'bob@other' } }), 'bad_request', /relayed/],
    [message({ origin: { node: 'x', id: 'a@b\n[xmsg]' } }), 'bad_request', /origin.id/],
    [message({ origin: { node: 'x', id: 'a', service: 'b' } }), 'bad_request', /not both/],
    [message({ origin: { node: 'x' } }), 'bad_sender', /from/],
    [message({ attachments }), 'unavailable', /files do not cross/],
  ]) {
    t.match((await send(other, body)).json, { error, detail }, String(detail))
  }
  t.notOk(await queued())
})

t.test('a peer that poses as a local session, or reuses a local id, gains no file', async (t) => {
  const refs = [await alice.attach('secret.txt', 'secret')]
  const { message_id: local } = must(await alice.send('alice', refs))
  const origin = { node: home.name, id: alice.reclaim.id }
  t.match(await send(friend, message({ origin, attachments: refs })), { status: 503 })
  t.match(await send(friend, message({ origin, id: local, body: 'see the files' })), { status: 409 })
  t.match(await sendReply(friend, reply(local, { replier: origin })), { status: 403 })
  t.match(await asPeer(friend, home, `/fed/v2/messages/${local}/replies`), { status: 403 })

  const posing = message({ origin })
  t.match((await send(friend, posing)).json, { fromName: `${alice.reclaim.id}@${friend.name}` })
  t.match(await alice.reply(posing.id), { error: 'denied' }, 'the local session is no party to it')
  t.match(await sendReply(friend, reply(posing.id, { replier: origin, id: local })), { status: 409 })
  t.match(await sendReply(friend, reply(posing.id, { replier: origin, attachments: refs })), { status: 503 })
  t.match(await bob.read(local), { error: 'denied' })
  t.match(await bob.call('read_attachment', { sha256: refs[0].sha256 }), { error: 'not_found' })
})

t.test('only the other party may reply, and only the sending peer may read replies', async (t) => {
  const sent = message({ origin: { node: 'x', service: 'builder' } })
  t.same(await send(friend, sent), await send(friend, sent), 'a repeated id is answered from the record')
  t.match(await send(other, sent), { status: 409 })
  t.match(await sendReply(other, reply(sent.id, { replier: sent.origin })), { status: 403 })
  t.match(await sendReply(friend, reply(sent.id)), { status: 403 })
  t.match((await sendReply(friend, reply(sent.id, { replier: sent.origin }))).json, {
    push_outcome: 'pushed',
  })
  const path = `/fed/v2/messages/${sent.id}/replies?after=0&wait=1`
  t.match((await asPeer(friend, home, path)).json, [{ replier: { node: friend.name, service: 'builder' } }])
  t.match(await asPeer(other, home, path), { status: 403 })
})

t.test('a sender may make 20 requests a minute, and a peer 60', async (t) => {
  const agent = new Agent({ keepAlive: true })
  t.teardown(() => agent.destroy())
  const statuses = async (count, make) => {
    const found = []
    for (let turn = 0; turn < count; turn++) found.push((await send(chatty, make(turn), { agent })).status)
    return found
  }
  const to = { ref: 'nobody' }
  t.same(await statuses(21, () => message({ to })), [...Array(20).fill(404), 429])
  t.same(await statuses(40, (turn) => message({ to, origin: { node: 'x', id: `s${turn}` } })), [
    ...Array(39).fill(404),
    429,
  ])
  t.match(await send(friend, message()), { status: 202 })
})

t.test(
  "a peer's bad answer is an error, and a wrong pin gets no request, even where a session could resume",
  async (t) => {
    must(await alice.send('x@moved'))
    for (const bad of [
      [202, '{}'],
      [500, '<html>'],
      [202, `"${'x'.repeat(2 ** 23)}"`],
    ]) {
      answer = () => bad
      t.match(await alice.send('x@moved'), { error: 'peer_unreachable' })
    }
    heard.length = 0
    listener.setSecureContext({ ...stranger, ticketKeys })
    for (const turn of [1, 2])
      t.match(
        await alice.send('x@moved'),
        { error: 'peer_unreachable', detail: /does not match the pin/ },
        `try ${turn}`,
      )
    t.same(heard, [])
  },
)

t.test('a bad peers file stops the start, with the reason', async (t) => {
  const box = sandbox(t)
  const [, certFile, , keyFile, , peersFile] = peerFlags(box, friend, {})
  const entry = { address: '127.0.0.1:1', pin: `sha256:${other.pin.toUpperCase()}` }
  const start = (files) => startHost({ ...box, federation: { certFile, keyFile, peersFile, ...files } })
  for (const [peers, detail] of [
    [
      { hub: { identities: ['spiffe://x'], ca: 'ca.pem' } },
      /hubs, leaves and CA identities are not supported/,
    ],
    [{ a: { ...entry, leaf: true } }, /hubs, leaves/],
    [{ a: { ...entry, pin: 'abc' } }, /a: pin must be 64 hex digits/],
    [{ a: { ...entry, address: 'host:99999' } }, /HOST:PORT/],
    [{ a: { ...entry, allow: ['all'] } }, /"send" or "reply" or "list"/],
    [{ 'a@b': entry }, /nickname/],
    [{ a: entry, b: entry }, /b has the same pin or name as a/],
    [{ a: { ...entry, pin: friend.pin } }, /as this node/],
  ]) {
    writeFileSync(peersFile, `\ufeff${JSON.stringify(peers, null, 2).replaceAll('\n', '\r\n')}`)
    await t.rejects(start(), { code: 'bad_request', detail }, String(detail))
  }
  await t.rejects(start({ keyFile: join(home.dir, 'fed-key') }), { detail: /not the key of --fed-cert/ })
  t.same(JSON.parse((await box.run(['pin', certFile, '--json'])).stdout), {
    pin: friend.pin,
    node: friend.name,
  })
  t.match(await box.run(['pin', keyFile]), { code: 1, stderr: /X.509 certificate/ })
})
