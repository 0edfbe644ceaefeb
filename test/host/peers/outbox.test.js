import { readFileSync, renameSync, writeFileSync } from 'node:fs'
import { open } from 'node:fs/promises'
import Sqlite from 'better-sqlite3'
import t from 'tap'
import { stopWhenIdle } from '../../../dist/cli/daemon/on-demand.js'
import { REPLY_TTL } from '../../support/clocked.js'
import { until } from '../../support/daemon.js'
import {
  emptied,
  invite,
  joinWith,
  monotonicClock,
  pairedHosts,
  restartableHost,
} from '../../support/pairing.js'
import { asPeer, drain, identity, TEXT_ONLY } from '../../support/peers.js'
import { http, must, openHarness } from '../../support/wire.js'

const say = async (agent, to, text, more) =>
  must(await agent.send(to, undefined, { text, ...more })).message_id
const outcome = async (agent, message_id) => must(await agent.call('message_status', { message_id })).outcome
const texts = async (node) => (await drain(node)).map(({ text }) => text)

/** Edits a node's peers file by hand, and has it read again. */
function editPeers(node, edit) {
  const peers = JSON.parse(readFileSync(node.file('peers.json')))
  edit(peers)
  writeFileSync(node.file('peers.json'), JSON.stringify(peers))
  node.host.reloadPeers()
}

/** Changes a running node's database behind its back. */
function alter(node, sql) {
  new Sqlite(node.dbPath).exec(sql).close()
}

/** Holds up the next sync of a database in this process, until `release`. */
async function stallNextSync(t) {
  const file = await open(new URL(import.meta.url))
  await file.close()
  const handles = Object.getPrototypeOf(file)
  const { datasync } = handles
  const stall = {}
  const released = new Promise((resolve) => (stall.release = resolve))
  t.teardown(stall.release)
  stall.reached = new Promise((reached) => {
    handles.datasync = function () {
      handles.datasync = datasync
      reached()
      return released.then(() => this.datasync())
    }
  })
  return stall
}

const fillQueue = (agent) =>
  Promise.all(Array.from({ length: 100 }, () => say(agent, agent.address, 'filler')))

t.test('a refusal is an error while the sender waits, and a notice after that', async (t) => {
  const { server, laptop, alice } = await pairedHosts(t)
  const key = { idempotency_key: 'key' }
  t.match(await alice.send('carol@laptop', undefined, key), { error: 'not_found', detail: /laptop/ })
  t.same(await drain(server), [])

  await laptop.stop()
  const lost = await say(alice, 'carol@laptop', 'lost', key)
  t.equal(await say(alice, 'carol@laptop', 'lost', key), lost, 'a repeat is the same message')
  const json = { to: 'carol@laptop', text: 'x', from: 'ci' }
  const { message_id: anonymous } = (await http(server.sockets.http, 'POST', '/v1/messages', { json })).json
  await say(alice, 'bob@laptop', 'arrives')
  await fillQueue(alice)
  await laptop.start()
  await emptied(server)
  t.same(await texts(laptop), ['arrives'])
  const notices = (await drain(server)).filter(({ text }) => text !== 'filler')
  t.match(notices, { length: 1, 0: { from_name: `xmsg@${server.host.node}` } }, 'it passes a full queue')
  t.match(notices[0].text, new RegExp(`${lost} to carol@laptop was not delivered \\(not_found\\)`))
  t.equal(await outcome(alice, lost), 'failed')
  t.match((await alice.call('replies', { message_id: anonymous })).replies, [{ replierSessionId: 'xmsg' }])

  await laptop.agent('carol')
  t.equal(await say(alice, 'carol@laptop', 'lost', key), lost)
  t.same(await texts(laptop), ['lost'], 'only its sender tries it again')
})

