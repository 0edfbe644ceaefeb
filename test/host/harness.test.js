import t from 'tap'
import { sandbox } from '../support/daemon.js'
import { http, must, openHarness, openLines } from '../support/wire.js'

const box = sandbox(t)
await box.serve()
const HINT = 'reply with the xmsg reply tool (tools: send, reply, list, replies)'

async function connected(t) {
  const harness = await openHarness(box.sockets)
  t.teardown(() => harness.close())
  return harness
}

t.test('a message is delivered, offered until its ack, and answered', async (t) => {
  const harness = await connected(t)
  const polled = harness.call('poll')
  const [alice, bob] = await harness.joinAll('alice', 'bob')
  t.match(await harness.call('poll'), { error: 'conflict' }, 'one poll at a time')
  const request = { to: 'bob', text: 'hi', idempotency_key: 'k' }
  const { message_id, ...sent } = await alice.call('send', request)
  t.same(sent, { status: 'ok', address: bob.address, outcome: 'queued' })

  const from_name = `alice · ${alice.address}`
  const envelope = `[xmsg] from=${from_name} ref=${alice.address} message_id=${message_id} — ${HINT}\n\nhi`
  const delivery = {
    action: 'deliver',
    session: 'bob',
    address: bob.address,
    message_id,
    from_name,
    text: 'hi',
    envelope,
  }
  t.same(await polled, delivery)
  t.same(await harness.call('poll'), delivery)
  t.match(await alice.call('ack', { message_id }), { error: 'not_found' })
  must(await bob.call('ack', { message_id }))
  t.match(await bob.call('ack', { message_id }), { error: 'not_found' })
  t.match(await alice.call('send', request), { message_id, outcome: 'delivered' })

  const waiting = harness.call('replies', { message_id, wait: 30 })
  const { reply } = must(await bob.reply(message_id))
  t.match(reply, { seq: 1, messageId: message_id, replierSessionId: bob.reclaim.id, pushOutcome: 'pushed' })
  t.same((await waiting).replies, [reply])
  t.same((await harness.call('replies', { message_id, after: 1 })).replies, [])
  t.equal(
    (await harness.call('poll')).envelope,
    `[xmsg] reply to message_id=${message_id} — message_id=${reply.pushedMessageId}; ${HINT}\n\nan answer`,
  )
  const status = (id) => http(box.sockets.http, 'GET', `/v1/messages/${id}`)
  const { createdAt, ...described } = (await status(message_id)).json
  t.ok(createdAt <= reply.createdAt)
  t.strictSame(described, {
    id: message_id,
    sessionId: bob.reclaim.id,
    fromName: from_name,
    bytes: 2,
    outcome: 'delivered',
    threadId: message_id,
    replies: [reply],
  })
  t.match((await status(reply.pushedMessageId)).json, { outcome: 'queued', threadId: message_id })
})

t.test('sessions take turns', async (t) => {
  const harness = await connected(t)
  const [busy] = await harness.joinAll('busy', 'quiet')
  for (const to of ['busy', 'busy', 'quiet']) must(await busy.send(to))
  t.same([(await harness.call('poll')).session, (await harness.call('poll')).session], ['busy', 'quiet'])
})

t.test('a reclaim restores the address and the queue, and replaces the secret', async (t) => {
  const [first, second] = [await connected(t), await connected(t)]
  const dana = await first.join('dana')
  const again = (reclaim) => second.call('register', { session: 'dana-2', reclaim })
  t.match(await first.call('register', { session: 'dana' }), { error: 'conflict' })
  t.match(await again(dana.reclaim), { error: 'live_elsewhere' })
  t.match(await again({ ...dana.reclaim, secret: 'wrong' }), { error: 'denied' })
  const { message_id } = must(await dana.send('dana'))
  await first.call('poll')
  await first.close()

  const back = await second.join('dana-2', dana.reclaim)
  t.equal(back.address, dana.address)
  t.hasStrict(await second.call('poll'), { session: 'dana-2', message_id })
  must(await back.call('ack', { message_id }))
  t.same(await second.call('poll', { wait: 0 }), { action: 'timeout' }, 'it was queued once')
  must(await back.call('detach'))
  t.match(await back.send('dana-2'), { error: 'denied' })
  t.match(await again(dana.reclaim), { error: 'denied' })
})

t.test('a released session is gone for good, and replies to it are only stored', async (t) => {
  const harness = await connected(t)
  const [eve, frank] = await harness.joinAll('eve', 'frank')
  const { message_id } = must(await eve.send('frank'))
  must(await eve.call('release'))
  t.match(await frank.send(eve.address), { error: 'gone' })
  t.match(await harness.call('register', { session: 'eve', reclaim: eve.reclaim }), { error: 'denied' })
  t.match(await frank.reply(message_id), { reply: { pushOutcome: 'sender_gone', pushedMessageId: null } })
})

