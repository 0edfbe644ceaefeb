// `health` and the metrics, and room for known callers among strangers.
import { spawnSync } from 'node:child_process'
import { once } from 'node:events'
import { renameSync } from 'node:fs'
import { Socket } from 'node:net'
import { PassThrough } from 'node:stream'
import { text as readText } from 'node:stream/consumers'
import { promisify } from 'node:util'
import t from 'tap'
import { Directory } from '../../dist/host/directory.js'
import { MAX_CONNECTIONS, MAX_NEW_SESSIONS_A_DAY, MAX_ON_TRIAL } from '../../dist/host/limits.js'
import { ConnectionGate } from '../../dist/host/load/connection-gate.js'
import { clockAhead } from '../faults/support.js'
import { get, times, writeAndStall } from '../host/load/support.js'
import { clockedHost } from '../support/clocked.js'
import { sandbox, until } from '../support/daemon.js'
import { askAsOwner, owner, ownerSecret, pair } from '../support/owner.js'
import { pairedHosts } from '../support/pairing.js'
import { asPeer, identity, peerFlags } from '../support/peers.js'
import { attachAndSend, needs, revoke, seededBytes, withDatabase } from '../support/store.js'
import { bearer, http, must, openHarness } from '../support/wire.js'

const addressOf = (printed) => ({ host: '127.0.0.1', port: Number(printed.split(':')[1]) })

const HOUR = 3600
const [laptop, server] = [sandbox(t), sandbox(t)]
const flags = ['--max-store-bytes=100000', '--metrics-listen=127.0.0.1:0']
const [laptopDaemon, serverDaemon] = await Promise.all([
  laptop.serve(flags, { env: clockAhead(0) }),
  server.serve(),
])
const [alice] = await (await openHarness(laptop.sockets)).joinAll('alice', 'bob')
const metrics = (path = '/metrics') => http(addressOf(laptopDaemon.printed.XMSG_METRICS_LISTEN), 'GET', path)

t.test('the exit code tells that the store is full, until it has room again', async (t) => {
  const id = await attachAndSend(alice, 'bob', 'first', seededBytes(1, 60_000))
  t.hasStrict(await askAsOwner(laptop, 'health'), { ok: true, use: { store_bytes: 60_000, messages: 1 } })
  const data = seededBytes(2, 60_000).toString('base64')
  t.hasStrict(await alice.call('attach', { name: 'second', data }), { error: 'storage_full' })

  t.match(await laptop.run(['health']), {
    code: 1,
    stdout: /1 storage_full.*store is full.*--max-store-bytes/s,
  })
  t.match(await laptop.run(['doctor']), { code: 0, stdout: /has problems.*store is full/s })
  t.hasStrict(await owner(laptop, ['store', 'stats']), [{ room_bytes: 40_000, health: { ok: false } }])

  must(await revoke(alice, id))
  t.hasStrict(await owner(laptop, ['health']), [{ ok: true }])
})

t.test('mail held for a server is a problem, and a laptop that is off is none', async (t) => {
  await pair(server, laptop)
  const carol = await (await openHarness(server.sockets)).join('carol')
  const id = await attachAndSend(alice, 'carol@server', 'key', 'a leaked key')
  must(await carol.read(id))
  t.hasStrict(await askAsOwner(laptop, 'purge_files', { message_id: id }), {
    files: [{ peer: { answer: 'dropped' } }],
  })
  t.hasStrict(await carol.read(id), { error: 'gone' }, 'a purge reaches the peer')
  const notReached = async (...flags) =>
    (await owner(laptop, ['store', 'purge', id, '--dry-run', ...flags]))[0].not_reached.join('\n')
  const [ofFiles, ofText] = await Promise.all([notReached(), notReached('--text')])
  t.match(ofFiles, /^the node \w+, which was sent file 0.*\nwhatever the reader of file 0/)
  t.match(ofText, /^the node \w+, which has the text too/m)

  await serverDaemon.stop()
  must(await alice.send('carol@server'))
  laptopDaemon.child.kill('SIGUSR2')
  const [{ problems }] = await owner(laptop, ['health'], { code: 1 })
  t.match(problems, [/server is down.*held for it: 1, the oldest for 6\d min/])

  await server.serve()
  await until('the mail to go', async () => (await askAsOwner(laptop, 'health')).ok)
})

