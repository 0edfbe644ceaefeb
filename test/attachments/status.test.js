import t from 'tap'
import { clockedHost } from '../support/clocked.js'
import { attachAndSend, revoke } from '../support/store.js'
import { http, must, openSession } from '../support/wire.js'

const box = await clockedHost(t)
const { harness, clock, sockets } = box
const [alice, bob, carol] = await harness.joinAll('alice', 'bob', 'carol')

const statusOf = async (session, message_id) => must(await session.call('message_status', { message_id }))
const readTimes = async (session, id) =>
  (await statusOf(session, id)).attachments.map(({ read_at }) => read_at)

t.test('both parties see the outcome, and when each file was first read or revoked', async (t) => {
  const refs = [await alice.attach('a', 'first'), await alice.attach('b', 'second')]
  const { message_id } = must(await alice.send('bob', refs))
  t.strictSame(await statusOf(alice, message_id), {
    status: 'ok',
    outcome: 'queued',
    attachments: refs.map((attachment, index) => ({ index, attachment })),
  })

  must(await harness.call('ack', { session: 'bob', message_id: (await harness.call('poll')).message_id }))
  const readAt = ++clock.now
  must(await bob.read(message_id, 1))
  clock.now += 1
  must(await bob.read(message_id, 1))
  must(await revoke(alice, message_id))
  for (const party of [alice, bob]) {
    t.strictSame(await statusOf(party, message_id), {
      status: 'ok',
      outcome: 'delivered',
      attachments: [
        { index: 0, attachment: refs[0], revoked_at: clock.now },
        { index: 1, attachment: refs[1], read_at: readAt, revoked_at: clock.now },
      ],
    })
  }
})

t.test('a read by hash counts, and so does a forward that is sent', async (t) => {
  const [read, forwarded] = [await alice.attach('a', 'by hash'), await alice.attach('b', 'forwarded')]
  const { message_id } = must(await alice.send('bob', [read, forwarded]))
  must(await alice.read(message_id))
  must(await alice.call('read_attachment', { sha256: read.sha256 }))
  t.equal((await bob.read(message_id, 0, { offset: 99 })).error, 'bad_request')
  t.equal((await bob.send('nobody', [forwarded])).error, 'not_found')
  t.strictSame(
    await readTimes(alice, message_id),
    [undefined, undefined],
    "not the sender's reads, nor failures",
  )

  must(await bob.call('read_attachment', { sha256: read.sha256 }))
  clock.now += 1
  must(await bob.send('carol', [read, forwarded]))
  t.strictSame(await readTimes(alice, message_id), [clock.now - 1, clock.now])
})

t.test('over HTTP only an answer with bytes counts', async (t) => {
  await openSession(sockets, 'dave')
  for (const [query, headers] of [[''], ['?offset=1'], ['?format=json'], ['', { range: 'bytes=1-' }]]) {
    const id = await attachAndSend(alice, 'dave', 'a', 'some text')
    const path = `/v1/messages/${id}/attachments/0`
    t.equal((await http(sockets.http, 'HEAD', path + query, { headers })).status, 200)
    t.equal((await http(sockets.http, 'GET', path, { headers: { 'if-none-match': '*' } })).status, 304)
    t.equal((await http(sockets.http, 'GET', path, { headers: { range: 'bytes=99-' } })).status, 416)
    t.strictSame(await readTimes(alice, id), [undefined])
    await http(sockets.http, 'GET', path + query, { headers })
    const { json } = await http(sockets.http, 'GET', `/v1/messages/${id}/status`)
    t.equal(json.attachments[0].read_at, clock.now)
  }
})

t.test('a listing with details names the other party, but not to an outsider', async (t) => {
  const { message_id: question } = must(await alice.send('bob'))
  const ref = await bob.attach('a', 'an answer')
  const message_id = must(await bob.reply(question, [ref])).reply.pushedMessageId
  const listed = async (session, details) =>
    must(await session.call('list_attachments', { message_id, details })).attachments
  const [plain] = await listed(alice)
  must(await carol.read(message_id))

  const read_at = clock.now
  t.strictSame(await listed(alice, true), [
    { ...plain, direction: 'received', other_party: `bob · ${bob.address}`, read_at },
  ])
  t.strictSame(await listed(bob, true), [
    { ...plain, direction: 'sent', other_party: `alice · ${alice.address}`, read_at },
  ])
  t.strictSame(await listed(carol, true), [plain])
  t.strictSame(Object.keys(plain), ['message_id', 'index', 'attachment', 'expires_at'])
})