t.test('a label names its live session, else the newest parked one; continues moves it', async (t) => {
  const harness = await connected(t)
  const sender = await harness.join('sender')
  await (await harness.join('twin')).call('detach')
  const newer = await harness.join('twin')
  t.equal((await sender.send('twin')).address, newer.address)
  must(await newer.call('detach'))
  t.equal((await sender.send(` twin@${harness.node} `)).address, newer.address)

  t.equal((await harness.call('continues', { from: 'sender', to: 'renamed' })).address, sender.address)
  t.match(await sender.send('twin'), { error: 'denied' })
  t.equal(
    (await harness.call('send', { session: 'renamed', to: 'renamed', text: 'x' })).address,
    sender.address,
  )
})

t.test('a label cannot pose as an address or break the envelope', async (t) => {
  const harness = await connected(t)
  const [poser, noisy] = await harness.joinAll('root@elsewhere', `"<a>\n\u202eb${'c'.repeat(99)}`)
  for (const [session, label] of [
    [poser, ''],
    [noisy, `ab${'c'.repeat(62)} · `],
  ]) {
    const { message_id } = must(await session.send(session.address))
    t.equal((await harness.call('poll')).from_name, label + session.address)
    must(await session.call('ack', { message_id }))
  }
})

t.test('a queue holds 100', async (t) => {
  const gina = await (await connected(t)).join('gina')
  const sent = await Promise.all(Array.from({ length: 101 }, () => gina.send('gina')))
  t.same(sent.map((answer) => answer.error).filter(Boolean), ['service_unavailable'])
  t.match(await gina.reply(sent[0].message_id), { reply: { pushOutcome: 'push_failed' } })
})

t.test('list filters by status, name and kind', async (t) => {
  const harness = await connected(t)
  const [here, away] = await harness.joinAll('here', 'away')
  must(await away.call('detach'))
  const listed = async (query) =>
    (await harness.call('list', query)).recipients.map((row) => `${row.address} ${row.status}`)
  t.same(await listed(), [`${here.address} live`])
  t.same(await listed({ status: 'inactive', name: 'away', within: 60 }), [`${away.address} parked`])
  t.same(await listed({ kind: 'service' }), [])
  t.match(await harness.call('list', { within: 5 }), { error: 'bad_request' })
  t.match(await harness.call('list', { node: 'nowhere' }), { error: 'not_found' })
  const { json } = await http(box.sockets.http, 'GET', `/v1/recipients?name=here&node=${harness.node}`)
  t.same(
    json.recipients.map(({ address, label, harness }) => [address, label, harness]),
    [[here.address, 'here', 'opencode']],
  )
  t.same(json.nodes, [{ node: harness.node, status: 'ok' }])
})

t.test('a subagent is known from its start to its end', async (t) => {
  const root = await (await connected(t)).join('root')
  const inbox = (as_agent) => root.call('inbox', { as_agent })
  t.match(await inbox('child'), { error: 'denied' })
  must(await root.call('subagent', { event: 'start', agent_id: 'child' }))
  t.same(await inbox('child'), { status: 'ok', address: root.address, messages: [] })
  t.match(await inbox(), { error: 'denied' })
  must(await root.call('subagent', { event: 'end', agent_id: 'child' }))
  t.match(await inbox('child'), { error: 'denied' })

  const ids = Array.from({ length: 257 }, (_, index) => `child-${index}`)
  await Promise.all(ids.map((agent_id) => root.call('subagent', { event: 'start', agent_id })))
  t.same(
    [(await inbox(ids[0])).error, (await inbox(ids[1])).status],
    ['denied', 'ok'],
    'the latest 256 are known',
  )
})

t.test(
  'frames written along with the hello run side by side, after the registrations before them',
  async (t) => {
    const lines = await openLines(box.sockets.register)
    const frames = [
      { harness: 'hermes', env: { kind: 'tmux', ref: '%1' } },
      { action: 'poll', request_id: 'poll' },
      { action: 'register', request_id: 'register', session: 'eager' },
      { action: 'send', request_id: 'send', session: 'eager', to: 'eager', text: 'x' },
    ]
    lines.write(frames.map((frame) => `${JSON.stringify(frame)}\n`).join(''))
    const answers = await Promise.all(frames.map(() => lines.next()))
    const outcomes = answers
      .slice(1)
      .map((answer) => `${answer.request_id} ${answer.status ?? answer.action}`)
    t.same(outcomes.sort(), ['poll deliver', 'register ok', 'send ok'])
    t.match(await lines.ask({ action: 'list' }), { error: 'bad_request', detail: /request_id/ })
    await lines.close()
  },
)