t.test(
  'held mail that expires, loses its right to files or loses its peer is given up, with a notice',
  async (t) => {
    const { server, laptop, alice } = await pairedHosts(t)
    const noticeOf = async (id, cause) => {
      const [notice, ...more] = await drain(server)
      t.match([notice?.text, more.length], [new RegExp(`${id} .*may not have arrived: .*${cause}`), 0], cause)
    }
    await laptop.stop()
    const expired = await say(alice, 'bob@laptop', 'too late')
    await server.harness.close()
    server.clock.now += REPLY_TTL + 30
    await server.host.sweep()
    await server.stop()
    await server.start()
    await noticeOf(expired, 'expired')

    const { message_id: withFile } = must(await alice.send('bob@laptop', [await alice.attach('a', 'a')]))
    await say(alice, 'bob@laptop', 'text')
    editPeers(server, (peers) => (peers.laptop.allow = TEXT_ONLY))
    await server.host.sweep()
    t.equal(await outcome(alice, withFile), 'held', 'until it would leave')
    await laptop.start()
    await emptied(server)
    await noticeOf(withFile, 'lacks "files"')
    t.same(await texts(laptop), ['text'])

    await laptop.stop()
    const removed = await say(alice, 'bob@laptop', 'for the old laptop')
    t.match(await server.owner('remove_peer', { name: 'laptop' }), { held: 1 })
    await noticeOf(removed, 'no longer in the peers file')
    const other = await restartableHost(t)
    await other.agent('bob')
    must(await joinWith(other, await invite(t, server)))
    await say(alice, 'bob@laptop', 'for the new one')
    t.same(await texts(other), ['for the new one'])
  },
)

t.test(
  'a held reply leaves only by the outbox, and its sender hears if nobody is left to get it',
  async (t) => {
    const { server, laptop, alice } = await pairedHosts(t)
    const carol = await laptop.harness.join('carol')
    const question = await say(carol, 'alice@server', 'well?')
    await drain(server)
    must(await laptop.harness.call('release', { session: 'carol' }))
    await laptop.stop()
    const { reply } = must(await alice.reply(question))
    const key = readFileSync(laptop.file('key.pem'))
    t.same((await asPeer({ key, cert: key }, server.link, `/fed/v2/messages/${question}/replies`)).json, [])
    await laptop.start()
    await emptied(server)
    t.match(await texts(server), [new RegExp(`${reply.pushedMessageId}.*not delivered: that agent is gone`)])
  },
)

t.test('a daemon that is started without its key keeps the held mail', async (t) => {
  const { server, laptop, alice } = await pairedHosts(t)
  await laptop.stop()
  await say(alice, 'bob@laptop', 'kept')
  for (const [from, to] of [
    ['key.pem', 'away'],
    ['away', 'key.pem'],
  ]) {
    await server.stop()
    renameSync(server.file(from), server.file(to))
    await server.start()
  }
  await laptop.start()
  await emptied(server)
  t.same([await texts(laptop), await texts(server)], [['kept'], []])
})

t.test('held mail follows the pin, and errors say when a key has changed', async (t) => {
  const { server, laptop, alice, bob } = await pairedHosts(t)
  const question = await say(bob, 'alice@server', 'well?')
  await drain(server)
  await laptop.stop()
  await say(alice, 'bob@laptop', 'renamed meanwhile')
  editPeers(server, (peers) => Object.assign(peers, { renamed: peers.laptop, laptop: undefined }))
  await laptop.start()
  await emptied(server)
  t.same(await texts(laptop), ['renamed meanwhile'])

  await laptop.stop()
  const held = await say(alice, 'bob@renamed', 'not for a new key')
  const { pin } = await identity()
  editPeers(server, (peers) => (peers.renamed.pin = pin))
  const detail = /the key of renamed has changed/
  t.match(
    await until('the notice', async () => (await texts(server))[0]),
    new RegExp(`${held}.*${detail.source}`),
  )
  await server.stop()
  await server.start()
  t.match(await alice.send(bob.address), { error: 'not_found', detail })
  t.match(await alice.reply(question), { error: 'not_found', detail })
  t.match(await alice.reply(question, [await alice.attach('a', 'a')]), { error: 'unavailable', detail })
})

