import { once } from 'node:events'
import fs, { existsSync, readFileSync, statSync, writeFileSync } from 'node:fs'
import { createServer as createHttp, get } from 'node:http'
import { createServer as createHttps, request } from 'node:https'
import { syncBuiltinESMExports } from 'node:module'
import { connect as connectTcp, createServer } from 'node:net'
import { PassThrough } from 'node:stream'
import { connect as connectTls } from 'node:tls'
import t from 'tap'
import { connect } from '../../../dist/client/index.js'
import { formatCode, parseCode } from '../../../dist/host/peers/code.js'
import { connectPinned } from '../../../dist/host/peers/connections.js'
import { askToJoin } from '../../../dist/host/peers/join-request.js'
import { Dialer, IncomingLink } from '../../../dist/host/peers/link.js'
import { until } from '../../support/daemon.js'
import { invite, joinWith, monotonicClock, pairedHosts, restartableHost } from '../../support/pairing.js'
import { asPeer, drain, identity, listen, peerFlags, TEXT_ONLY, WITH_FILES } from '../../support/peers.js'
import { must, openLines } from '../../support/wire.js'

const stranger = await identity()
const hungUp = { code: /ECONNRESET|EPIPE/ }
const entries = (node) => JSON.parse(readFileSync(node.file('peers.json')))
const tlsOf = (node) => ({
  cert: readFileSync(node.file('key.pem')),
  key: readFileSync(node.file('key.pem')),
})
const UPGRADE = { headers: { connection: 'upgrade', upgrade: 'xmsg-link' } }
const SWITCHED = 'HTTP/1.1 101 OK\r\nconnection: upgrade\r\nupgrade: xmsg-link\r\n\r\n'

t.test(
  'pairing renames both nodes, and their old addresses and mail go on, across a restart too',
  async (t) => {
    const [server, laptop] = [await restartableHost(t), await restartableHost(t)]
    const [alice, bob] = [await server.agent('alice'), await laptop.agent('bob')]
    const [oldAlice, oldBob] = [alice.address, bob.address]
    const { message_id: queued } = must(await alice.send(oldAlice, [await alice.attach('a', 'early')]))
    const client = await connect({ as: 'carol', sockets: server.sockets, stateDir: server.stateDir })

    const code = await invite(t, server)
    const joined = must(await joinWith(laptop, ` ${code.slice(0, 60)}\r\n${code.slice(60)}\n`))
    t.match(joined, { name: 'server', node: server.host.node })
    t.match(laptop.host.node, /^[a-z2-7]{16}$/)
    t.match(entries(server), {
      laptop: { address: undefined, dial: undefined, outbox: true, allow: WITH_FILES },
    })
    t.match(entries(laptop), { server: { dial: true, outbox: true } })
    t.match(await drain(server), { length: 1, 0: { message_id: queued } })
    t.equal(`${await alice.readAll(queued)}`, 'early')
    await client.list({ node: 'laptop' })
    t.equal(client.identity.address.split('@')[1], oldAlice.split('@')[1])
    await client.list()
    t.match(await bob.send(client.identity.address), { address: new RegExp(`@${server.host.node}$`) })
    await client.close()

    for (const when of ['at once', 'after a restart']) {
      t.match(await alice.send(oldAlice), { address: `${alice.reclaim.id}@${server.host.node}` }, when)
      t.match(await bob.send(oldBob), { outcome: 'queued' })
      t.match(await bob.call('list', { node: oldBob.split('@')[1] }), { recipients: [{ label: 'bob' }] })
      await until('the link', async () => (await server.peers())[0].state === 'up')
      t.match(await alice.call('list', { node: 'laptop' }), { recipients: [{ label: 'bob' }] })
      t.match(await bob.send('alice@server'), { address: `${alice.reclaim.id}@${server.host.node}` })
      await Promise.all([server.stop(), laptop.stop()])
      await server.start()
      await laptop.start()
    }
    t.same(JSON.parse(readFileSync(server.file('node.json'))).former_names, [oldAlice.split('@')[1]])

    for (const name of ['key.pem', 'peers.json', 'node.json']) {
      t.equal(statSync(server.file(name)).mode & 0o777, 0o600, name)
      t.match(await alice.call('attach', { name, path: server.file(name) }), { error: 'denied' })
    }
    const log = [...server.lines, ...laptop.lines].join()
    t.notOk(log.includes(parseCode(code).secret) || log.includes(code.slice(-60)), 'no log has the secret')
  },
)

