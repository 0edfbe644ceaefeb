// Spoilt frames and HTTP requests on every listener. None may end the daemon, go unanswered, or be `internal`.
import assert from 'node:assert/strict'
import { readFileSync, writeFileSync } from 'node:fs'
import { maxHeaderSize } from 'node:http'
import { connect, createServer } from 'node:net'
import { join } from 'node:path'
import { connect as connectTls } from 'node:tls'
import t from 'tap'
import { verify } from '../../dist/cli/store/verify.js'
import { sandbox } from '../support/daemon.js'
import { identity, listen, peerFlags } from '../support/peers.js'
import { must, openHarness, openLines, openSession } from '../support/wire.js'
import { garble, mutate, pick, toJson } from './fuzz-mutations.js'
import { actions, peerRoutes, registrations, routes } from './fuzz-requests.js'
import { draws, LONG, SEED } from './support.js'

/** Each round has a new daemon, since queues fill up and a peer's rate runs out. */
const ROUNDS = LONG ? 20 : 1
const REQUESTS = { agent: 600, register: 250, http: 600, peer: 55 }
const HANG_MS = 30_000
const LOOPBACK = '127.0.0.1'

/** Writes the bytes, and gives all that comes back until the daemon closes the connection. */
function exchange(socket, bytes, { hangUp }) {
  return new Promise((resolve, reject) => {
    let received = ''
    socket.setEncoding('latin1').on('data', (text) => (received += text))
    // A reset shows as the close that follows it.
    socket.on('error', () => {}).on('close', () => resolve(received))
    socket.setTimeout(HANG_MS, () => reject(new Error(`no answer to ${bytes.toString('latin1', 0, 2000)}`)))
    socket[hangUp ? 'end' : 'write'](bytes)
  })
}

async function startDaemon(t) {
  const box = sandbox(t)
  const peer = await identity()
  const port = await listen(
    t,
    createServer((socket) => socket.destroy()),
  )
  const far = { pin: peer.pin, port, allow: ['send', 'reply', 'list', 'files'] }
  const daemon = await box.serve([
    ...peerFlags(box, await identity(), { far }),
    ...['--listen', '--fed-listen'].flatMap((flag) => [flag, `${LOOPBACK}:0`]),
    `--svc-exe=robot=${process.execPath}`,
    `--attach-path-root=${box.dir}`,
  ])
  const portOf = (variable) => Number(daemon.printed[variable].split(':')[1])
  const dial = {
    agent: () => connect(box.sockets.agent),
    register: () => connect(box.sockets.register),
    http: () => connect(box.sockets.http),
    tcp: () => connect(portOf('XMSG_LISTEN'), LOOPBACK),
    peer: () =>
      connectTls({ ...peer, host: LOOPBACK, port: portOf('XMSG_FED_LISTEN'), rejectUnauthorized: false }),
  }
  return { box, daemon, dial }
}

/** Makes the things that the requests name, as alice. */
async function populate({ sockets, dir, stateDir }) {
  await (await openHarness(sockets)).join('bob')
  const { credential } = (await openSession(sockets, 'alice', { credential: true })).welcome
  const agent = await openLines(sockets.agent)
  const call = async (action, fields) => must(await agent.ask({ action, credential, ...fields }))
  const { attachment: ref } = await call('attach', { name: 'a.txt', data: btoa('a text file') })
  const send = async () => (await call('send', { to: 'bob', text: 'hello', attachments: [ref] })).message_id
  writeFileSync(join(dir, 'file'), 'on disk')
  return {
    call,
    credential,
    ref,
    file: 'file',
    owner_secret: readFileSync(join(stateDir, 'owner.secret'), 'utf8').trim(),
    messageId: await send(),
    spareId: await send(),
    token: (await call('create_token')).token,
    spareTokenId: (await call('create_token')).id,
  }
}

/** A long poll is no hang, so whatever would wait is told not to. */
function withoutWaiting(original, spoilt) {
  for (const key of ['wait', 'waitSecs']) {
    const waits =
      spoilt[key] === undefined ? key in original : parseFloat(toJson(spoilt[key]).replace('"', '')) > 0
    if (waits) spoilt[key] = 0
  }
  return spoilt
}

const asText = (value) => (typeof value === 'string' ? value : toJson(value))

function httpBytes(draw, { route, params = {}, query = {}, headers, json }) {
  // One value in eight goes unescaped, as from a careless script.
  const inUrl = (value) => (draw(8) ? encodeURIComponent(asText(value).toWellFormed()) : asText(value))
  const line = route.replace(/:(\w+)/g, (_, name) => inUrl(params[name] ?? ''))
  const search = Object.entries(query).map(([key, value]) => `${inUrl(key)}=${inUrl(value)}`)
  const body = json === undefined ? '' : toJson(json)
  const all = {
    host: 'localhost',
    ...headers,
    connection: 'close',
    'content-length': Buffer.byteLength(body),
  }
  const head = Object.entries(all).map(
    ([name, value]) => `${name}: ${asText(value).replace(/[\r\n]/g, ' ')}\r\n`,
  )
  return Buffer.from(
    `${line}${search.length > 0 ? '?' : ''}${search.join('&')} HTTP/1.1\r\n${head.join('')}\r\n${body}`,
  )
}