t.test('a full queue delays its own messages and replies, in order, and no others', async (t) => {
  const skip = monotonicClock(t)
  const { server, laptop, alice, bob } = await pairedHosts(t)
  const carol = await laptop.agent('carol')
  const question = await say(bob, 'alice@server', 'well?')
  await fillQueue(bob)
  const { reply } = must(await alice.reply(question, undefined, { text: 'one' }))
  t.same([reply.pushOutcome, await outcome(alice, reply.pushedMessageId)], ['pending', 'held'])
  const second = await say(alice, 'bob@laptop', 'two')
  const { reply: followUp } = must(await alice.reply(second, undefined, { text: 'three' }))
  t.match(await alice.send('carol@laptop'), { address: carol.address })
  const arrived = await texts(laptop)
  await say(alice, bob.address, 'four')
  skip(60)
  await server.host.sweep()
  await emptied(server)
  arrived.push(...(await texts(laptop)))
  t.same(
    arrived.filter((text) => text.length < 6),
    ['one', 'two', 'three', 'four'],
  )
  t.match(await bob.reply(followUp.pushedMessageId), { reply: { pushOutcome: 'pushed' } })
})

t.test(
  "a recipient's id and label keep one order after a restart, and a namesake does not wait",
  async (t) => {
    const { server, laptop, alice, bob } = await pairedHosts(t, { laptop: { maxPeerBytes: 1 } })
    const carol = await laptop.agent('carol')
    const file = await alice.attach('a', 'too much')
    must(await alice.send('bob@laptop', [file]))
    must(await alice.send(carol.address, [file]))
    t.match(await server.peers(), [{ state: 'up', held: 2, detail: /--max-peer-bytes/ }])
    await server.stop()
    await server.start()
    const harness = await openHarness(laptop.sockets)
    const namesake = await harness.join('carol')
    await until('the link', async () => (await server.peers())[0].state === 'up')
    await say(alice, bob.address, 'behind its label')
    await say(alice, namesake.address, 'for the namesake')
    await say(alice, 'carol@laptop', 'behind its id')
    t.same([await texts(laptop), await texts({ harness })], [[], ['for the namesake']])
    t.match(await server.peers(), [{ held: 4 }])
  },
)

t.test("the mail of many senders waits no longer than the peer's rate asks", async (t) => {
  const skip = monotonicClock(t)
  const { server, laptop } = await pairedHosts(t)
  await laptop.stop()
  const send = (name) =>
    http(server.sockets.http, 'POST', '/v1/messages', {
      json: { to: `${name}@laptop`, text: 'x', from: name },
    })
  await Promise.all(Array.from({ length: 170 }, (_, at) => send(`agent${at}`)))
  await laptop.start()
  const refusals = () => server.lines.filter((line) => line.includes('a minute')).length
  const held = async () => (await server.peers())[0].held
  await until('each to be tried', async () => refusals() >= (await held()))
  const before = await held()
  skip(60)
  await server.host.sweep()
  await send('one more')
  t.ok((await held()) < before)
})

t.test('a file that is revoked while held no longer gets its message delayed or refused', async (t) => {
  const skip = monotonicClock(t)
  const limits = { maxAttachmentBytes: 100, maxPeerBytes: 150 }
  const { server, laptop, alice, bob } = await pairedHosts(t, { laptop: limits })
  const sendFiles = async (text, ...sizes) => {
    const files = await Promise.all(sizes.map((size) => alice.attach(`${size}`, 'x'.repeat(size))))
    return must(await alice.send('bob@laptop', files, { text })).message_id
  }
  const revokeFirst = async (message_id) =>
    must(await alice.call('revoke_attachment', { message_id, index: 0 }))
  const overQuota = await sendFiles('over the quota', 100, 99)
  t.equal(await outcome(alice, overQuota), 'held')
  const tooLarge = await sendFiles('too large', 101, 2)
  await revokeFirst(tooLarge)
  await revokeFirst(overQuota)
  skip(60)
  await server.host.sweep()
  await emptied(server)
  t.match(await drain(laptop), [
    { message_id: overQuota, attachments: { length: 2, 0: { size: 100, revoked: undefined } } },
    { message_id: tooLarge, envelope: /attachment 0: .*revoked it\n.*attachment 1: .*read it/ },
  ])
  t.match(await bob.read(tooLarge, 0), { error: 'gone' })
  t.match(await bob.read(tooLarge, 1), { data: 'xx' })
  t.same(await drain(server), [])
})

