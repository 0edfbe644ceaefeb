// Callers who connect, write or pipeline without end, or never read.
import { once } from 'node:events'
import { text } from 'node:stream/consumers'
import t from 'tap'
import { clockAhead } from '../../faults/support.js'
import { pluginRows } from '../../support/clocked.js'
import { until } from '../../support/daemon.js'
import { bearer, http, must, openLines, openSession } from '../../support/wire.js'
import { cappedDaemon, get, prlimit, publicFile, times, writeAndStall } from './support.js'

const FILE = Buffer.alloc(8 * 2 ** 20, 0xff)

t.test('callers who never finish, or never read', prlimit, async (t) => {
  const rig = await cappedDaemon(t)
  const { sockets, daemon, alice, tcp, isServing } = rig
  const file = await publicFile(rig, FILE)
  const logged = (words) => until(`the log to say "${words}"`, () => daemon.stderr.includes(words))

  await t.test('2,000 pipelined downloads are cut, and a few are answered in order', async (t) => {
    await times(2, () => writeAndStall(t, tcp, get(file.path).repeat(2000)))
    await logged('requests were pipelined')
    const offsets = Array.from({ length: 100 }, (_, index) => index)
    const last = 'GET /healthz HTTP/1.1\r\nHost: localhost\r\nConnection: close\r\n\r\n'
    const requests = offsets.map((offset) => get(`${file.path}?offset=${offset}&length=1`)).join('')
    const answers = await text(await writeAndStall(t, tcp, requests + last))
    t.same(
      [...answers.matchAll(/content-range: bytes (\d+)/g)].map(([, start]) => Number(start)),
      offsets,
    )
  })

  await t.test('of 2,400 with half a frame each, the oldest are cut and told why', async (t) => {
    const half = Buffer.alloc(195_000, 'x')
    const oldest = await openLines(sockets.agent)
    oldest.write(half)
    for (let round = 0; round < 24; round++) {
      await times(100, async () => (await writeAndStall(t, sockets.agent, half)).written)
    }
    t.match(await oldest.next(), { error: 'service_unavailable', detail: /unfinished requests/ })
    t.ok(await isServing())
  })

  await t.test('50 that pipeline reads and never read hold up nobody else', async (t) => {
    const session = await openSession(sockets, 'reader', { credential: true })
    const read = { action: 'read_attachment', message_id: file.id, index: 0 }
    const plain = `${JSON.stringify({ ...read, credential: session.welcome.credential })}\n`
    const harnessed = [{ harness: 'opencode' }, { action: 'register', session: 's', request_id: 'r' }]
      .concat(Array(2000).fill({ ...read, session: 's', request_id: 'r' }))
      .map((frame) => `${JSON.stringify(frame)}\n`)
      .join('')
    const stalled = [
      ...(await times(50, () => writeAndStall(t, sockets.agent, plain.repeat(2000)))),
      ...(await times(50, () => writeAndStall(t, sockets.register, harnessed))),
    ]
    await Promise.all(stalled.map((socket) => once(socket, 'readable')))
    t.ok(await isServing())
    await session.close()
  })

  await t.test(
    'stalled transfers give way to one that moves, and anonymous ones keep no session waiting',
    async (t) => {
      const { token } = must(await alice.call('create_token'))
      const head = `POST /v1/attachments?name=f&from=ci HTTP/1.1\r\nHost: localhost\r\nContent-Length: 5000000\r\n\r\n`
      const stalled = await times(32, () => writeAndStall(t, tcp, head + 'x'.repeat(1_000_000)))
      await Promise.all(stalled.map(({ written }) => written))
      const waiting = http(tcp, 'GET', file.path)
      t.ok((await http(tcp, 'GET', file.path, bearer(token))).bytes.equals(FILE))
      t.ok((await waiting).bytes.equals(FILE))
      const [answer] = await Promise.any(stalled.map((socket) => once(socket.resume(), 'data')))
      t.match(answer.toString(), /^HTTP\/1.1 503 .*stood still/s)
    },
  )

  await t.test('of a name of 160,000 combining marks, only the ends are looked at', async (t) => {
    const acutes = '\u0301'.repeat(80_000)
    t.equal((await alice.attach(`a${acutes}\u0316${acutes}`, 'x')).name, `á${acutes.slice(0, 63)}`)
  })

  t.notMatch(daemon.stderr, /"level":50|Warning/)
})

t.test('1,024 connections fill TCP, and leave the sockets alone', prlimit, async (t) => {
  const rig = await cappedDaemon(t)
  const { path } = await publicFile(rig, FILE)
  const { token } = must(await rig.alice.call('create_token'))
  const wait = `GET /v1/watch?wait=60 HTTP/1.1\r\nHost: x\r\nAuthorization: Bearer ${token}\r\n\r\n`
  await times(32, () => writeAndStall(t, rig.tcp, get(path)))
  await times(992, () => writeAndStall(t, rig.tcp, wait))
  t.match(await http(rig.tcp, 'GET', '/healthz'), {
    status: 503,
    json: { detail: /limit of 1024 connections/ },
  })
  t.ok((await http(rig.sockets.http, 'GET', path, bearer(token))).bytes.equals(FILE))
})

t.test('after two pipelined downloads and a hang-up, the file is still collected', prlimit, async (t) => {
  const flags = ['--reply-ttl', '30m', '--idempotency-ttl', '30m', '--gc-interval', '0.05']
  const rig = await cappedDaemon(t, flags, { env: clockAhead(0) })
  const socket = await writeAndStall(t, rig.tcp, get((await publicFile(rig, FILE)).path).repeat(2))
  await once(socket, 'readable')
  socket.destroy()
  rig.daemon.child.kill('SIGUSR2')
  await t.resolves(until('the file to be collected', () => !pluginRows(rig.dbPath).att_rows))
})

t.test(
  'half a frame is cut after --stall-timeout, but not a wait or an idle connection',
  prlimit,
  async (t) => {
    const { sockets, harness } = await cappedDaemon(t, ['--stall-timeout', '0.3'])
    const [idle, stalled] = await times(2, () => openLines(sockets.agent))
    stalled.write('{"action":')
    t.same(await harness.call('poll', { wait: 1 }), { action: 'timeout' })
    t.match(await stalled.next(), { error: 'bad_request', detail: /--stall-timeout/ })
    t.equal(await stalled.next(), undefined)
    t.equal((await idle.ask({ action: 'list' })).status, 'ok')
  },
)

t.test('past `ulimit -n`, callers and the log are told the cause', prlimit, async (t) => {
  const { sockets, daemon, isServing } = await cappedDaemon(t, [], { limits: ['--nofile=256'] })
  const session = await openSession(sockets, 'sender')
  const { message_id } = must(
    await (await openLines(sockets.agent)).ask({ action: 'send', to: 'sender', text: 'x' }),
  )
  const callers = []
  const outcomes = new Set()
  for (let count = 0; count < 300; count++) {
    callers.push(await openLines(sockets.agent))
    const answer = await callers.at(-1).ask({ action: 'list_attachments', message_id })
    outcomes.add(answer.detail ?? answer.status)
  }
  const cause = 'the daemon has too many connections for its limit on open files (ulimit -n)'
  t.same([...outcomes], ['ok', `${cause}; try again later`])
  t.hasStrict(await http(sockets.http, 'GET', '/healthz'), {
    status: 503,
    json: { error: 'service_unavailable' },
  })
  await until('the log to give the cause', () => daemon.stderr.includes(cause))

  await Promise.all([session, ...callers].map((caller) => caller.close()))
  t.ok(await until('room again', isServing))
})