/** For each listener, makes one spoilt request. */
function makers(draw, known, folder) {
  const spoil = (request, donors) => {
    let spoilt = { ...request }
    for (let changes = pick(draw, [0, 1, 1, 1, 1, 2, 3]); changes > 0; changes--)
      spoilt = mutate(draw, spoilt, pick(draw, donors))
    return withoutWaiting(request, spoilt)
  }
  const lines = (frames) => Buffer.from(frames.map((frame) => `${toJson(frame)}\n`).join(''))
  const overHttp = (requests, headers) => {
    const request = { query: {}, ...pick(draw, requests) }
    request.headers = { ...headers, ...request.headers }
    const parts = ['query', 'headers', 'params', 'json', 'json'].filter(
      (part) => typeof request[part] === 'object',
    )
    const part = pick(draw, parts)
    const donors = requests.map((other) => other[part]).filter((donor) => typeof donor === 'object')
    const spoilt = spoil(request[part], [{}, ...donors])
    if (request.route.startsWith('GET') && draw(6) === 0) request.route = request.route.replace('GET', 'HEAD')
    return httpBytes(draw, { ...request, [part]: spoilt })
  }
  return {
    agent() {
      const frame = { credential: known.credential, ...spoil(pick(draw, actions(known)), actions(known)) }
      // The daemon is only ever given paths in the test's own folder.
      const hasPath = typeof frame.path === 'string'
      if (hasPath) frame.path = `${folder}/${frame.path.replaceAll('..', '_')}`
      return { listener: 'agent', bytes: lines([frame]), mayGarble: !hasPath }
    },
    register() {
      const frames = pick(draw, registrations(known))
      const at = draw(2) ? frames.length - 1 : draw(frames.length)
      return {
        listener: 'register',
        bytes: lines(frames.with(at, spoil(frames[at], registrations(known).flat()))),
      }
    },
    http: () => ({
      listener: pick(draw, ['http', 'tcp']),
      bytes: overHttp(routes(known), draw(5) ? { authorization: `Bearer ${known.token}` } : {}),
    }),
    peer: () => ({ listener: 'peer', bytes: overHttp(peerRoutes(known)) }),
  }
}

t.setTimeout(ROUNDS * 120_000)

for (let round = 0; round < ROUNDS; round++) {
  t.test(`round ${round}, seed ${SEED}`, { timeout: 120_000 }, async (t) => {
    const { box, daemon, dial } = await startDaemon(t)
    const known = await populate(box)
    const info = await known.call('daemon_info')
    const fuzzed = [...actions(known), ...registrations(known).flat(), ...routes(known)].map(
      ({ action, route }) => action ?? route,
    )
    t.strictSame(
      [...info.actions, ...info.routes].filter((name) => !fuzzed.includes(name)),
      [],
      'every operation is fuzzed',
    )

    for (const [kind, count] of Object.entries(REQUESTS)) {
      const draw = draws(`fuzz ${round} ${kind}`)
      const make = makers(draw, known, box.dir)[kind]
      const seen = { accepted: 0, refused: 0 }
      for (let n = 0; n < count; n++) {
        const { listener, bytes: whole, mayGarble = true } = make()
        const isGarbled = mayGarble && draw(8) === 0
        const bytes = isGarbled ? garble(draw, whole) : whole
        // Only a hang-up ends a conversation on a socket, or an HTTP request that has lost its end.
        const isHttp = kind === 'http' || kind === 'peer'
        const answer = await exchange(dial[listener](), bytes, { hangUp: isGarbled || !isHttp })
        const what = `${listener} answered ${answer.slice(-500)} to ${bytes.toString('latin1', 0, 2000)}`
        assert.equal(daemon.child.exitCode, null, `${what}\n${daemon.stderr.slice(-2000)}`)
        assert.doesNotMatch(answer, /"error":"internal"|^HTTP\/1.1 500/, what)
        // The daemon refuses an overlong head and closes at once. The reset can then overtake its answer.
        const isCutOff = isHttp && bytes.indexOf('\r\n\r\n') > maxHeaderSize
        assert.ok(answer !== '' || isGarbled || isCutOff, what)
        seen[/"status":"error"|^HTTP\/1.1 [45]/.test(answer) ? 'refused' : 'accepted']++
      }
      t.ok(seen.accepted > count / 20 && seen.refused > count / 20, `${kind}: ${JSON.stringify(seen)}`)
    }

    await known.call('attach', { name: 'last', data: btoa('it still works') })
    const { code, stderr } = await daemon.stop()
    t.equal(code, 0)
    t.strictSame(stderr.match(/^.*"level":(50|60|"error").*$/gm), null, 'no error was logged')
    t.hasStrict(verify(box.dbPath), { ok: true })
  })
}