t.test("1,000 held messages drain at the peer's rate, past a queue that fills", async (t) => {
  const skip = monotonicClock(t)
  const { server, laptop } = await pairedHosts(t)
  const senders = await Promise.all(['a', 'b', 'c', 'd'].map((label) => server.agent(label)))
  await laptop.stop()
  const sent = []
  while (sent.length < 1000) {
    const batch = Array.from({ length: 50 }, (_, at) => `${sent.length + at}`)
    await Promise.all(batch.map((text) => say(senders[text % 4], 'bob@laptop', text)))
    sent.push(...batch)
  }
  const began = performance.now()
  await laptop.start()
  const logged = []
  const hasStopped = () => {
    const lines = server.lines.splice(0)
    logged.push(...lines)
    return lines.some((line) => line.includes('refused:') && line.includes('has to wait'))
  }
  const arrived = []
  for (let round = 1; arrived.length < 1000 && round <= 25; round++) {
    await until(
      'a refusal, or the end',
      async () => hasStopped() || (arrived.length >= 900 && (await server.peers())[0].held === 0),
    )
    if (round >= 3) arrived.push(...(await texts(laptop)))
    // A refusal from before the next minute says nothing about that one.
    hasStopped()
    skip(60)
    await server.host.sweep()
  }
  t.same(arrived, sent)
  t.same(await drain(server), [], 'none was given up')
  const minutes = (performance.now() - began) / 60_000
  t.ok(minutes >= 17, `at 60 a minute it took ${minutes} minutes`)
  t.ok(logged.some((line) => line.includes('queue is full')))
})

t.test('a message whose answer was lost is not delivered again after it has expired there', async (t) => {
  const { server, laptop, bob } = await pairedHosts(t, { server: { replyTtlSeconds: 10 } })
  // The relay would cut a link at its heartbeat, and the connection for the message would go with it.
  editPeers(laptop, (peers) => delete peers.server.dial)
  must(await bob.call('list'))
  server.link.muted = true
  await say(bob, 'alice@server', 'once')
  t.same(await until('its arrival', async () => (await texts(server))[0]), 'once')
  server.clock.now += 11
  await server.host.sweep()
  server.link.muted = false
  await emptied(laptop)
  t.same([await drain(server), await drain(laptop)], [[], []])
})

t.test('two nodes that both listen and dial deliver each thing once', async (t) => {
  const { server, laptop, alice, bob } = await pairedHosts(t)
  await invite(t, laptop, 'unused')
  editPeers(server, (peers) =>
    Object.assign(peers.laptop, { address: `127.0.0.1:${laptop.link.port}`, dial: true }),
  )
  await until('both links', () => server.lines.filter((line) => /is up/.test(line)).length === 2)
  const sent = []
  for (let turn = 0; turn < 6; turn++) {
    sent.push(`${turn}`)
    const both = [say(alice, 'bob@laptop', `${turn}`), say(bob, 'alice@server', `${turn}`)]
    if (turn % 3 === 1) [server, laptop][turn % 2].link.cut()
    await Promise.all(both)
  }
  await Promise.all([emptied(server), emptied(laptop)])
  t.same([await texts(server), await texts(laptop)], [sent, sent])
})

t.test(
  'without an outbox nothing goes later, and a file that could never be fetched is refused',
  async (t) => {
    const { server, laptop, alice, bob } = await pairedHosts(t)
    editPeers(server, (peers) => delete peers.laptop.outbox)
    await laptop.stop()
    t.match(await alice.send('bob@laptop'), { error: 'peer_unreachable' })
    editPeers(server, (peers) => (peers.laptop.outbox = true))
    await say(alice, 'bob@laptop', 'held')
    await laptop.start()
    await emptied(server)
    t.same(await texts(laptop), ['held'])

    editPeers(server, (peers) => (peers.laptop.dial = true))
    t.match(server.lines.join(), /dial needs an address/)
    editPeers(laptop, (peers) => delete peers.server.dial)
    t.match(await bob.send('alice@server', [await bob.attach('a', 'a')]), {
      error: 'unavailable',
      detail: /could never fetch/,
    })
    await say(bob, 'alice@server', 'text')
    t.same(await texts(server), ['text'])
  },
)

