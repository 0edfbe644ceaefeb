// A peer that misbehaves gains nothing, and harms nobody else.
import t from 'tap'
import { audit } from '../../../dist/attachments/store/audit.js'
import { pluginRows, REPLY_TTL } from '../../support/clocked.js'
import { until } from '../../support/daemon.js'
import { arrival, asPeer, clockedNode, drain, progress, startAsPeer, withFiles } from '../../support/peers.js'
import { MIB, seededBytes, withDatabase } from '../../support/store.js'
import { http, must } from '../../support/wire.js'
import { refTo, XmsgStandIn } from '../../support/xmsg-stand-in.js'

async function nodes(t, options) {
  const home = await clockedNode(t)
  const [bad, good] = [await XmsgStandIn.start(t, home), await XmsgStandIn.start(t, home)]
  await home.boot({ bad: withFiles(bad), good: withFiles(good) }, options)
  const [alice, carol] = await home.harness.joinAll('alice', 'carol')
  return { home, bad, good, alice, carol }
}

/** Once its messages have expired, the store is as if they had never come. */
async function leavesNothing(t, home) {
  t.same(withDatabase(home.dbPath, audit), [])
  home.clock.now += REPLY_TTL
  await until(
    'an empty store',
    async () => (await home.sweep(), Object.keys(pluginRows(home.dbPath)).length === 0),
  )
  t.same(pluginRows(home.dbPath), {})
}

const bytes = seededBytes(1, MIB + 1000)
const whole = { 'content-range': `bytes 0-${bytes.length - 1}/${bytes.length}` }
const altered = Buffer.concat([bytes.subarray(0, -1), Buffer.from([~bytes.at(-1)])])

t.test(
  'wrong bytes, too many, too few or none are never served, and the next read fetches afresh',
  async (t) => {
    const { home, bad, alice } = await nodes(t)
    const faults = [
      [/do not match its SHA-256/, whole, altered],
      [/too many bytes/, whole, Buffer.concat([bytes, Buffer.from('x')])],
      [/too few bytes/, whole, bytes.subarray(0, -1)],
      [/another range/, { 'content-range': `bytes 0-9/10` }, bytes.subarray(0, 10)],
      [/too many bytes/, {}, Buffer.concat([bytes, bytes])],
      [/an empty range/, {}, ''],
    ]
    const ids = []
    bad.intercept = ({ url }, response) => {
      const [, headers, body] = faults[url.match(/\d+(?=$|\?)/)[0]]
      return response.writeHead(200, headers).end(body)
    }
    for (const group of [4, 6]) {
      // A node that has answered without Content-Range is asked for ranges, so those faults come in a second message.
      const { id } = await bad.send('alice', Array(group).fill({ name: 'a', bytes }))
      for (let index = group === 4 ? 0 : 4; index < group; index++) {
        t.match(await alice.read(id, index), { error: 'integrity', detail: faults[index][0] })
        t.match(await progress(alice, id, index), { arrived: false, detail: faults[index][0] })
      }
      ids.push(id)
    }
    const { sha256 } = refTo('a', bytes)
    t.match(await alice.call('read_attachment', { sha256 }), { error: 'integrity' })
    t.match(await alice.send('carol', [refTo('a', bytes)]), { error: 'integrity' })

    // In one range each. In xmsg's small ones the ten files would use up its rate, and the read could stay pending.
    bad.intercept = (_request, response) => response.writeHead(200).end(bytes)
    t.ok(bytes.equals(await alice.readAll(ids[0], 0)))
    await leavesNothing(t, home)
  },
)