t.test(
  'the metrics pass promtool, name nobody, and are served there alone',
  needs('promtool', '--version'),
  async (t) => {
    const text = (await metrics()).bytes.toString()
    t.hasStrict(spawnSync('promtool', ['check', 'metrics'], { input: text, encoding: 'utf8' }), {
      status: 0,
      stderr: '',
    })
    t.match(text, /^xmsg_refusals_total\{code="storage_full"\} 1$/m)
    t.match(text, /^xmsg_sent_total 3$/m)
    t.notMatch(text, /alice|bob|carol|server|[0-9A-Z]{26}/)
    t.equal((await metrics('/v1/recipients')).status, 404)
    t.equal((await http(laptop.sockets.http, 'GET', '/metrics')).status, 404)
  },
)

t.test('a laptop that is off is no fault of the server', async (t) => {
  await laptopDaemon.stop()
  const isNoted = async () =>
    (await askAsOwner(server, 'health')).notes.join().includes('laptop has not dialled')
  await until('the link to end', isNoted)
  t.hasStrict(await askAsOwner(server, 'health'), { ok: true })
  t.hasStrict(
    await owner(laptop, ['health'], { code: 1 }),
    [{ ok: false }],
    'but a daemon that is down is a fault',
  )
})

t.test('a peer that is up, but has taken no mail for an hour, is a problem', async (t) => {
  const { server, alice } = await pairedHosts(t, {
    server: { replyTtlSeconds: 2 * HOUR },
    laptop: { maxPeerBytes: 1 },
  })
  await attachAndSend(alice, 'bob@laptop', 'a', 'too much')
  server.clock.now += HOUR - 1
  t.hasStrict(await server.owner('health'), { ok: true, peers: [{ state: 'up', held: 1 }] })
  server.clock.now += 1
  t.match((await server.owner('health')).problems, [/laptop is up, but takes no mail.*--max-peer-bytes/])
  t.match((await server.run(['peer', 'ls'])).stderr, /mail is held, because .*--max-peer-bytes/)
})

t.test('health tells of limits that are near, mail that is stuck, damage and a failed sweep', async (t) => {
  const box = await clockedHost(t, { maxStoreBytes: 100, maxStagedBytes: 100, maxTextBytes: 50_000 })
  const [alice, bob] = await box.harness.joinAll('alice', 'bob')
  const health = () => askAsOwner(box, 'health')
  const file = await alice.attach('a', 'x'.repeat(90))
  t.match(await health(), { problems: [/store is nearly full/], notes: [/quota for unsent files/] })

  const { message_id } = must(await alice.send('bob', [file], { text: 'x'.repeat(46_000) }))
  t.match(await health(), { notes: [/nearly all of --max-text-bytes/], stuck: { length: 0 } })
  withDatabase(box.dbPath, (db) => db.exec('UPDATE att_rows SET checksum = checksum + 1'))
  t.hasStrict(await bob.read(message_id), { error: 'integrity' })
  t.match((await health()).notes.join(), '`store verify`')

  box.clock.now += HOUR
  t.hasStrict((await health()).stuck, [{ label: 'bob', queued: 1 }])
  withDatabase(box.dbPath, (db) =>
    db.exec(`CREATE TRIGGER fault BEFORE DELETE ON host_items BEGIN SELECT raise(ABORT, 'a fault'); END`),
  )
  await box.sweep()
  t.match((await health()).problems.join(), 'The last sweep failed (a fault)')
})

t.test('health lists at most 20 queues that are stuck', async (t) => {
  const box = await clockedHost(t)
  const labels = Array.from({ length: 21 }, (_, n) => `idle${n}`)
  const [alice] = await box.harness.joinAll('alice', ...labels)
  await Promise.all(labels.map(async (label) => must(await alice.send(label))))
  box.clock.now += HOUR
  t.equal((await askAsOwner(box, 'health')).stuck.length, 20)
})

t.test('scrapers are few, get one answer each, and do not stay', async (t) => {
  // No connection times out until the test lets it.
  const timeouts = t.capture(Socket.prototype, 'setTimeout', function () {
    return this
  })
  const { host, dbPath } = await clockedHost(t, { metricsListen: { host: '127.0.0.1', port: 0 } })
  const last = 'GET /metrics HTTP/1.1\r\nHost: localhost\r\nConnection: close\r\n\r\n'
  const statuses = async (requests) =>
    (await readText(await writeAndStall(t, host.metricsListen, requests))).match(/(?<=^HTTP\S+ )\d+/gm)
  t.notMatch((await statuses(get('/metrics') + last)).join(), '200,200')
  t.strictSame(await statuses(last.replace('GET', 'DELETE')), ['404'])
  renameSync(dbPath, `${dbPath}.away`)
  t.strictSame(await statuses(last), ['500'], 'a failure ends one request, and not the daemon')
  renameSync(`${dbPath}.away`, dbPath)

  const { server } = timeouts().findLast(({ receiver }) => receiver.server?.maxRequestsPerSocket).receiver
  const count = promisify(server.getConnections.bind(server))
  await until('those to end', async () => (await count()) === 0)
  let dropped = 0
  server.on('drop', () => dropped++)
  await times(17, () => writeAndStall(t, host.metricsListen, ''))
  await until('all to be met', async () => (await count()) + dropped === 17)
  t.equal(await count(), 16)

  timeouts.restore()
  for (const { receiver, args } of timeouts()) if (args[0] === 10_000) receiver.setTimeout(1)
  await until('the silent ones to be cut', async () => (await count()) === 0)
  t.hasStrict(server, { headersTimeout: 10_000, requestTimeout: 10_000 }, 'as one that trickles would be')
  await host.stop()
  t.notOk(server.listening)
})