t.test('the commands show what has not reached a peer that has no outbox', async (t) => {
  const { server, laptop } = await pairedHosts(t)
  editPeers(server, (peers) => delete peers.laptop.outbox)
  const run = async (...args) => (await server.run([...args, '--as', 'user'])).stdout
  writeFileSync(`${server.dir}/a.txt`, 'a')
  const [, id] = (await run('send', 'bob@laptop', 'a.txt')).split(' ')
  await laptop.stop()
  await run('revoke', id)
  t.match(await run('status', id), /revoked at .*, unconfirmed/)
  t.equal(await run('send', 'bob@laptop', 'a.txt'), '')
  t.match(await run('ls'), /not delivered/)
  t.match((await server.run(['store', 'ls'])).stdout, / undelivered +a.txt/)
})

t.test('an idle daemon stays while it listens for peers or holds mail', async (t) => {
  const { server, laptop, bob } = await pairedHosts(t)
  const plain = await restartableHost(t)
  server.link.target = 1
  server.link.cut()
  await say(bob, 'alice@server', 'held')
  const stopped = []
  const stopIfIdle = async (name, { harness, host }, seconds) => {
    await harness.close()
    await stopWhenIdle(host, seconds, { info: () => stopped.push(name) })
  }
  void stopIfIdle('server', server, 0.01)
  const laptopStopped = stopIfIdle('laptop', laptop, 0.01)
  await stopIfIdle('plain', plain, 0.2)
  t.same(stopped, ['plain'])
  server.link.target = server.host.peerListen.port
  await laptopStopped
  t.same(stopped, ['plain', 'laptop'])
  await server.stop()
})

t.test('what is held has a limit', async (t) => {
  const { server, laptop, alice } = await pairedHosts(t)
  await laptop.stop()
  alter(
    server,
    `WITH RECURSIVE numbers (n) AS (VALUES (1) UNION ALL SELECT n + 1 FROM numbers LIMIT 4999)
     INSERT INTO host_outbox SELECT n, '${laptop.host.node}', n, '', '', '', 0, 0 FROM numbers`,
  )
  await say(alice, 'bob@laptop', 'the last that fits')
  t.match(await alice.send('bob@laptop'), { error: 'service_unavailable', detail: /5000/ })
})

t.test('expired mail is not purged before its sender has been told', async (t) => {
  const { server, laptop, alice } = await pairedHosts(t)
  await laptop.stop()
  const id = await say(alice, 'bob@laptop', 'too late')
  server.clock.now += REPLY_TTL + 30
  alter(server, `CREATE TRIGGER fault BEFORE DELETE ON host_outbox BEGIN SELECT raise(ABORT, 'fault'); END`)
  await server.host.sweep()
  t.same(await texts(server), [])
  alter(server, 'DROP TRIGGER fault')
  await server.host.sweep()
  t.match(await texts(server), [new RegExp(`${id} .*expired`)])
})

t.test('held mail does not leave before it is on disk', async (t) => {
  const { server, laptop, alice, bob } = await pairedHosts(t)
  must(await alice.call('list'))
  const stall = await stallNextSync(t)
  const sending = say(alice, 'bob@laptop', 'on disk')
  await stall.reached
  // This sets the outbox to work, and the questions give it time to send.
  server.host.reloadPeers()
  for (let turn = 0; turn < 3; turn++) must(await bob.call('list', { node: 'server' }))
  const early = await texts(laptop)
  stall.release()
  await sending
  await emptied(server)
  t.same([early, await texts(laptop)], [[], ['on disk']])
})