t.test('a bad code is refused with its cause, and changes nothing', async (t) => {
  const [server, laptop] = [await restartableHost(t), await restartableHost(t)]
  const keyless = laptop.host.node
  const late = await invite(t, server, 'late')
  server.clock.now += 15 * 60
  t.match(await joinWith(laptop, late), { error: 'gone', detail: /no invitation is open.*expired/ })

  const code = await invite(t, server)
  const altered = (change) => formatCode({ ...parseCode(code), ...change })
  for (const [given, error, detail] of [
    [late, 'gone', /the code has expired/],
    [code.slice(0, -3), 'bad_request', /mistyped or cut short/],
    [code + 'a', 'bad_request', /mistyped/],
    ['', 'bad_request', /mistyped/],
    [altered({ pin: stranger.pin }), 'denied', /meant for another key/],
    [altered({ secret: '0'.repeat(32) }), 'denied', /no invitation/],
    [altered({ address: '127.0.0.1:1' }), 'peer_unreachable', /can't be reached/],
  ]) {
    t.match(await joinWith(laptop, given), { error, detail }, String(detail))
  }
  const typos = [...code].map(
    (letter, at) => code.slice(0, at) + (letter === 'a' ? 'b' : 'a') + code.slice(at + 1),
  )
  const isTaken = (typo) =>
    Promise.resolve(typo)
      .then(parseCode)
      .then(Boolean, () => false)
  t.notOk((await Promise.all(typos.map(isTaken))).includes(true), 'a slip in any place is noticed')
  t.match(await joinWith(server, code, 'me'), { error: 'conflict', detail: /itself/ })
  t.same([laptop.host.node, existsSync(laptop.file('')), await server.peers()], [keyless, false, []])

  const rival = await restartableHost(t)
  const answers = await Promise.all([joinWith(laptop, code), joinWith(rival, code)])
  t.same(answers.map(({ error }) => error).sort(), ['gone', undefined], 'of two that race, one wins')
  const [winner, loser] = answers[0].error ? [rival, laptop] : [laptop, rival]
  t.same(
    (await server.peers()).map(({ node }) => node),
    [winner.host.node],
  )
  t.notOk(existsSync(loser.file('')))

  const second = await invite(t, server, 'second')
  t.match(await joinWith(loser, code), { error: 'gone', detail: /the code was already used/ })
  t.match(await joinWith(server, second), { error: 'conflict', detail: /pair with itself/ })
  t.match(await joinWith(winner, second, 'again'), { error: 'conflict', detail: /already paired, as server/ })
  t.match(await server.owner('invite_peer', { name: 'laptop', allow: [] }), { error: 'conflict' })
  must(await winner.owner('remove_peer', { name: 'server' }))
  t.match(await joinWith(winner, code), { error: 'gone' }, 'not even the winner can use it again')
  t.match(await joinWith(winner, second), { error: 'conflict', detail: /already paired, as laptop/ })

  const twin = await invite(t, server, 'second')
  must(await joinWith(loser, second))
  t.match(await asPeer(stranger, server.link, '/fed/v2/join', { secret: parseCode(twin).secret }), {
    status: 409,
  })
  t.same(Object.keys(entries(server)), ['laptop', 'second'], 'a nickname is not taken over')
  must(await server.owner('remove_peer', { name: 'second' }))
  await t.rejects(
    asPeer(stranger, server.link, '/fed/v2/join', { secret: parseCode(twin).secret }),
    hungUp,
    'removing a peer ends the invitations for its nickname',
  )
})

t.test('a stranger can only join, only while invited, and guesses slowly', async (t) => {
  const skip = monotonicClock(t)
  const server = await restartableHost(t)
  const { secret } = parseCode(await invite(t, server))
  const ask = (...call) => asPeer(stranger, server.link, ...call)
  await t.rejects(ask('/fed/v2/sessions?v=2'), hungUp)
  await t.rejects(ask('/fed/v2/messages', {}), hungUp)
  await t.rejects(ask('/fed/v2/link', undefined, UPGRADE), hungUp)
  await t.rejects(asPeer({}, server.link, '/fed/v2/join', { secret }), hungUp, 'without a certificate')

  const statuses = [(await ask('/fed/v2/join', 'x'.repeat(2000))).status]
  while (statuses.length < 10) statuses.push((await ask('/fed/v2/join', { secret: '1'.repeat(32) })).status)
  t.same(statuses, [413, ...Array(9).fill(403)])
  t.match(await ask('/fed/v2/join', { secret }), { status: 429 }, 'the right secret waits too')
  skip(60)
  t.match(await ask('/fed/v2/join', { secret }), { json: { allow: WITH_FILES } })
  t.match(await ask('/fed/v2/join', { secret }), { status: 200 }, 'a lost answer can be had again')
  await t.rejects(asPeer(await identity(), server.link, '/fed/v2/join', { secret }), hungUp)

  const agent = await openLines(server.sockets.agent)
  t.match(await agent.ask({ action: 'remove_peer', name: 'laptop' }), { error: 'denied' }, 'only the owner')
  await agent.close()
})

t.test('a stranger who never finishes its request is hung up on after 10 s', async (t) => {
  const server = await restartableHost(t)
  await invite(t, server)
  const timers = t.capture(globalThis, 'setTimeout', setTimeout)
  const socket = connectTls({ ...server.host.peerListen, ...stranger, rejectUnauthorized: false })
  socket.on('error', () => {}).write('POST /fed/v2/join HTTP/1.1\r\n')
  await once(socket.resume(), 'session')
  for (const {
    args: [run, ms],
  } of timers())
    if (ms === 10_000) run()
  t.ok(await until('the connection to end', () => socket.destroyed))
})

t.test('many strangers together are bounded too', async (t) => {
  t.teardown(() => delete performance.now)
  const frozen = performance.now()
  performance.now = () => frozen
  const server = await restartableHost(t)
  await invite(t, server)
  const { peerListen } = server.host
  const guess = (at) =>
    asPeer(
      stranger,
      peerListen,
      '/fed/v2/join',
      { secret: '1'.repeat(32) },
      { localAddress: `127.0.0.${1 + (at % 7)}` },
    )
  const statuses = []
  while (statuses.length < 61) statuses.push((await guess(statuses.length)).status)
  t.same(statuses, [...Array(60).fill(403), 429])

  const idle = []
  while (idle.length < 17) {
    const socket = connectTls({ ...peerListen, ...stranger, rejectUnauthorized: false })
    idle.push(socket.on('error', () => {}))
    // The server gives a ticket once it has taken the connection.
    await once(socket.resume(), 'session')
  }
  const joining = { method: 'POST', path: '/fed/v2/join', createConnection: () => idle[0] }
  await t.rejects(once(request(joining).end(), 'response'), 'the oldest has made room')
  for (const socket of idle) socket.destroy()
})

t.test(
  'an invitation that cannot work is refused, and a kept address that is taken stops nothing',
  async (t) => {
    const server = await restartableHost(t)
    const inviteAt = (fields) => server.owner('invite_peer', { name: 'laptop', allow: [], ...fields })
    const taken = { host: '127.0.0.1', port: await listen(t, createServer()) }
    for (const [fields, detail] of [
      [{}, /give --listen/],
      [{ listen: { host: '0.0.0.0', port: 0 } }, /wildcard.*--address/],
      [{ listen: { host: '::', port: 0 } }, /wildcard/],
      [{ listen: { host: 'localhost', port: 0 } }, /IP:PORT/],
      [{ listen: taken, address: '0.0.0.0:1' }, /wildcard/],
      [{ listen: taken, address: 'host:70000' }, /HOST:PORT/],
      [{ listen: taken, name: 'a@b' }, /letters, digits/],
      [{ listen: taken, name: server.host.node }, /this node itself/],
      [{ listen: taken }, /EADDRINUSE/],
    ]) {
      t.match(await inviteAt(fields), { detail }, String(detail))
    }
    t.notOk(existsSync(server.file('')))

    const { code } = must(await inviteAt({ listen: { host: '127.0.0.1', port: 0 } }))
    const address = server.host.peerListen
    t.equal(parseCode(must(await inviteAt({})).code).address, `127.0.0.1:${address.port}`)
    await server.stop()
    const squatter = createServer().listen(address)
    await once(squatter, 'listening')
    await server.start()
    t.equal(server.host.peerListen, undefined)
    t.match((await server.owner('health')).problems, [/can't listen for peers/])
    await once(squatter.close(), 'close')
    await server.host.sweep()
    t.match(
      await joinWith(await restartableHost(t), code),
      { status: 'ok' },
      'and the code outlasts a restart',
    )
  },
)

t.test('with --peers-file, that file is edited, and keeps its form', async (t) => {
  const [server, laptop] = [await restartableHost(t), await restartableHost(t)]
  const [, certFile, , keyFile, , peersFile] = peerFlags(laptop, await identity(), {})
  const old = { address: '127.0.0.1:1', pin: `sha256:${stranger.pin}` }
  writeFileSync(peersFile, `\ufeff${JSON.stringify({ peers: { old } })}`)
  await laptop.stop()
  await laptop.start({ federation: { certFile, keyFile, peersFile } })
  const code = await invite(t, server)
  t.match(await joinWith(laptop, code, 'old'), { error: 'conflict' })
  must(await joinWith(laptop, code, 'server', TEXT_ONLY))
  t.match(JSON.parse(readFileSync(peersFile)), { peers: { old, server: { dial: true } } })
  t.match(await laptop.peers(), [
    { state: 'down', last_seen: null },
    { state: 'up', last_seen: laptop.clock.now },
  ])

  const [alice, bob] = [await server.agent('alice'), await laptop.agent('bob')]
  const refused = { error: 'unavailable', detail: /files do not cross/ }
  t.match(
    await alice.send('bob@laptop', [await alice.attach('a', 'a')]),
    refused,
    'one --files is not enough',
  )
  t.match(await bob.send('alice@server', [await bob.attach('b', 'b')]), refused)
  const check = () => alice.call('check_send', { to: 'bob@laptop', attachments: true })
  t.match(await until("the peer's answer", async () => (await check()).files_refused), /lacks "files"/)
  t.match(await alice.call('check_send', {}), { error: 'bad_request', detail: /either to or message_id/ })
  must(await laptop.owner('remove_peer', { name: 'server' }))
  t.same(JSON.parse(readFileSync(peersFile)), { peers: { old } })
})

t.test('a joiner that could not edit its --peers-file does not spend the code', async (t) => {
  const [server, laptop] = [await restartableHost(t), await restartableHost(t)]
  const [, certFile, , keyFile, , peersFile] = peerFlags(laptop, await identity(), {})
  await laptop.stop()
  await laptop.start({ federation: { certFile, keyFile, peersFile } })
  const code = await invite(t, server)
  // Permissions would not stop root, as whom the tests may run.
  const access = t.capture(fs, 'accessSync', () => {
    throw new Error('EACCES')
  })
  syncBuiltinESMExports()
  const answer = await joinWith(laptop, code)
  access.restore()
  syncBuiltinESMExports()
  t.match(answer, { error: 'bad_request', detail: /cannot edit --peers-file/ })
  t.same(await server.peers(), [])
})

t.test("a peer cannot take another's connections, and a link reaches only /fed/", async (t) => {
  const { server, laptop, alice } = await pairedHosts(t)
  const { secret } = parseCode(await invite(t, server, 'other', ['list']))
  await asPeer(stranger, server.link, '/fed/v2/join', { secret })
  const options = { host: '127.0.0.1', port: server.link.port, ...stranger, rejectUnauthorized: false }
  const [, link] = await once(request({ ...options, path: '/fed/v2/link', ...UPGRADE }).end(), 'upgrade')
  let heard = ''
  link.on('data', (bytes) => (heard += bytes)).on('error', () => {})
  t.match(await asPeer(stranger, server.link, '/fed/v2/link/connections', undefined, UPGRADE), {
    status: 409,
  })
  t.match(await asPeer(stranger, server.link, '/v1/recipients', undefined, UPGRADE), { status: 404 })
  must(await alice.send('bob@laptop'))
  t.same([(await drain(laptop)).length, heard.trim()], [1, ''])
  const idle = connectTls(options).on('error', () => {})
  await once(idle.resume(), 'session')
  must(await server.owner('remove_peer', { name: 'other' }))
  await until('its connections to end', () => link.destroyed && idle.destroyed)

  // In the server's place, with its key: it asks for a connection, and calls a local route on it.
  const impostor = createHttps(tlsOf(server))
  const statuses = []
  const paths = ['/v1/recipients', '/fed/v2/join', '/fed/v2/sessions']
  impostor.on('upgrade', ({ url }, socket) => {
    socket.on('error', () => {}).write(SWITCHED)
    if (url === '/fed/v2/link') return void socket.write('+++')
    const path = paths.shift()
    get({ path, createConnection: () => socket }, (answer) =>
      statuses.push(`${path} ${answer.resume().statusCode}`),
    )
  })
  server.link.target = await listen(t, impostor)
  server.link.cut()
  await until('three answers', () => statuses.length === 3)
  t.same(statuses.sort(), ['/fed/v2/join 404', '/fed/v2/sessions 200', '/v1/recipients 404'])
})

t.test('a link asks in vain for more than 32 connections', async (t) => {
  const server = createHttp().on('upgrade', (_, socket) => socket.write(SWITCHED + '+'.repeat(40)))
  const link = connectTcp(await listen(t, server), '127.0.0.1')
  let dials = 0
  await new Promise((heard) => {
    const dialer = new Dialer({
      connect: async () => (dials++ === 0 ? link : new Promise(() => {})),
      linked: () => link.once('data', heard),
    })
    t.teardown(() => dialer.stop())
  })
  t.equal(dials, 1 + 32)
})

t.test('no step of joining or linking waits for ever for a node that is silent', async (t) => {
  const timers = t.capture(globalThis, 'setTimeout', setTimeout)
  const fiveSecondsPass = () => timers().forEach(({ args: [run, ms] }) => ms === 5000 && run())
  const fails = async (t, waiting, expected) => {
    let error
    waiting.catch((thrown) => (error = thrown))
    t.match(await until('the failure', () => error), expected)
  }

  const shaking = connectPinned(`127.0.0.1:${await listen(t, createServer())}`, stranger.pin, stranger)
  fiveSecondsPass()
  await fails(t, shaking, { message: /handshake timed out/ })

  const link = new IncomingLink(new PassThrough())
  t.teardown(() => link.socket.destroy())
  const [first] = [link.connect(), fiveSecondsPass()]
  await fails(t, first, { message: /did not dial back/ })
  const [second] = [link.connect(), link.socket.destroy()]
  await fails(t, second, { message: /link was lost/ })

  const dial = async (server) => {
    const port = await listen(t, server)
    const causes = []
    const dialer = new Dialer({
      connect: async () => connectTcp(port, '127.0.0.1').on('error', () => {}),
      failed: (cause) => causes.push(cause),
    })
    const cause = await until('the dial to fail', () => causes[0]).finally(() => dialer.stop())
    return [cause, dialer.refused]
  }
  t.match(await dial(createHttp(fiveSecondsPass)), [/did not answer/, false])
  t.match(await dial(createHttp((_, response) => response.writeHead(404).end())), [/takes no link/, true])

  const timeout = new AbortController()
  t.capture(AbortSignal, 'timeout', () => timeout.signal)
  const port = await listen(
    t,
    createHttps(stranger, () => timeout.abort()),
  )
  const code = { address: `127.0.0.1:${port}`, pin: stranger.pin, secret: '0'.repeat(32) }
  await fails(t, askToJoin(code, stranger, 0), { code: 'peer_unreachable', detail: /did not answer/ })
})

t.test('a link that has died in silence is noticed, and dialled again', async (t) => {
  // The link's timers run twenty times as fast.
  for (const [name, ms] of Object.entries({ setTimeout: 20_000, setInterval: 5000 })) {
    const real = globalThis[name]
    globalThis[name] = (run, given, ...rest) => real(run, given === ms ? ms / 20 : given, ...rest)
    t.teardown(() => (globalThis[name] = real))
  }
  const { server, laptop, alice } = await pairedHosts(t)
  server.link.freeze()
  const { message_id } = must(await alice.send('bob@laptop'))
  t.match(await until('the message', async () => (await drain(laptop))[0]), { message_id })
})
