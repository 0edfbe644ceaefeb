import { randomBytes } from 'node:crypto'
import { once } from 'node:events'
import { readdirSync, readFileSync } from 'node:fs'
import { join } from 'node:path'
import { buffer, json } from 'node:stream/consumers'
import t from 'tap'
import { mismatch } from '../../dist/wire/validate.js'
import { clockedHost, pluginRows, REPLY_TTL } from '../support/clocked.js'
import { sandbox, until } from '../support/daemon.js'
import { bearer, http, must, openHarness, openLines, startRequest } from '../support/wire.js'

const LOOPBACK = { host: '127.0.0.1', port: 0 }

/** A parked session `vm` with a token, and `boss` to talk to it. */
async function withToken(t, { ttl, ...options } = {}) {
  const rig = await clockedHost(t, { listen: LOOPBACK, ...options })
  const [vm, boss] = await rig.harness.joinAll('vm', 'boss')
  const made = must(await vm.call('create_token', { ttl }))
  must(await vm.call('detach'))
  const call = (method, path, more) => http(rig.host.listen, method, path, { ...bearer(made.token), ...more })
  const isLive = async () => (await boss.call('list', { name: 'vm' })).recipients.length === 1
  return { ...rig, vm, boss, made, call, isLive, owner: () => rig.harness.join('vm', vm.reclaim) }
}

t.test('a token holder takes its messages, reads their files and replies, over TCP alone', async (t) => {
  const { vm, boss, made, call } = await withToken(t)
  t.equal(mismatch('CreateTokenAnswer', made), undefined)
  t.same((await call('GET', '/v1/self')).json, { address: vm.address, label: 'vm' })
  t.equal((await call('GET', '/v1/inbox')).status, 204)

  const waiting = call('GET', '/v1/inbox?wait=30')
  const first = must(await boss.send('vm', [await boss.attach('a.txt', 'hello')])).message_id
  const second = must(await boss.send('vm')).message_id
  const delivery = (await waiting).json
  t.equal(mismatch('SessionDelivery', delivery), undefined)
  t.equal(delivery.messageId, first)
  t.same((await call('GET', '/v1/inbox')).json, delivery, 'again, until it is acknowledged')
  t.equal((await call('GET', `/v1/inbox?skip=${first}`)).json.messageId, second)
  t.equal((await call('GET', `/v1/inbox?skip=${first},${second}`)).status, 204)
  t.equal((await call('GET', `/v1/messages/${first}/attachments/0`)).bytes.toString(), 'hello')
  for (const id of [first, second, 'unknown'])
    t.same((await call('POST', `/v1/inbox/${id}/ack`)).json, { status: 'ok' })
  t.equal((await call('GET', '/v1/inbox')).status, 204)

  const ref = (await call('POST', '/v1/attachments?name=b', { body: 'back' })).json
  const longest = '"'.repeat(65_536)
  const reply = await call('POST', `/v1/messages/${first}/replies`, {
    json: { text: longest, attachments: [ref] },
  })
  t.equal(reply.json.replierSessionId, vm.reclaim.id)
  t.equal((await boss.readAll(reply.json.pushedMessageId)).toString(), 'back')
})

t.test('what a token may not do, and which headers count', async (t) => {
  const { host, sockets, made, call } = await withToken(t)
  const get = (target, path, headers) => http(target, 'GET', path, { headers })
  const { headers } = bearer(made.token)
  for (const target of [host.listen, sockets.http]) {
    t.equal((await get(target, '/v1/self', { ...headers, host: 'proxy.example' })).status, 200)
    t.equal((await get(target, '/v1/self', { ...headers, origin: 'https://a.example' })).status, 403)
    t.hasStrict(await get(target, '/v1/recipients', bearer(`${made.token}0`).headers), {
      status: 401,
      headers: { 'www-authenticate': 'Bearer' },
      json: { error: 'denied' },
    })
    for (const authorization of ['Bearer for-a-proxy', 'Basic eDp5']) {
      t.equal((await get(target, '/v1/recipients', { authorization })).status, 200)
      t.equal((await get(target, '/v1/inbox', { authorization })).status, 403, 'that caller is anonymous')
    }
    t.notOk('protected_paths' in (await get(target, '/v1/info', headers)).json)
  }
  const agent = await openLines(sockets.agent)
  t.equal((await agent.ask({ action: 'create_token', credential: made.token })).error, 'denied')
  t.notMatch((await call('GET', '/v1/info')).json.routes.join(), /token/)
})

t.test('only its own address lists or revokes a token, and has at most 100', async (t) => {
  const { boss, made, call, owner, clock } = await withToken(t)
  t.same((await boss.call('list_tokens')).tokens, [])
  t.equal((await boss.call('revoke_token', { id: made.id })).error, 'not_found')
  const created_at = clock.now
  clock.now += 5
  t.equal((await call('GET', '/v1/self')).status, 200)
  const vm = await owner()
  t.same((await vm.call('list_tokens')).tokens, [
    { id: made.id, address: vm.address, created_at, last_used_at: clock.now },
  ])
  const more = await Promise.all(Array.from({ length: 100 }, () => vm.call('create_token')))
  t.same(more.map(({ error }) => error).filter(Boolean), ['conflict'])
})

