// What a peer may answer, from the words of a newer xmsg to answers that are meant to do harm.
import { randomUUID } from 'node:crypto'
import { json } from 'node:stream/consumers'
import t from 'tap'
import { asPeer, clockedNode, drain } from '../../support/peers.js'
import { http, must } from '../../support/wire.js'
import { XmsgStandIn } from '../../support/xmsg-stand-in.js'

/** A node of ours, and a peer that answers each request as `peer.answers` says: `[status, body]`. */
async function pair(t) {
  const home = await clockedNode(t)
  const peer = await XmsgStandIn.start(t, home)
  peer.intercept = async (request, response) => {
    if (!peer.answers) return false
    const [status, body] = peer.answers(request.method === 'POST' ? await json(request) : undefined)
    return response.writeHead(status).end(typeof body === 'string' ? body : JSON.stringify(body))
  }
  await home.boot({ peer })
  return { home, peer, alice: await home.harness.join('alice') }
}

const taken = ({ id }, outcome, sessionId = 'x') => [
  202,
  { sessionId, fromName: 'x', bytes: 1, messageId: id, outcome },
]
const session = (fields) => ({ id: randomUUID(), kind: 'instance', status: 'live', user: 'u', ...fields })

t.test("a newer xmsg's words are understood", async (t) => {
  const { peer, alice } = await pair(t)
  const child = `${randomUUID()}/helper`
  peer.answers = () => [
    200,
    [session({ id: child, kind: 'subagent', status: 'registered' }), session({ id: 'b', status: 'seen' })],
  ]
  const { recipients, nodes } = await alice.call('list', { node: 'peer' })
  t.same(nodes, [{ node: peer.name, status: 'ok' }])
  t.same(
    recipients.map(({ address, kind, status }) => [address, kind, status]),
    [child, 'b'].map((id) => [`${id}@${peer.name}`, 'instance', 'live']),
  )

  let sent
  for (const [theirs, ours] of Object.entries({ delivery_unknown: 'pending', accepted: 'queued' })) {
    peer.answers = (message) => taken(message, theirs, child)
    sent = must(await alice.send(`${child}@peer`))
    t.same([sent.outcome, sent.address], [ours, `${child}@${peer.name}`], theirs)
  }
  for (const push_outcome of ['accepted', 'relayed']) {
    peer.answers = () => [200, { push_outcome }]
    t.equal(must(await alice.reply(sent.message_id)).reply.pushOutcome, 'pushed', push_outcome)
  }
})

t.test('many lists leave a peer that counts them with messages enough of its rate for a send', async (t) => {
  const { peer, alice } = await pair(t)
  peer.answers = (message) => {
    if (peer.requests.length > 60) return [429, { error: 'rate_limited', detail: 'too many' }]
    return message ? taken(message, 'queued') : [200, [session({ label: 'bob' })]]
  }
  for (let turn = 0; turn < 100; turn++) {
    const { recipients } = await alice.call('list', { node: 'peer' })
    if (recipients[0]?.label !== 'bob') t.fail(`list ${turn} lacks bob`)
  }
  t.match(await alice.send('bob@peer'), { outcome: 'queued' })
})

t.test(
  "a peer's lists do not count against its messages here, and its rates ignore the time of day",
  async (t) => {
    const { home, peer } = await pair(t)
    const list = async () => (await asPeer(peer, home, '/fed/v2/sessions?v=2')).status
    const statuses = []
    while (statuses.length < 61) statuses.push(await list())
    t.same(statuses, [...Array(60).fill(200), 429])
    t.equal((await peer.send('alice', [])).status, 202)
    t.equal((await drain(home)).length, 1)

    home.clock.now -= 3600
    const monotonic = performance.now.bind(performance)
    t.capture(performance, 'now', () => monotonic() + 61_000)
    t.equal(await list(), 200, 'a minute later, though the clock has stepped back an hour')
  },
)

t.test('when a peer stores a message and then fails, the retry has the same id', async (t) => {
  const { peer, alice } = await pair(t)
  const ids = []
  const send = () => alice.send('bob@peer', undefined, { idempotency_key: 'once' })
  peer.answers = ({ id }) => (ids.push(id), [500, { error: 'internal', detail: 'after the commit' }])
  t.match(await send(), { error: 'peer_unreachable', detail: /after the commit/ })
  peer.answers = (message) => (ids.push(message.id), taken(message, 'queued'))
  const { message_id } = must(await send())
  t.same(ids, [message_id, message_id])
})

t.test('a malformed or enormous answer makes the peer unreachable', async (t) => {
  const { peer, alice } = await pair(t)
  const deep = '['.repeat(30_000) + ']'.repeat(30_000)
  for (const [answer, detail] of [
    [[200, Array(40_000).fill({})], /missing field id/],
    [[200, `[${'{},'.repeat(3_000_000)}{}]`], /too many values/],
    [[200, `"${'x'.repeat(17 * 2 ** 20)}"`], /longer than/],
    [[200, { sessions: [] }], /not a list/],
    [[500, deep], /HTTP 500 \[+$/],
    [[302, '\u001b[2Jelsewhere'], /HTTP 302 +\[2Jelsewhere$/],
  ]) {
    peer.answers = () => answer
    const { nodes } = must(await alice.call('list', { node: 'peer' }))
    t.match(nodes, [{ status: 'unreachable', detail }], String(detail))
    t.ok(nodes[0].detail.length < 1200)
    t.match(await alice.send('bob@peer'), { error: 'peer_unreachable' })
  }
})

t.test('a peer with 22,000 parked sessions has its live agents listed', async (t) => {
  const { home, peer, alice } = await pair(t)
  const parked = Array.from({ length: 22_000 }, (_, age) =>
    session({
      status: 'parked',
      label: `${age}`.padEnd(64, '.'),
      harness: 'opencode',
      last_seen: home.clock.now - age,
    }),
  )
  peer.answers = () => [200, [...parked.reverse(), session({ label: 'bob' })]]
  t.match(await alice.call('list', { node: 'peer' }), { recipients: { length: 1, 0: { label: 'bob' } } })
  const lately = await alice.call('list', { node: 'peer', status: 'inactive', within: 9 })
  t.equal(lately.recipients.length, 10, 'and those that were parked last')
})

t.test('more sends at once than a peer would take in a minute are refused here', async (t) => {
  const { home, peer } = await pair(t)
  let release
  const released = new Promise((resolve) => (release = resolve))
  peer.intercept = () => released
  const sends = Array.from({ length: 65 }, () =>
    http(home.sockets.http, 'POST', '/v1/messages', { json: { to: 'bob@peer', text: 'x', from: 'ci' } }),
  )
  t.match((await Promise.race(sends)).json, { error: 'rate_limited', detail: /already on their way/ })
  release(false)
  t.equal((await Promise.all(sends)).filter(({ status }) => status === 202).length, 64)
})
