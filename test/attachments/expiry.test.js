import { randomBytes } from 'node:crypto'
import { once } from 'node:events'
import { buffer } from 'node:stream/consumers'
import t from 'tap'
import { clockedHost, IDEMPOTENCY_TTL, pluginRows, REPLY_TTL } from '../support/clocked.js'
import { http, must, openSession, startRequest } from '../support/wire.js'

t.test(
  'a file lives exactly as long as its message, is gone until the sweep, and then leaves nothing',
  async (t) => {
    const { harness, clock, sweep, dbPath } = await clockedHost(t)
    const [alice, bob] = await harness.joinAll('alice', 'bob')
    const ref = await alice.attach('a.txt', 'text')
    const { message_id } = must(await alice.send('bob', [ref]))
    t.strictSame((await bob.call('list_attachments')).attachments, [
      { message_id, index: 0, attachment: ref, expires_at: clock.now + REPLY_TTL },
    ])

    clock.now += REPLY_TTL - 1
    await sweep()
    t.hasStrict(await bob.read(message_id), { data: 'text' })

    clock.now += 1
    t.hasStrict(await bob.read(message_id), { error: 'gone' })
    t.hasStrict(await bob.call('list_attachments', { message_id }), { error: 'gone' })
    t.same((await bob.call('list_attachments')).attachments, [])
    t.hasStrict(await bob.send('alice', [ref]), { error: 'not_found' })
    t.hasStrict(await bob.reply(message_id), { error: 'not_found' })
    t.same(
      await harness.call('poll', { wait: 0 }),
      { action: 'timeout' },
      'an expired message is not delivered',
    )

    await sweep()
    t.hasStrict(await bob.read(message_id), { error: 'not_found' })
    t.same(pluginRows(dbPath), {})
  },
)

t.test('staging and uploads last from their last use', async (t) => {
  const { harness, clock, sweep, dbPath } = await clockedHost(t)
  const alice = await harness.join('alice')
  const [again, once] = [await alice.attach('a', 'again'), await alice.attach('b', 'once')]
  must(await alice.chunk('moving', 0, 'a'))
  must(await alice.chunk('idle', 0, 'a'))
  clock.now += IDEMPOTENCY_TTL - 1
  await alice.attach('a', 'again')
  must(await alice.chunk('moving', 1, 'b'))
  clock.now += 1

  for (const moment of ['before the sweep', 'after it']) {
    const readable = (ref) => alice.call('read_attachment', { sha256: ref.sha256 })
    t.hasStrict(await readable(again), { data: 'again' }, moment)
    t.hasStrict(await readable(once), { error: 'not_found' }, moment)
    t.hasStrict(await alice.call('upload_status', { upload: 'moving' }), { size: 2 }, moment)
    t.match(await alice.chunk('idle', 1, 'b'), { error: 'conflict', detail: /size=0/ }, moment)
    await sweep()
  }
  clock.now += IDEMPOTENCY_TTL
  await sweep()
  t.same(pluginRows(dbPath), {})
})

t.test('an expired upload can start anew under its id before any sweep', async (t) => {
  const { harness, clock } = await clockedHost(t)
  const alice = await harness.join('alice')
  must(await alice.chunk('u', 0, 'old'))
  clock.now += IDEMPOTENCY_TTL
  must(await alice.chunk('u', 0, 'new'))
  const { attachment } = must(await alice.call('attach', { upload: 'u', name: 'n' }))
  t.hasStrict(await alice.call('read_attachment', { sha256: attachment.sha256 }), { data: 'new' })
})

t.test('staged bytes count again once the message that carried them is gone', async (t) => {
  const options = { replyTtlSeconds: 10, maxStagedBytes: 10 }
  const { harness, clock, sweep } = await clockedHost(t, options)
  const alice = await harness.join('alice')
  const sent = must(
    await alice.send('alice', [await alice.attach('a', '12345678')], { idempotency_key: 'k' }),
  )
  must(await alice.chunk('u', 0, '12345'))
  must(await alice.call('upload_abort', { upload: 'u' }))
  clock.now += 10
  await sweep()
  t.match(await alice.chunk('u', 0, '12345'), { error: 'storage_full', detail: /--max-staged-bytes/ })
  const again = await alice.send('alice', [await alice.attach('a', '12345678')], { idempotency_key: 'k' })
  t.same(again, sent, 'and a key outlives its message')
})

t.test('a download that has begun outlasts the expiry and the replacement of its bytes', async (t) => {
  const { sockets, clock, sweep, dbPath } = await clockedHost(t)
  await openSession(sockets, 'alice')
  const body = randomBytes(4 * 2 ** 20)
  const upload = () => http(sockets.http, 'POST', '/v1/attachments?name=f', { body })
  const { json: ref } = await upload()
  const [response] = await once(
    startRequest(sockets.http, 'GET', `/v1/attachments/${ref.sha256}`).end(),
    'response',
  )
  await upload()
  clock.now += REPLY_TTL
  await sweep()
  t.ok((await buffer(response)).equals(body))
  await sweep()
  t.same(pluginRows(dbPath), {})
})

t.test('equal bytes are stored once, and may be streamed again at the edge of a quota', async (t) => {
  const size = 3 * 2 ** 20
  const { sockets, sweep, dbPath } = await clockedHost(t, { maxStagedBytes: size, maxStoreBytes: size })
  const upload = (body) => http(sockets.http, 'POST', '/v1/attachments?name=f&from=ci', { body })
  const body = randomBytes(size)
  t.equal((await upload(body)).status, 200)
  const rows = pluginRows(dbPath)
  t.equal((await upload(body)).status, 200)
  t.hasStrict(await upload(randomBytes(size)), { status: 507, json: { error: 'storage_full' } })
  await sweep()
  t.same(pluginRows(dbPath), rows)
})

t.test('a parked session can be reached and reclaimed for the reply TTL', async (t) => {
  const { harness, clock, sweep } = await clockedHost(t)
  const [alice, bob] = await harness.joinAll('alice', 'bob')
  must(await bob.call('detach'))
  clock.now += REPLY_TTL - 1
  await sweep()
  t.hasStrict(await alice.send('bob'), { outcome: 'queued' })
  clock.now += 1
  t.hasStrict(await alice.send('bob'), { error: 'not_found' })
  t.hasStrict(await harness.call('register', { session: 'bob', reclaim: bob.reclaim }), { error: 'denied' })
  clock.now += 10 * REPLY_TTL
  await sweep()
  t.hasStrict(await alice.send('alice'), { outcome: 'queued' }, 'a live session does not age')
})

t.test("a file that takes a collected one's place is never read as that one", async (t) => {
  const { harness, clock, sweep } = await clockedHost(t)
  const alice = await harness.join('alice')
  for (const [offset, text] of ['the old bytes', 'some new ones'].entries()) {
    const { sha256 } = await alice.attach('a', text)
    t.equal((await alice.call('read_attachment', { sha256, offset })).data, text.slice(offset))
    clock.now += IDEMPOTENCY_TTL
    await sweep()
  }
})
