import t from 'tap'
import { sandbox } from '../support/daemon.js'
import { needs } from '../support/store.js'
import { http, must, openLines, openSession } from '../support/wire.js'

const box = sandbox(t)
await box.serve(['--svc-exe', `worker=${process.execPath},other=/bin/sh`, '--svc-queue-cap', '2'])
const agent = await openLines(box.sockets.agent)
const post = (to, text = 'x') =>
  http(box.sockets.http, 'POST', '/v1/messages', { json: { to, text, from: 'ci' } })

/** One frame to agent.sock from a grandchild of this process. */
async function fromDescendant(frame) {
  const script = `require('net').connect(process.argv[1]).end(process.argv[2]).pipe(process.stdout)`
  const args = [
    '-c',
    '"$@"; true',
    'sh',
    process.execPath,
    '-e',
    script,
    box.sockets.agent,
    JSON.stringify(frame),
  ]
  return JSON.parse((await box.launch('sh', args).exited).stdout)
}

t.test('a session is known by its process and its descendants, while it is connected', async (t) => {
  t.match(await agent.ask({ action: 'mcp_start' }), { error: 'unattested' })
  const session = await openSession(box.sockets, 'pi-1', { cwd: '/', env: { kind: 'none' } })
  const { sessionId, address } = must(session.welcome)
  t.same(await fromDescendant({ action: 'mcp_start' }), { status: 'ok', sessionId, address: sessionId })

  const second = await openSession(box.sockets, 'pi-2')
  t.match(second.welcome, { error: 'process_already_registered' })
  t.equal(await second.next(), undefined, 'a refusal closes the connection')

  const { message_id: messageId } = must(await agent.ask({ action: 'send', to: address, text: 'note' }))
  for (const turn of ['offered', 'offered again']) {
    t.hasStrict(
      await session.ask({ action: 'poll', sessionId }),
      { action: 'deliver', messageId, text: 'note' },
      turn,
    )
  }
  t.same(await session.ask({ action: 'poll', waitSecs: 0, skip: [messageId] }), { action: 'timeout' })
  must(await session.ask({ action: 'ack', messageId }))
  must(await session.ask({ action: 'ack', messageId: 'unknown' }))
  t.same(await session.ask({ action: 'poll', waitSecs: 0.01 }), { action: 'timeout' })
  t.match(await session.ask({ action: 'send' }), { error: 'bad_request', detail: /unknown action/ })

  session.write({ action: 'poll', waitSecs: 60 })
  await session.close()
  t.match(
    await agent.ask({ action: 'send', to: address, text: 'x' }),
    { error: 'denied' },
    'leaving ends a poll',
  )
})

t.test('a shared reclaim keeps the secret, a plain one replaces it, and a release ends both', async (t) => {
  const first = await openSession(box.sockets, 'pi-3', { shared: true })
  const reclaim = { id: first.welcome.sessionId, secret: first.welcome.reclaim }
  await first.close()
  const shared = await openSession(box.sockets, 'pi-3', { shared: true, reclaim })
  t.same(shared.welcome, first.welcome)
  await shared.close()

  const plain = await openSession(box.sockets, undefined, { reclaim })
  t.not(must(plain.welcome).reclaim, reclaim.secret)
  t.equal((await post('pi-3')).json.address, first.welcome.address, 'the label stays')
  must(await plain.ask({ action: 'release' }))
  t.match(await plain.ask({ action: 'poll' }), { error: 'gone' })
  t.match(await post('pi-3'), { status: 410 })
  await plain.close()
})

async function openService(name) {
  const lines = await openLines(box.sockets.register)
  return { ...lines, welcome: await lines.ask({ harness: 'svc', name }) }
}

t.test('a service needs its name and its executable in --svc-exe', async (t) => {
  for (const [name, detail] of [
    ['unlisted', /--svc-exe/],
    ['other', /executable/],
    ['xmsg', /reserved/],
    ['a b', /1 to 32/],
  ]) {
    t.match((await openService(name)).welcome, { error: 'bad_request', detail }, name)
  }
})

t.test('a service gets each message once a connection, and speaks only for its own process', async (t) => {
  const service = await openService('worker')
  const { node } = must(service.welcome)
  t.match(service.welcome, { address: `worker@${node}`, svc_queue_cap: 2, max_body_bytes: 65_536 })
  t.match(await fromDescendant({ action: 'send', to: 'worker', text: 'x' }), { error: 'denied' })
  await service.close()

  const [one, two] = [(await post('worker', 'one')).json, (await post('worker', 'two')).json]
  t.match(await post('worker'), { status: 503, json: { detail: /--svc-queue-cap/ } })
  for (const turn of ['at first', 'after a reconnect']) {
    const back = await openService('worker')
    const poll = () => back.ask({ action: 'poll', waitSecs: 0 })
    const origin = { node, label: 'ci' }
    t.hasStrict(
      await poll(),
      { messageId: one.message_id, fromName: `ci · anon@${node}`, origin, inReplyTo: null },
      turn,
    )
    t.hasStrict(await poll(), { messageId: two.message_id })
    t.same(await poll(), { action: 'timeout' })
    const reply = { action: 'reply', messageId: one.message_id, text: 'done', idempotencyKey: 'k' }
    t.same(await back.ask(reply), { status: 'ok', messageId: null })
    await back.close()
  }
  const { json } = await http(box.sockets.http, 'GET', `/v1/messages/${one.message_id}/replies?wait=5`)
  t.strictSame(
    json.map(({ text, replierSessionId, pushOutcome }) => [text, replierSessionId, pushOutcome]),
    [['done', 'worker', null]],
  )
})

const unshare = ['unshare', '--user', '--map-root-user', '--pid', '--fork', '--kill-child', '--mount-proc']
const namespaces = needs(...unshare, 'true')

t.test(
  "a caller outside the daemon's PID namespace is told why it is denied, and can use a credential",
  namespaces,
  async (t) => {
    const hidden = sandbox(t)
    const daemon = await hidden.serve([], { under: unshare })
    const denied = { error: 'denied', detail: /PID namespace/ }
    const agent = await openLines(hidden.sockets.agent)
    const send = { action: 'send', to: 'outside', text: 'x' }
    t.match(await agent.ask(send), denied)
    t.match((await openSession(hidden.sockets, 'outside')).welcome, denied)
    const { credential, address } = must(
      (await openSession(hidden.sockets, 'outside', { credential: true })).welcome,
    )
    t.equal((await agent.ask({ ...send, credential })).address, address)
    t.match((await http(hidden.sockets.http, 'GET', '/v1/recipients')).json, denied)
    await daemon.stop('SIGKILL')
  },
)