t.test(
  'the hash of a file that a local agent holds gains nothing, for the peer or for the recipient',
  async (t) => {
    const { home, bad, alice, carol } = await nodes(t)
    const secret = await carol.attach('secret', 'the secret')
    const { id } = await bad.send('alice', [{ name: 'guess', bytes: Buffer.from('any 10 b..'), ref: secret }])
    t.match(await alice.read(id), { error: 'integrity' })
    t.match(await alice.call('read_attachment', { sha256: secret.sha256 }), { error: 'integrity' })
    t.match(await alice.reply(id, [secret]), { error: 'integrity' }, 'it cannot be sent back')
    t.match(await asPeer(bad, home, `/fed/v2/attachments/${id}/0`), { status: 403 })
    t.match(await carol.read(id), { error: 'denied' })
    t.match(await progress(carol, id), { error: 'denied' })
    t.match(await carol.call('read_attachment', { sha256: secret.sha256 }), { data: 'the secret' })
    await leavesNothing(t, home)
  },
)

t.test('a peer fetches only what went to it, and revokes only what came from it', async (t) => {
  const { home, bad, good, alice } = await nodes(t)
  const refs = [await alice.attach('a', 'for good alone')]
  const toGood = must(await alice.send('rusty@good', refs)).message_id
  const toNobody = must(await alice.send('carol', refs)).message_id
  const fromGood = (await good.send('alice', [{ name: 'b', bytes: Buffer.from('b') }])).id
  await arrival(alice, fromGood)
  const ask = (as, id, method = 'GET', rest = '0') =>
    asPeer(as, home, `/fed/v2/attachments/${id}/${rest}`, undefined, { method })
  for (const id of [toGood, toNobody, fromGood]) {
    for (const [method, rest] of [['GET'], ['GET', '0?offset=0'], ['DELETE']]) {
      t.equal((await ask(bad, id, method, rest)).json.error, 'denied', `${method} ${rest}`)
    }
  }
  t.equal((await ask(good, toGood, 'DELETE')).status, 403, 'nor may a recipient revoke at the origin')
  for (const rest of ['1', 'x', '-0']) t.equal((await ask(good, toGood, 'GET', rest)).status, 404)
  t.equal(String((await ask(good, toGood)).bytes), 'for good alone')
  t.match(await alice.read(fromGood), { data: 'b' })
})

t.test('a trickle and silence hold up nobody else, and a read of them is pending', async (t) => {
  const { home, bad, good, alice, carol } = await nodes(t)
  bad.intercept = ({ url }, response) => {
    if (!url.endsWith('/0')) return url.includes('/attachments/')
    const timer = setInterval(() => response.write('x'), 50)
    return response.writeHead(200, whole).on('close', () => clearInterval(timer))
  }
  const { id } = await bad.send('alice', Array(8).fill({ name: 'slow.bin', bytes }))
  const { id: question } = await bad.send('alice', [])
  const ourReply = must(await alice.reply(question)).reply.pushedMessageId
  const { id: reply } = await bad.reply(ourReply, [{ name: 'slow.bin', bytes }])
  const ref = refTo('slow.bin', bytes)
  const waiting = Promise.all([
    alice.read(id, 0),
    alice.read(id, 1),
    alice.call('read_attachment', { sha256: ref.sha256 }),
    http(home.sockets.http, 'GET', `/v1/messages/${reply}/attachments/0`),
    alice.send('carol', [ref]),
  ])

  const other = await good.send('carol', [{ name: 'quick', bytes: Buffer.from('quick') }])
  t.match(await carol.read(other.id), { data: 'quick' })
  t.match(await alice.send('rusty@bad'), { outcome: 'delivered' })
  t.same(
    (await alice.call('list_attachments', { message_id: id })).attachments.map(({ index, attachment }) => [
      index,
      attachment,
    ]),
    [...Array(8).keys()].map((index) => [index, ref]),
  )
  t.equal((await alice.call('list_attachments')).attachments.length, 9)

  const [trickling, silent, byHash, overHttp, forward] = await waiting
  for (const answer of [trickling, silent, byHash, overHttp.json])
    t.strictSame(answer, { status: 'pending', state: 'pending' })
  t.equal(overHttp.status, 202)
  t.match(forward, { error: 'unavailable', detail: /slow.bin is still arriving .* \(\d+ of 1049576 bytes\)/ })
  t.ok((await progress(alice, id)).received > 0)
  t.match((await http(home.sockets.http, 'GET', `/v1/messages/${reply}/attachments/0/progress`)).json, {
    attachment: ref,
    arrived: false,
  })
  t.equal(
    bad.requests.filter((request) => request.startsWith('GET')).length,
    3,
    'two fetches at once, and one more for a reader',
  )
  await leavesNothing(t, home)
})

