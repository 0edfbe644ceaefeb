import t from 'tap'
import { startHost } from '../../dist/host/index.js'
import { attachments, XmsgError } from '../../dist/index.js'
import { clockedHost, REPLY_TTL } from '../support/clocked.js'
import { http, must } from '../support/wire.js'

/** A plugin that notes each hook, and throws in the one that its field names. */
function recorder(calls) {
  return {
    name: 'recorder',
    contract: 1,
    migrations: { prefix: 'rec', scripts: ['CREATE TABLE rec_notes (item TEXT)'] },
    mount(host) {
      const hook = (name, result) => (value, subject) => {
        calls.push(name)
        if (value === `fail in ${name}`) throw new XmsgError('unavailable', name)
        return result?.(value, subject)
      }
      return {
        actions: {
          notes: {
            identity: 'none',
            run: () => ({ notes: host.db.prepare('SELECT item FROM rec_notes').pluck().all() }),
          },
        },
        field: {
          name: 'note',
          normalise: hook('normalise', (value) => value.toLowerCase()),
          admit: hook('admit'),
          commit: hook('commit', (_, item) =>
            host.db.prepare('INSERT INTO rec_notes VALUES (?)').run(item.id),
          ),
          describe: hook('describe', (value) => ({ envelopeLines: [`note: ${value}`], value })),
        },
        sweep: async () => void calls.push('sweep'),
      }
    },
  }
}

t.test('hooks run in their order, and a throw leaves nothing', async (t) => {
  const calls = []
  const { harness, sweep } = await clockedHost(t, { plugins: [recorder(calls)] })
  const [alice] = await harness.joinAll('alice', 'bob')
  const send = async (note, to = 'bob') => [
    await alice.send(to, undefined, { note, idempotency_key: 'k' }),
    calls.splice(0),
  ]

  t.same(await send('x', 'bob@elsewhere').then(([answer, hooks]) => [answer.error, hooks]), [
    'not_found',
    ['normalise'],
  ])
  t.same(await send('x', 'nobody').then(([answer, hooks]) => [answer.error, hooks]), [
    'not_found',
    ['normalise', 'admit'],
  ])
  const order = ['normalise', 'admit', 'commit', 'describe']
  for (const [index, hook] of order.entries()) {
    const [answer, hooks] = await send(`fail in ${hook}`)
    t.same([answer.detail, hooks], [hook, order.slice(0, index + 1)])
  }
  t.same((await harness.call('notes')).notes, [])
  t.same(await harness.call('poll', { wait: 0 }), { action: 'timeout' })

  const [sent, hooks] = await send('Hello')
  t.same(hooks, order)
  t.same(await send('HELLO'), [sent, ['normalise']], 'the normalised value is the fingerprint')
  t.same((await harness.call('notes')).notes, [sent.message_id])
  const { message_id, note, envelope } = await harness.call('poll')
  t.same(
    [message_id, note, envelope.split('\n').slice(1)],
    [sent.message_id, 'hello', ['note: hello', '', 'see the files']],
  )
  await sweep()
  t.same(calls, ['sweep'])
  t.match(await alice.send('bob', []), { error: 'bad_request', detail: /unknown field attachments/ })
})

t.test('one request that fails does not take those that share its transaction with it', async (t) => {
  const { harness } = await clockedHost(t, { plugins: [recorder([])] })
  const alice = await harness.join('alice')
  const notes = ['a', 'fail in describe', 'b']
  const [a, failed, b] = await Promise.all(notes.map((note) => alice.send('alice', undefined, { note })))
  t.equal(failed.error, 'unavailable')
  t.same((await harness.call('notes')).notes, [a.message_id, b.message_id])
})

t.test('admit refuses files toward and from another node, and commit authorises again', async (t) => {
  let field, host
  const plugin = attachments()
  const mount = (lent) => {
    const registration = plugin.mount((host = lent))
    field = registration.field
    return registration
  }
  const { harness, clock, sweep } = await clockedHost(t, { plugins: [{ ...plugin, mount }] })
  const alice = await harness.join('alice')
  const { sender } = host.item(must(await alice.send('alice')).message_id)
  const refs = [await alice.attach('a', 'a')]

  t.doesNotThrow(() => field.admit(refs, { sender }))
  for (const direction of ['to', 'from']) {
    t.throws(() => field.admit(refs, { sender, peer: { direction, node: 'far' } }), { code: 'unavailable' })
  }
  clock.now += 10_000
  await sweep()
  const item = { id: 'late', kind: 'message', sender, recipient: sender, expiresAt: clock.now + 1 }
  await t.rejects(
    host.write(() => field.commit(refs, item)),
    { code: 'not_found' },
  )
})

t.test('a refusal from another copy of this package keeps its code', async (t) => {
  const { XmsgError: Foreign } = await import('../../dist/wire/errors.js?another-copy')
  const refuse = ({ code }) => Promise.reject(new Foreign(code, 'not today'))
  const mount = () => ({
    actions: { refuse: { identity: 'none', run: refuse } },
    routes: [{ method: 'GET', path: '/refuse/:code', handle: ({ params }) => refuse(params) }],
  })
  const { harness, sockets } = await clockedHost(t, { plugins: [{ ...recorder([]), mount }] })
  const refusal = { error: 'gone', detail: 'not today' }
  t.not(Foreign, XmsgError)
  t.strictSame(await harness.call('refuse', { code: 'gone' }), { status: 'error', ...refusal })
  t.hasStrict(await http(sockets.http, 'GET', '/refuse/gone'), { status: 410, json: refusal })
  t.equal((await harness.call('refuse', { code: 'no_such_code' })).error, 'internal')
})

t.test("an item that expires during the plugins' sweeps stays until they have swept it too", async (t) => {
  let lent
  const mount = (host) => {
    lent = host
    return { sweep: async () => void (clock.now += REPLY_TTL) }
  }
  const { harness, clock, sweep } = await clockedHost(t, { plugins: [{ ...recorder([]), mount }] })
  const { message_id } = must(await (await harness.join('alice')).send('alice'))
  await sweep()
  t.ok(lent.item(message_id))
  await sweep()
  t.notOk(lent.item(message_id))
})

t.test('a plugin for another contract stops the start', async (t) => {
  await t.rejects(startHost({ plugins: [{ ...recorder([]), contract: 2 }] }), {
    detail: /recorder needs contract 2/,
  })
})

t.test('what is to follow a write runs once it has resolved, and never after a rollback', async (t) => {
  let host
  const plugin = {
    name: 'p',
    contract: 1,
    migrations: { prefix: 'p', scripts: [] },
    mount: (lent) => ((host = lent), {}),
  }
  await clockedHost(t, { plugins: [plugin] })
  const ran = []
  const follow = (name) => host.afterCommit(() => ran.push([name, host.db.inTransaction]))
  const refused = () => {
    follow('refused')
    throw new Error('rolled back')
  }
  await Promise.allSettled([host.write(refused), host.write(() => follow('write'))])
  await host.writeBulk(() => follow('bulk'))
  t.strictSame(ran, [
    ['write', false],
    ['bulk', false],
  ])
})