t.test('revoking ends a wait, a download and an upload', async (t) => {
  const { host, dbPath, boss, made, call, owner, isLive } = await withToken(t, {
    maxAttachmentBytes: 2 ** 26,
  })
  const { headers } = bearer(made.token)
  const waiting = call('GET', '/v1/watch?wait=60')
  await until('the wait to begin', isLive)
  const big = (await call('POST', '/v1/attachments?name=big', { body: Buffer.alloc(2 ** 25) })).json
  const [download] = await once(
    startRequest(host.listen, 'GET', `/v1/attachments/${big.sha256}`, headers).end(),
    'response',
  )
  const rowsBefore = pluginRows(dbPath)
  const upload = startRequest(host.listen, 'POST', '/v1/attachments?name=up', headers)
  const refused = once(upload, 'response')
  upload.write(randomBytes(2 ** 20))
  await until('the upload to begin', () => pluginRows(dbPath).att_rows > rowsBefore.att_rows)

  const vm = await owner()
  must(await vm.call('revoke_token', { id: made.id }))
  t.hasStrict(await waiting, { status: 401, json: { error: 'denied' } })
  await t.rejects(buffer(download), { code: 'ECONNRESET' })
  t.match(await json((await refused)[0]), { error: 'denied', detail: /revoked/ })
  await until('the upload to be collected', () => pluginRows(dbPath).att_rows === rowsBefore.att_rows)
  t.equal((await call('GET', '/v1/self')).status, 401)
  t.equal((await boss.send('vm')).address, vm.address, 'the address stays')
})

t.test('a message offered to a token goes to another holder once the token is revoked', async (t) => {
  const { harness, boss, made, call, owner } = await withToken(t)
  const { message_id } = must(await boss.send('vm'))
  t.equal((await call('GET', '/v1/inbox')).json.messageId, message_id)
  const vm = await owner()
  t.same(await harness.call('poll', { wait: 0 }), { action: 'timeout' })
  must(await vm.call('revoke_token', { id: made.id }))
  t.equal((await harness.call('poll', { wait: 0 })).message_id, message_id)
})

t.test('a token keeps its address: live while it is in use, and known until it expires', async (t) => {
  const { boss, call, clock, sweep, isLive } = await withToken(t, { ttl: 10 * REPLY_TTL })
  t.equal(await isLive(), false)
  await call('GET', '/v1/self')
  t.equal(await isLive(), true)
  clock.now += 60
  await until('it to be parked', async () => !(await isLive()))

  clock.now += 5 * REPLY_TTL
  await sweep()
  const { message_id } = must(await boss.send('vm'))
  const waiting = call('GET', `/v1/inbox?wait=60&skip=${message_id}`)
  await until('the wait to begin', isLive)
  clock.now += 5 * REPLY_TTL
  t.match(await waiting, { status: 401, json: { detail: /expired/ } })
  t.equal((await call('GET', '/v1/self')).status, 401)
  await until('the address to expire', async () => {
    clock.now += 2 * REPLY_TTL
    return (await boss.send('vm')).error === 'not_found'
  })
})

t.test('releasing an address ends its tokens', async (t) => {
  const { call, owner, isLive } = await withToken(t)
  const waiting = call('GET', '/v1/inbox?wait=60')
  await until('the wait to begin', isLive)
  must(await (await owner()).call('release'))
  t.equal((await waiting).status, 401)
  t.equal((await call('GET', '/v1/self')).status, 401)
})

t.test('a token outlives a restart, passes --no-anonymous, and is in no file and no log', async (t) => {
  const box = sandbox(t)
  const first = await box.serve(['--log-level', 'debug'])
  const { token } = must(await (await (await openHarness(box.sockets)).join('vm')).call('create_token'))
  await first.stop('SIGKILL')
  const second = await box.serve(['--listen', '127.0.0.1:0', '--no-anonymous', '--log-level', 'debug'])
  const tcp = { host: '127.0.0.1', port: second.printed.XMSG_LISTEN.split(':')[1] }
  t.equal((await http(tcp, 'GET', '/v1/self', bearer(token))).json.label, 'vm')
  t.equal((await http(tcp, 'GET', '/healthz')).status, 200)
  t.match(await http(tcp, 'GET', '/v1/recipients'), { status: 401, json: { detail: /--no-anonymous/ } })
  const wrong = await http(tcp, 'GET', '/v1/self', bearer(`${token}0`))

  const files = readdirSync(box.stateDir).filter((name) => name.startsWith('host.db'))
  const kept = [
    first.stderr,
    second.stderr,
    wrong.bytes,
    ...files.map((name) => readFileSync(join(box.stateDir, name))),
  ]
  t.same(
    kept.filter((bytes) => bytes.includes(token.slice(5))),
    [],
  )
})
