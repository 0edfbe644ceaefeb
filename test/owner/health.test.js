// `health` and the metrics, and room for known callers among strangers.
import { spawnSync } from 'node:child_process'
import { once } from 'node:events'
import t from 'tap'
import { Directory } from '../../dist/host/directory.js'
import { MAX_NEW_SESSIONS_A_DAY } from '../../dist/host/limits.js'
import { clockAhead } from '../faults/support.js'
import { get, times, writeAndStall } from '../host/load/support.js'
import { sandbox, until } from '../support/daemon.js'
import { askAsOwner, owner, ownerSecret, pair } from '../support/owner.js'
import { asPeer, identity, peerFlags } from '../support/peers.js'
import { attachAndSend, needs, revoke, seededBytes } from '../support/store.js'
import { bearer, http, must, openHarness } from '../support/wire.js'

const addressOf = (printed) => ({ host: '127.0.0.1', port: Number(printed.split(':')[1]) })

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

t.test('strangers who fill a listener keep out neither a token nor a pinned peer', async (t) => {
  const box = sandbox(t)
  const [own, peer] = await Promise.all([identity(), identity()])
  const { printed } = await box.serve([
    ...peerFlags(box, own, { peer }),
    '--fed-listen=127.0.0.1:0',
    '--listen=127.0.0.1:0',
    '--no-anonymous',
  ])
  const [tcp, fed] = [printed.XMSG_LISTEN, printed.XMSG_FED_LISTEN].map(addressOf)
  const { token } = must(await (await (await openHarness(box.sockets)).join('builder')).call('create_token'))
  const use = async () => (await askAsOwner(box, 'health')).use

  // An unfinished request after the refused one keeps each connection from timing out as idle.
  const strangers = await times(1024, () => writeAndStall(t, tcp, `${get('/v1/self')}GET /`))
  await Promise.all(strangers.map((socket) => once(socket, 'readable')))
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
})
