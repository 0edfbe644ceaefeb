import { mkdirSync, writeFileSync } from 'node:fs'
import { join } from 'node:path'
import t from 'tap'
import { connect } from '../../dist/client/index.js'
import { sandbox, until } from '../support/daemon.js'
import { startMcp } from '../support/mcp.js'
import { sessionBox, sha256 } from '../support/session.js'

t.test('each session id is an agent of its own, which a restart brings back', async (t) => {
  const box = sandbox(t)
  await box.serve()
  const cwd = join(box.dir, 'my app@2')
  mkdirSync(cwd)
  const [one, two] = await Promise.all([startMcp(t, box, [], { cwd }), startMcp(t, box, [], { cwd })])
  const [{ self }, { self: other }] = [await one.call('list'), await two.call('list')]
  t.match(self.label, /^my-app-2-[0-9a-f]{4}$/)
  t.not(self.address, other.address)
  t.not(self.session, other.session)

  writeFileSync(join(box.dir, 'own.txt'), 'own')
  await box.run(['session', 'add', 'own.txt', '--session', self.session])
  const note = { to: self.address, text: 'to myself', attachments: [{ name: 'note.txt', text: 'note' }] }
  const { message_id } = await one.call('send', note)
  await t.rejects(two.call('read_attachment', { message_id, index: 0 }), { code: 'denied' })
  for (const id of [sha256('own'), sha256('note')]) {
    await t.rejects(two.call('read_attachment', { id }), { code: 'not_found' })
    await t.rejects(two.call('write_attachment', { target: '~/memory/', fromAttachment: id }), {
      code: 'not_found',
    })
    await t.rejects(two.call('send', { ...note, attachments: [{ id }] }), { code: 'not_found' })
  }
  t.strictSame(await two.call('list_attachments'), { attachments: [] })

  const kept = await box.run(['session', 'keep', sha256('note'), '--session', self.session, '--json'])
  t.match(
    JSON.parse(kept.stdout),
    { name: 'note.txt' },
    "a command reaches the files of the session's server",
  )
  await one.close()
  await two.call('send', { to: self.label, text: 'while you were away' })

  const again = await startMcp(t, box, [], { cwd, env: { CLAUDE_CODE_SESSION_ID: self.session } })
  t.strictSame((await again.call('list')).self, self)
  t.strictSame(await again.texts(), ['to myself', 'while you were away'])
  t.equal((await again.content('read_attachment', { id: sha256('own') }))[1].text, 'own')
  t.equal((await again.content('read_attachment', { message_id, index: 0 }))[1].text, 'note')

  await box.run(['forget', self.label])
  await t.rejects(again.call('list'), { code: 'gone', message: /was released/ })
  const anew = await until('a new address', () => again.call('list').catch(() => undefined))
  t.not(anew.self.address, self.address)
})

t.test('it serves session files without a daemon, and connects by itself', async (t) => {
  const box = await sessionBox(t)
  const { id } = await box.add('a.txt', 'here')
  const env = { XMSG_SESSION: 'chat', CLAUDE_CODE_SESSION_ID: 'outranked' }
  // The other tests open with `initialize`; this one speaks the revision that has none.
  const clientOptions = { versionNegotiation: { mode: { pin: '2026-07-28' } } }
  const mcp = await startMcp(t, box, ['--as', 'early'], { env, clientOptions })
  t.equal((await mcp.content('read_attachment', { id }))[1].text, 'here')
  t.match(await mcp.call('list_attachments'), {
    attachments: { length: 1, 0: { id } },
    note: /xmsg-attachments serve/,
  })
  const advice = { code: 'unavailable', message: /xmsg-attachments serve/ }
  await t.rejects(mcp.call('send', { to: 'bob', text: 'hello' }), advice)
  await t.rejects(mcp.call('inbox'), advice)
  await t.rejects(mcp.call('read_attachment', { id: sha256('elsewhere') }), advice)

  const addresses = []
  for (let start = 0; start < 2; start++) {
    const daemon = await box.serve()
    const watcher = await connect({ as: 'watcher', sockets: box.sockets, stateDir: box.stateDir })
    const live = await until('the server to register', async () => {
      return (await watcher.list()).recipients.find(
        ({ label, status }) => label === 'early' && status === 'live',
      )
    })
    addresses.push(live.address)
    await watcher.send({ to: 'early', text: `start ${start}` })
    t.strictSame(await mcp.texts(), [`start ${start}`])
    t.strictSame(await mcp.call('inbox'), { messages: [] })
    await watcher.close()
    await daemon.stop()
  }
  t.equal(addresses[0], addresses[1])
})

t.test('inside a registered session it is that session, whose harness delivers', async (t) => {
  const box = sandbox(t)
  const daemon = await box.serve()
  const register = () => connect({ as: 'harness', sockets: box.sockets, stateDir: box.stateDir })
  let harness = await register()
  t.teardown(() => harness.close())
  const mcp = await startMcp(t, box)
  t.has((await mcp.call('list')).self, { address: harness.identity.address, label: 'harness' })
  t.match(await mcp.call('inbox'), { messages: { length: 0 }, note: /harness delivers/ })

  await daemon.stop()
  await box.serve()
  await t.rejects(mcp.call('list'), { code: 'unavailable', message: /has not registered again/ })
  harness = await register()
  const { self } = await until('the session', () => mcp.call('list').catch(() => undefined))
  t.equal(self.address, harness.identity.address, 'a restart does not make it an agent of its own')
})
