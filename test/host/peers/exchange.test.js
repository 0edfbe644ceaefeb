import { writeFileSync } from 'node:fs'
import { join } from 'node:path'
import t from 'tap'
import { until } from '../../support/daemon.js'
import { startMcp } from '../../support/mcp.js'
import { drain, node } from '../../support/peers.js'
import { http, must } from '../../support/wire.js'

const [east, west] = [await node(t), await node(t)]
await Promise.all([east.boot({ west }), west.boot({ east })])
const alice = await east.harness.join('alice')
let bob = await west.harness.join('bob')

const directions = () => [
  { from: alice, to: bob, home: east, away: west, name: 'bob@west' },
  { from: bob, to: alice, home: west, away: east, name: 'alice@east' },
]

t.test('text is sent and answered in both directions', async (t) => {
  for (const { from, to, home, away, name } of directions()) {
    const { message_id, address, outcome } = must(await from.send(name))
    t.same([address, outcome], [to.address, 'queued'])
    const shown = name.replace(/@.*/, `@${away.name}`)
    await until('the log to name the recipient', () => home.daemon.stderr.includes(`"to":"${shown}"`))
    t.match(await drain(away), { length: 1, 0: { message_id, envelope: new RegExp(`ref=${from.address} `) } })
    const { reply } = must(await to.reply(message_id))
    t.equal(reply.pushOutcome, 'pushed')
    t.match(await drain(home), { length: 1, 0: { message_id: reply.pushedMessageId, text: 'an answer' } })
    t.match((await from.call('replies', { message_id })).replies, [
      { pushedMessageId: reply.pushedMessageId },
    ])
    must(await from.reply(reply.pushedMessageId))
    must(await from.reply(message_id))
    must(await from.send(to.address))
    t.equal((await drain(away)).length, 3, 'an answer, a follow-up, and a send by the real name')
  }
})

t.test('an anonymous sender reads the answer from its own node', async (t) => {
  const { json } = await http(east.sockets.http, 'POST', '/v1/messages', {
    json: { to: 'bob@west', text: 'x', from: 'ci' },
  })
  t.match(await drain(west), [{ from_name: `ci · anon@${east.name}` }])
  t.match(await bob.reply(json.message_id), { reply: { pushOutcome: null } })
  t.match((await alice.call('replies', { message_id: json.message_id })).replies, [{ text: 'an answer' }])
})

t.test('list shows the recipients of peers', async (t) => {
  const { recipients, nodes } = await alice.call('list')
  t.same(
    recipients.map(({ address }) => address),
    [alice.address, bob.address],
  )
  t.same(
    nodes,
    [east, west].map(({ name }) => ({ node: name, status: 'ok' })),
  )
  t.match((await alice.call('list', { node: 'west' })).recipients, {
    length: 1,
    0: { label: 'bob', user: west.name },
  })
})

t.test("the peer's refusal is passed on, and frees the key", async (t) => {
  t.match(await alice.send('nobody@west', undefined, { idempotency_key: 'free' }), {
    error: 'not_found',
    detail: /west/,
  })
  must(await alice.send('bob@west', undefined, { idempotency_key: 'free' }))
  t.equal((await drain(west)).length, 1)
})

t.test('files are refused in each direction, for a send and for a reply', async (t) => {
  for (const { from, to, home, away, name } of directions()) {
    const refs = [await from.attach('a.txt', 'stays here')]
    const refused = { error: 'unavailable', detail: /files do not cross/ }
    const key = { idempotency_key: 'files' }
    const { message_id } = must(await to.send(from.address))
    await drain(home)
    t.match(await from.send(name, refs, key), refused)
    t.match(await from.reply(message_id, refs, key), refused)
    t.same(await drain(away), [])
    t.same((await from.call('replies', { message_id })).replies, [])
    t.same((await from.call('list_attachments')).attachments, [])

    must(await from.send(name, [], key))
    must(await from.reply(message_id, undefined, key))
    t.equal((await drain(away)).length, 2, 'the text alone goes through under the same key')
    must(await from.send(from.address, refs))
    t.match(await drain(home), [{ attachments: refs }], 'the staged file can still be sent at home')
  }
})

t.test('the command line and the MCP server say why files are refused', async (t) => {
  writeFileSync(join(east.dir, 'a.txt'), 'a')
  t.match(await east.run(['send', 'bob@west', 'a.txt', '--as', 'cli']), {
    code: 1,
    stderr: /unavailable.*files do not cross/,
  })
  const mcp = await startMcp(t, east, ['--as', 'mcp'], { env: { XMSG_FED_KEY: join(east.dir, 'fed-key') } })
  const send = (path) => mcp.call('send', { to: 'bob@west', text: 'x', attachments: [{ path }] })
  await t.rejects(send('a.txt'), { code: 'unavailable', message: /files do not cross/ })
  await t.rejects(send('fed-key'), { code: 'denied' })
  t.same(await drain(west), [])
})

t.test('a retry delivers once, after a lost answer and a restart of the receiver', async (t) => {
  const { message_id } = must(await alice.send('bob@west'))
  await drain(west)
  const key = { idempotency_key: 'lost' }
  for (const attempt of [
    () => alice.send('bob@west', undefined, key),
    () => alice.reply(message_id, undefined, key),
  ]) {
    await alice.call('list')
    west.link.muted = true
    t.match(await attempt(), { error: 'peer_unreachable' })
    west.link.muted = false
    const [first] = await drain(west)
    t.match(
      await bob.reply(first.message_id),
      { reply: { pushOutcome: 'pushed' } },
      'it can be answered meanwhile',
    )
    await drain(east)

    await west.daemon.stop('SIGKILL')
    t.match(await attempt(), { error: 'peer_unreachable' }, 'a stopped peer')
    t.match((await alice.call('list')).nodes[1], { status: 'unreachable' })
    await west.boot()
    bob = await west.harness.join('bob', bob.reclaim)
    const answer = must(await attempt())
    t.equal(answer.message_id ?? answer.reply.pushedMessageId, first.message_id)
    t.same(await attempt(), answer)
    t.same(await drain(west), [])
  }
})

t.test('an MCP call that is made again after a lost answer delivers once', async (t) => {
  const mcp = await startMcp(t, east, ['--as', 'mcp'])
  const send = () => mcp.call('send', { to: 'bob@west', text: 'once' })
  await mcp.call('list')
  west.link.muted = true
  await t.rejects(send(), { code: 'peer_unreachable' })
  west.link.muted = false
  const [first] = await drain(west)
  t.equal((await send()).message_id, first.message_id)
  t.same(await drain(west), [])
})

t.test('a silent peer times out, and holds up nobody else', async (t) => {
  west.link.silent = true
  let settled = false
  const send = () => alice.send('bob@west', undefined, { idempotency_key: 'slow' })
  const slow = Promise.all([send().finally(() => (settled = true)), alice.call('list')])
  must(await alice.send('alice'))
  t.match(await send(), { outcome: 'pending' }, 'a retry meanwhile')
  t.notOk(settled)
  t.match(await slow, [
    { error: 'peer_unreachable', detail: /within 5 s/ },
    { nodes: [{}, { status: 'timeout' }] },
  ])
})
