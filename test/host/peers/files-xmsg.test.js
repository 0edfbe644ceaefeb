// Files between one of our nodes and the stand-in for xmsg.
import t from 'tap'
import { until } from '../../support/daemon.js'
import { arrival, clockedNode, drain, stage, withFiles } from '../../support/peers.js'
import { MIB, seededBytes } from '../../support/store.js'
import { must } from '../../support/wire.js'
import { XmsgStandIn } from '../../support/xmsg-stand-in.js'

async function pair(t) {
  const home = await clockedNode(t)
  const xmsg = await XmsgStandIn.start(t, home)
  await home.boot({ xmsg: withFiles(xmsg) }, { maxAttachmentBytes: 16 * MIB, maxAttachmentsPerMessage: 16 })
  return { home, xmsg, alice: await home.harness.join('alice') }
}

const text = Buffer.from('größer '.repeat(20_000))
const binary = seededBytes(1, 200_000)
const empty = Buffer.alloc(0)

t.test('messages and replies carry files both ways', async (t) => {
  const { xmsg, alice } = await pair(t)
  const files = [text, binary, empty].map((bytes, index) => ({ name: `file${index}`, bytes }))
  const refs = await Promise.all(files.map(({ name, bytes }) => alice.attach(name, bytes)))

  const sent = must(await alice.send('rusty@xmsg', refs)).message_id
  const theirs = await xmsg.send('alice', files)
  const ourReply = must(await alice.reply(theirs.id, refs)).reply.pushedMessageId
  const theirReply = await xmsg.reply(sent, files)
  for (const [index, { bytes }] of files.entries()) {
    for (const id of [sent, ourReply]) t.ok(bytes.equals(await xmsg.fetch(id, index)))
    for (const { id } of [theirs, theirReply]) t.ok(bytes.equals(await alice.readAll(id, index)))
  }
  t.ok(
    xmsg.requests.includes(`GET /fed/v2/attachments/${theirs.id}/2?offset=0&length=1`),
    'an empty file is fetched',
  )
})

t.test('a fetch that is cut goes on from its byte, and keeps to the rate', async (t) => {
  const { xmsg, alice } = await pair(t)
  const bytes = seededBytes(2, 60 * 65_536 + 5)
  let cut = false
  xmsg.intercept = ({ url, socket }) => url.includes('offset=196608&') && !cut && (cut = socket.destroy())
  const { id } = await xmsg.send('alice', [{ name: 'big', bytes }])
  await arrival(alice, id)
  t.ok(bytes.equals(await alice.readAll(id)))
  const offsets = xmsg.requests.map((request) => /offset=(\d+)/.exec(request)?.[1] / 65_536)
  t.same(offsets.slice(1, 7), [0, 1, 2, 3, 3, 4], 'after one request for a stream')
  t.same([offsets.length, xmsg.rateLimited], [63, 0])
})

t.test('a file that a reader waits for gets the rate before the others', async (t) => {
  const { xmsg, alice } = await pair(t)
  const files = [100, 100, 3].map((ranges) => ({ name: 'f', bytes: Buffer.alloc(ranges * 65_536) }))
  await xmsg.send('alice', files.slice(0, 2))
  await until('the rate to be used up', () => xmsg.requests.length >= 60)
  const { id } = await xmsg.send('alice', files.slice(2))
  must(await alice.read(id))
  const turns = xmsg.requests.map((request) => (request.includes(id) ? 'x' : '-')).join('')
  t.match(turns, /^-+x+-?$/)
})

t.test('after rate_limited it waits and goes on', async (t) => {
  const { xmsg, alice } = await pair(t)
  xmsg.spendRate()
  const { id } = await xmsg.send('alice', [{ name: 'a', bytes: Buffer.from('at last') }])
  t.match(await alice.read(id), { data: 'at last' })
  t.ok(xmsg.rateLimited > 0 && xmsg.requests.length < 8, `${xmsg.requests.length} requests`)
})

t.test('when it refuses, the sender is told the cause, and nothing is kept of the message', async (t) => {
  const { xmsg, alice } = await pair(t)
  const plain = await alice.attach('a.txt', 'a')
  const large = await stage(alice, 'large.bin', Buffer.alloc(8 * MIB + 1))
  const send = (refs) => alice.send('rusty@xmsg', refs, { idempotency_key: 'same' })
  for (const [refs, error, detail] of [
    [
      [plain, { ...plain, name: 'résumé.txt' }],
      'bad_request',
      /only ASCII names; give "résumé.txt" another$/,
    ],
    [[plain, large], 'payload_too_large', /large.bin, has 8388609 bytes/],
    [Array(9).fill(plain), 'bad_request', /at most 8 files/],
  ]) {
    t.match(await send(refs), { error, detail })
  }
  xmsg.older = true
  t.match(await send([plain]), { error: 'bad_request', detail: /HTTP 422.*older node, which takes no files/ })
  t.same((await alice.call('list_attachments')).attachments, [])
  t.match(await send([]), { outcome: 'delivered' }, 'the text alone goes under the same key')
})

t.test('it cannot confirm a revoke, but can no longer fetch', async (t) => {
  const { xmsg, alice } = await pair(t)
  const { message_id } = must(await alice.send('rusty@xmsg', [await alice.attach('a', 'a')]))
  t.match(await alice.call('revoke_attachment', { message_id }), { peer: 'unconfirmed' })
  t.same(xmsg.requests.slice(1), [`DELETE /fed/v2/attachments/${message_id}/0`])
  await t.rejects(xmsg.fetch(message_id), { code: 'gone' })
})

t.test('a repeated id is answered from the record, unless its Refs differ', async (t) => {
  const { home, xmsg } = await pair(t)
  const files = [{ name: 'a', bytes: text }]
  const first = await xmsg.send('alice', files)
  t.same((await xmsg.send('alice', files, first.id)).json, first.json)
  for (const others of [[], [{ name: 'b', bytes: text }]]) {
    t.equal((await xmsg.send('alice', others, first.id)).status, 409)
  }
  t.equal((await drain(home)).length, 1)
})

t.test('a node is not idle while it has a file to fetch', async (t) => {
  const { home, xmsg } = await pair(t)
  let release
  const released = new Promise((resolve) => (release = resolve))
  xmsg.intercept = () => released
  await home.harness.close()
  await xmsg.send('alice', [{ name: 'a', bytes: text }])
  await until('the fetch', () => xmsg.requests.length > 0)
  t.equal(home.host.idleSeconds(), 0)
  release(false)
  await until('the node to be idle', () => home.host.idleSeconds() > 0)
  t.equal(xmsg.requests.length, 4, 'only once the last range has come')
})

t.test('a refusal to serve reaches the reader, and the fetch succeeds once it is lifted', async (t) => {
  const { xmsg, alice } = await pair(t)
  xmsg.allow = ['send']
  const { id } = await xmsg.send('alice', [{ name: 'a', bytes: Buffer.from('a') }])
  await until('a first failure', () => xmsg.requests.length > 0)
  t.match(await alice.read(id), { error: 'unavailable', detail: /has not arrived: the peer xmsg .* refused/ })
  xmsg.allow = ['send', 'reply']
  t.match(await alice.read(id), { data: 'a' })
})