t.test('connections past the limit are few, last 10 s, and unseat only strangers', async (t) => {
  const gate = new ConnectionGate({ warn() {} })
  t.teardown(() => gate.cutAll())
  const admit = (length) =>
    Array.from({ length }, () => new PassThrough()).filter((socket) => gate.admit(socket, 'tcp', String))
  const seat = (socket, isKnown) => gate.seat(socket, 'tcp', { isKnown })
  const cut = (sockets) => sockets.flatMap(({ destroyed }, at) => (destroyed ? at : []))
  const seated = admit(MAX_CONNECTIONS.tcp)
  const timers = t.capture(globalThis, 'setTimeout', setTimeout)
  const onTrial = admit(MAX_ON_TRIAL + 1)
  t.strictSame(cut(onTrial), [0])

  const [known, stranger] = onTrial.slice(-2)
  seat(seated[0], true)
  t.match(seat(stranger, false), { code: 'service_unavailable' })
  t.equal(seat(known, true), undefined)
  t.strictSame(cut(seated), [1])

  for (const { args } of timers()) if (args[1] === 10_000) args[0]()
  t.strictSame([cut(onTrial).length, known.destroyed], [MAX_ON_TRIAL, false])
})

t.test('strangers who fill a listener keep out neither a token nor a pinned peer', async (t) => {
  const box = sandbox(t)
  const [own, peer] = await Promise.all([identity(), identity()])
  // No stranger times out as idle, however long the others take to arrive.
  const neverIdle = `import net from 'net'; net.Socket.prototype.setTimeout = function () { return this }`
  const { printed } = await box.serve(
    [...peerFlags(box, own, { peer }), '--fed-listen=127.0.0.1:0', '--listen=127.0.0.1:0', '--no-anonymous'],
    { env: { NODE_OPTIONS: `--import=data:text/javascript,${encodeURIComponent(neverIdle)}` } },
  )
  const [tcp, fed] = [printed.XMSG_LISTEN, printed.XMSG_FED_LISTEN].map(addressOf)
  const { token } = must(await (await (await openHarness(box.sockets)).join('builder')).call('create_token'))
  const use = async () => (await askAsOwner(box, 'health')).use

  const strangers = await times(1024, () => writeAndStall(t, tcp, get('/v1/self')))
  await Promise.all(strangers.map((socket) => once(socket, 'readable')))
  t.equal((await http(tcp, 'GET', '/v1/self')).status, 503)
  t.equal((await http(tcp, 'GET', '/v1/self', bearer(token))).status, 200)

  await times(256, () => writeAndStall(t, fed, ''))
  await until('the listener to be full', async () => (await use()).peer_connections === 256)
  t.equal((await asPeer(peer, fed, '/fed/v2/sessions')).status, 200)

  const withSecret = bearer(ownerSecret(box))
  for (const action of ['health', 'purge_files', 'list_all_tokens']) {
    t.equal(
      (await asPeer(peer, fed, `/v1/${action}`, undefined, withSecret)).status,
      404,
      'a peer is no owner',
    )
    t.equal((await http(tcp, 'GET', `/v1/${action}`, withSecret)).status, 401, 'nor is a caller on TCP')
  }
})

t.test("one process can't park sessions without end", async (t) => {
  const sessions = { save() {}, touch() {} }
  const directory = new Directory({ sessions, now: () => 0, writer: { write: async (work) => work() } })
  const park = async (key) =>
    directory.leave((await directory.joinInstance({ harness: 'pi', process: { lineage: [key] } })).party)
  const flood = async () => {
    for (let n = 0; n < 2 * MAX_NEW_SESSIONS_A_DAY; n++) await park('flooder')
  }
  await t.rejects(flood(), { code: 'storage_full' })
  await t.resolves(park('another'))
  for (let n = 0; n < 1000; n++) await park(`process ${n}`)
  await t.resolves(
    times(100, () => park('flooder')),
    'only the latest 1,000 processes are remembered',
  )
})
