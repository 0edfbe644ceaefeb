import { randomBytes } from 'node:crypto'
import { once } from 'node:events'
import { connect } from 'node:net'
import { text } from 'node:stream/consumers'
import { fileURLToPath } from 'node:url'
import t from 'tap'
import { clockedHost, pluginRows } from '../support/clocked.js'
import { sandbox, until } from '../support/daemon.js'
import { http, must, openHarness, openLines, startRequest } from '../support/wire.js'

const box = sandbox(t)
const daemon = await box.serve(['--max-attachment-bytes', '4MiB'])
const alice = await (await openHarness(box.sockets)).join('alice')
const kept = randomBytes(200_000)
const { message_id } = must(await alice.send('alice', [await alice.attach('kept', kept)]))
const rowsBefore = pluginRows(box.dbPath)

t.test('a bad frame is answered with its cause, and the connection stays', async (t) => {
  const agent = await openLines(box.sockets.agent)
  for (const [frame, detail] of [
    ['{"action":\n', /not JSON/],
    [Buffer.from('{"action":"\xff"}\n', 'latin1'), /UTF-8/],
    ['[]\n', /object/],
    ['null\n', /object/],
    [`${'['.repeat(100_000)}${']'.repeat(100_000)}\n`, /object/],
    [{}, /missing field action/],
    [{ action: 7 }, /action must be string/],
    [{ action: 'constructor' }, /unknown action/],
    ['{"action":"list","__proto__":{}}\n', /unknown field __proto__/],
    [{ action: 'list', schema_version: 1 }, /schema_version must be 2/],
    [{ action: 'send', to: ['a'], text: 'x' }, /to must be string/],
    [{ action: 'send', to: 'a', text: 'x', b: 1, c: 2 }, /unknown fields b, c/],
    [{ action: 'replies', message_id, wait: -1 }, /wait must be >= 0/],
  ]) {
    t.match(await agent.ask(frame), { error: 'bad_request', detail }, String(detail))
  }
  must(await agent.ask('\ufeff{"action":"list"}\r\n'))
})

t.test('a request_id that is too deep to be written back is refused like any other', async (t) => {
  const lines = await openLines(box.sockets.register)
  must(await lines.ask({ harness: 'opencode' }))
  const deep = `${'['.repeat(100_000)}${']'.repeat(100_000)}`
  t.match(await lines.ask(`{"action":"list","request_id":${deep}}\n`), {
    detail: /request_id must be string/,
  })
  t.match(await lines.ask({ action: 'list', request_id: 7 }), { error: 'bad_request', request_id: 7 })
  await lines.close()
})

t.test('a path through /proc is denied, wherever it leads', async (t) => {
  const path = `/proc/self/root${fileURLToPath(import.meta.url)}`
  t.match(await alice.call('attach', { name: 'f', path }), { error: 'denied' })
})

t.test('an endless line is refused while it is still being written', async (t) => {
  const lines = await openLines(box.sockets.register)
  const writer = setInterval(() => lines.write('x'.repeat(100_000)), 1)
  t.match(await lines.next().finally(() => clearInterval(writer)), {
    error: 'bad_request',
    detail: /--max-body/,
  })
  t.equal(await lines.next(), undefined)
})

t.test('a client that writes frames and never reads holds up only itself', async (t) => {
  const socket = connect(box.sockets.register).pause()
  t.teardown(() => socket.destroy())
  socket.write('{"harness":"opencode"}\n')
  const frame = `${JSON.stringify({ action: 'list', request_id: 'x'.repeat(10_000) })}\n`
  socket.write(frame.repeat(2000))
  for (let turn = 0; turn < 20; turn++) must(await alice.call('list'))
  t.ok(socket.writableLength > 0, 'the daemon stopped reading from it')
})

t.test('bad HTTP requests get a JSON error', async (t) => {
  for (const [method, path, body, error] of [
    ['GET', '/nowhere', undefined, 'not_found'],
    ['DELETE', '/v1/messages', undefined, 'not_found'],
    ['GET', '/v1/messages/%E0%A4%A', undefined, 'not_found'],
    ['GET', '/v1/recipients?kind=instance&kind=service', undefined, 'bad_request'],
    ['GET', `/v1/messages/${message_id}/attachments/first`, undefined, 'bad_request'],
    ['GET', `/v1/messages/${message_id}/attachments/0?offset=`, undefined, 'bad_request'],
    ['POST', '/v1/messages', '{', 'bad_request'],
    ['POST', '/v1/messages', ' '.repeat(70_000), 'payload_too_large'],
    ['POST', `/v1/messages/${message_id}/replies`, '{"text":"x"}', 'denied'],
  ]) {
    t.match((await http(box.sockets.http, method, path, { body })).json, { error }, `${method} ${path}`)
  }
})

t.test('a name that is not percent-encoded is refused with that advice', async (t) => {
  const socket = connect(box.sockets.http)
  socket.write('POST /v1/attachments?from=ci&name=予算.txt HTTP/1.1\r\nHost: x\r\n\r\n')
  t.match(await text(socket), /^HTTP\/1.1 400 .*"error":"bad_request".*percent-encode/s)
})

t.test('a client that writes its whole body before it reads still gets its 413', async (t) => {
  const socket = connect(box.sockets.http).pause()
  const body = Buffer.alloc(16 * 2 ** 20)
  socket.write(
    `POST /v1/attachments?name=f&from=ci HTTP/1.1\r\nHost: x\r\nConnection: close\r\nContent-Length: ${body.length}\r\n\r\n`,
  )
  await new Promise((resolve, reject) => socket.on('error', reject).write(body, resolve))
  t.match(await text(socket), /^HTTP\/1.1 413 .*--max-attachment-bytes/s)
})

t.test('a refused client gets more time for each of the first 16 MiB that it still sends', async (t) => {
  const { sockets } = await clockedHost(t, { maxAttachmentBytes: 1 })
  const timers = t.capture(globalThis, 'setTimeout', setTimeout)
  const socket = connect(sockets.http).on('error', () => {})
  socket.write(
    `POST /v1/attachments?name=f&from=ci HTTP/1.1\r\nHost: localhost\r\nContent-Length: ${2 ** 30}\r\n\r\n`,
  )
  t.match(String(await once(socket, 'data')), /^HTTP\/1.1 413/)
  const { args, returned: timer } = timers().findLast(({ args }) => args[1] === 10_000)
  clearTimeout(timer)
  const renewals = t.capture(timer, 'refresh')
  const write = (mebibytes) => new Promise((done) => socket.write(Buffer.alloc(mebibytes * 2 ** 20), done))
  await write(3.75)
  t.equal(renewals().length, 3)
  await write(20)
  t.equal(renewals().length, 13)
  args[0]()
  await new Promise((done) => socket.on('close', done))
})

t.test('a client that vanishes in mid-upload leaves nothing', async (t) => {
  const upload = startRequest(box.sockets.http, 'POST', '/v1/attachments?name=f&from=ci')
  upload.write(randomBytes(3 * 2 ** 20))
  await until('rows to be written', () => pluginRows(box.dbPath).att_rows > rowsBefore.att_rows)
  await once(upload.destroy(), 'error')
  await until('them to be collected', () => pluginRows(box.dbPath).att_blobs === rowsBefore.att_blobs)
  t.same(pluginRows(box.dbPath), rowsBefore)
})

t.test('after all that, what was stored is whole, and the log holds no id and no fault', async (t) => {
  t.ok((await alice.readAll(message_id)).equals(kept))
  t.notMatch(daemon.stderr, new RegExp(`${message_id}|"level":50|Warning`))
})