t.test('past its quota or the size limit a message is refused whole, until a file is gone', async (t) => {
  const { home, bad, good, alice } = await nodes(t, {
    maxAttachmentBytes: 1000,
    maxPeerBytes: 2500,
    maxStoreBytes: 4200,
  })
  const file = (size, seed = 1) => ({ name: 'f', bytes: seededBytes(seed, size) })
  const arrived = await bad.send('alice', [file(1000)])
  await arrival(alice, arrived.id)
  bad.allow = []
  const stuck = await bad.send('alice', [file(1000, 2)])
  t.match((await bad.send('alice', [file(1), file(500)])).json, {
    error: 'storage_full',
    detail: /2000 bytes there, and 501 more .* --max-peer-bytes \(2500/,
  })
  t.match((await bad.send('alice', [file(1001)])).json, {
    error: 'payload_too_large',
    detail: /--max-attachment-bytes/,
  })
  t.equal((await drain(home)).length, 2)
  t.equal(
    (await good.send('alice', [file(1000, 3), file(1000, 4)])).status,
    202,
    'another peer has its own quota',
  )
  t.match(
    (await good.send('alice', [file(300)])).json,
    { detail: /--max-store-bytes/ },
    'awaited bytes count for the store',
  )

  bad.expire(stuck.id)
  t.match(await alice.read(stuck.id), { error: 'gone', detail: /on the node that sent it/ })
  t.equal((await bad.send('alice', [file(1), file(500)])).status, 202)
  await leavesNothing(t, home)
})

t.test('files that could never be fetched are not accepted', async (t) => {
  const home = await clockedNode(t)
  const hidden = await XmsgStandIn.start(t, home)
  await home.boot({ hidden: { ...withFiles(hidden), port: null } })
  await home.harness.join('alice')
  const { json } = await hidden.send('alice', [{ name: 'f', bytes: Buffer.from('f') }])
  t.match(json, { error: 'service_unavailable', detail: /no address for the sending node/ })
})

t.test('a peer may leave only so many files waiting, and open only so many streams', async (t) => {
  const { home, bad, alice } = await nodes(t, { maxAttachmentsPerMessage: 16, maxAttachmentBytes: 32 * MIB })
  bad.intercept = ({ method }) => method === 'GET'
  const now = performance.now.bind(performance)
  let ahead = 0
  t.capture(performance, 'now', () => now() + ahead)
  let answer
  for (let sent = 0; sent < 63; sent++, ahead += 4000)
    answer = await bad.send('alice', Array(16).fill({ name: 'f', bytes: Buffer.alloc(0) }))
  t.match(answer.json, { error: 'service_unavailable', detail: /992 files .* the limit is 1000/ })

  bad.maxFileBytes = Infinity
  const { json: ref } = await http(home.sockets.http, 'POST', '/v1/attachments?name=big&from=ci', {
    body: Buffer.alloc(24 * MIB),
  })
  const { json } = await http(home.sockets.http, 'POST', '/v1/messages', {
    json: { to: 'rusty@bad', text: 'x', from: 'ci', attachments: [ref] },
  })
  t.equal(json.outcome, 'delivered', json.detail)
  const open = () => startAsPeer(bad, home, `/fed/v2/attachments/${json.message_id}/0`)
  const streams = []
  while (streams.length < 9) streams.push(await open())
  t.same(
    streams.map(({ statusCode }) => statusCode),
    [...Array(8).fill(200), 429],
  )
  t.match(await alice.send('rusty@bad'), { outcome: 'delivered' })
  for (const stream of streams) stream.destroy()
})
