// What send and reply tell the model, and what it can do afterwards.
import { mkdirSync, symlinkSync, writeFileSync } from 'node:fs'
import { dirname, join } from 'node:path'
import { gzipSync } from 'node:zlib'
import t from 'tap'
import { connect } from '../../dist/client/index.js'
import { sandbox, until } from '../support/daemon.js'
import { startMcp } from '../support/mcp.js'
import { sample, sha256 } from '../support/session.js'

const box = sandbox(t)
// The daemon keeps its database where the servers' own variables do not point.
await box.serve([], { env: { XDG_STATE_HOME: join(box.dir, 'elsewhere') } })
const [alice, bob] = await Promise.all(['alice', 'bob'].map((label) => startMcp(t, box, ['--as', label])))
await bob.call('list')

const send = (...attachments) => alice.call('send', { to: 'bob', text: 'files', attachments })

function write(path, data) {
  mkdirSync(dirname(join(box.dir, path)), { recursive: true })
  writeFileSync(join(box.dir, path), data, { mode: 0o600 })
}

t.test("the daemon's database and the settings file are closed, wherever they are", async (t) => {
  write('.config/xmsg-attachments/env', '# settings\n')
  for (const path of ['elsewhere/xmsg-attachments/host.db-wal', '~/.config/xmsg-attachments/env', '~']) {
    await t.rejects(send({ path }), { code: 'denied' }, path)
  }
  t.strictSame(await bob.texts(), [])
})

t.test('a folder goes as a zip, and the result names what was left out', async (t) => {
  for (let number = 0; number < 60; number++)
    write(`results/${number}.txt`, number === 41 ? 'FAILED\n' : 'ok\n')
  write('results/.env', 'KEY=FAILED')
  symlinkSync('0.txt', join(box.dir, 'results/link'))
  const { message_id, left_out } = await send({ path: 'results/' })
  t.strictSame(
    left_out.map((line) => line.replace(/ \(.*/, '')),
    ['results.zip: .env', 'results.zip: link'],
  )
  const [head, found] = await bob.content('search_attachment', { message_id, pattern: 'FAILED' })
  t.equal(JSON.parse(head.text).matches, 1)
  t.match(found.text, /41\.txt\]\n1:FAILED/)
  const parent = await send({ path: 'elsewhere' })
  t.match(parent.left_out.join(), /host\.db /, "a folder's files pass the daemon's guard")
})

t.test("a path may have a shell's escapes or be a URL, unless a file has that very name", async (t) => {
  write('my notes (#2) é.txt', 'meant')
  write('a\\ b.txt', 'literal')
  write('a b.txt', 'not meant')
  write('100%.txt', 'all')
  for (const [path, text] of [
    ['my\\ notes\\ \\(\\#2\\)\\ é.txt', 'meant'],
    ['"~/my\\ notes\\ (#2)\\ é.txt"', 'meant'],
    [`file://${box.dir}/my%20notes%20(%232)%20%C3%A9.txt`, 'meant'],
    [`file://localhost${box.dir}/my notes (#2) é.txt`, 'meant'],
    [`file://${box.dir}/100%.txt`, 'all'],
    ['a\\ b.txt', 'literal'],
  ]) {
    const { message_id } = await send({ path })
    t.equal((await bob.content('read_attachment', { message_id, index: 0 }))[1].text, text, path)
  }
  await t.rejects(send({ path: 'file://elsewhere/notes.txt' }), { message: /no file of this machine/ })
  await t.rejects(send({ path: `file://${box.dir}/elsewhere/xmsg-attachments/host.db` }), { code: 'denied' })
})

t.test('a secret goes with a warning, whose call takes it back', async (t) => {
  write('.env', 'KEY=value')
  const key = '-----BEGIN OPENSSH PRIVATE KEY-----\nmade up\n'
  const { message_id, warning } = await send(
    { name: 'fine.txt', text: 'fine' },
    { path: '.env', name: 'config' },
  )
  const revoke = JSON.parse(/revoke_attachment (\{.*\})/.exec(warning)[1])
  t.strictSame(revoke, { message_id, index: 1 })
  const attachment = {
    name: 'config',
    size: 9,
    media_type: 'application/octet-stream',
    sha256: sha256('KEY=value'),
  }
  t.strictSame(await alice.call('revoke_attachment', revoke), {
    status: 'ok',
    attachments: [{ index: 1, attachment, still_carried: false }],
  })
  await t.rejects(bob.call('read_attachment', revoke), { code: 'gone', message: /revoked/ })
  t.equal((await bob.content('read_attachment', { message_id, index: 0 }))[1].text, 'fine')

  const answer = await bob.call('reply', {
    message_id,
    text: 'key',
    attachments: [{ name: 'k.txt', text: key }],
  })
  t.match(answer.warning, answer.reply.pushedMessageId)
  t.match((await send({ id: sha256(key) })).warning, /k\.txt looks like a secret/)
  t.equal((await send({ name: '.env.example', text: 'KEY=' })).warning, undefined)
})

t.test('nothing that was kept of a conversion is served after a revoke', async (t) => {
  write('build.log.gz', gzipSync('compiling\nFAILED here\n'))
  write('logs.zip', sample('logs.zip'))
  const { message_id } = await send({ path: 'build.log.gz' }, { path: 'logs.zip' })
  const { attachments } = await bob.call('list_attachments', { message_id })
  const uses = (file) => [
    ['read_attachment', file],
    ['read_attachment', { ...file, tail: 1 }],
    ['read_attachment', { ...file, raw: true }],
    ['search_attachment', { ...file, pattern: '.' }],
    ['write_attachment', { target: '~/memory/', ...(file.id ? { fromAttachment: file.id } : file) }],
  ]
  const byPlace = attachments.flatMap(({ index }) => uses({ message_id, index }))
  const byId = attachments.flatMap(({ id }) => uses({ id }))
  for (const use of [...byPlace, ...byId]) await bob.call(...use)

  await alice.call('revoke_attachment', { message_id })
  for (const use of byPlace) await t.rejects(bob.call(...use), { code: 'gone' })
  for (const use of byId) await t.rejects(bob.call(...use), { code: 'not_found' })
  const forwarding = { to: 'alice', text: 'again', attachments: [{ id: attachments[0].id }] }
  await t.rejects(bob.call('send', forwarding), { code: 'not_found' })
  const everywhere = await bob.content('search_attachment', { message_id, pattern: 'FAILED' }).catch(String)
  t.notMatch(JSON.stringify(everywhere), /FAILED here/)
})

t.test(
  'replies tells whether the message was taken and its file read; inbox, what a reply answers',
  async (t) => {
    await Promise.all([alice.texts(), bob.texts()])
    const { message_id } = await send({ name: 'review.md', text: 'please' })
    const attachment = { name: 'review.md', size: 6, media_type: 'text/markdown', sha256: sha256('please') }
    t.strictSame(await alice.call('replies', { message_id }), {
      status: 'ok',
      replies: [],
      delivery: { outcome: 'queued', attachments: [{ index: 0, attachment }] },
    })
    t.strictSame(
      (await bob.call('inbox')).messages.map(({ in_reply_to }) => in_reply_to),
      [undefined],
    )
    await bob.call('read_attachment', { message_id, index: 0 })
    await bob.call('reply', { message_id, text: 'fine' })
    await until('the delivery to show', async () => {
      const { delivery } = await alice.call('replies', { message_id })
      return delivery.outcome === 'delivered' && delivery.attachments[0].read_at > 0
    })
    t.strictSame(
      (await alice.call('inbox')).messages.map(({ in_reply_to }) => in_reply_to),
      [message_id],
    )
  },
)

t.test('send says when a name was changed, or the recipient is parked', async (t) => {
  const changed = await send({ name: 'same.txt', text: 'a' }, { name: 'out/<b>.txt', text: 'b' })
  t.strictSame([changed.renamed, changed.note], [['attachments[1] went as b.txt'], undefined])

  for (let number = 0; number < 22; number++) {
    await (await connect({ as: `worker-${number}`, sockets: box.sockets, stateDir: box.stateDir })).close()
  }
  await until('two live agents and the last 20 parked', async () => {
    const statuses = (await alice.call('list')).recipients.map(({ status }) => status)
    return statuses.join() === ['live', 'live', ...Array(20).fill('parked')].join()
  })
  t.match((await alice.call('send', { to: 'worker-3', text: 'later' })).note, /is parked/)
})

t.test('an unknown recipient is answered with the nearest names', async (t) => {
  for (const [to, advice] of [
    ['Bob', /; did you mean "bob"\?$/],
    ['alcie', /; did you mean "alice"\?$/],
    ['worker-21x', /; did you mean "worker-21" or /],
    ['nobody-at-all', /; list shows whom you can write to$/],
  ]) {
    await t.rejects(alice.call('send', { to, text: 'hello' }), { code: 'not_found', message: advice }, to)
  }
  const fromName = { to: 'bob · somebody', text: 'hello' }
  await t.rejects(alice.call('send', fromName), { code: 'bad_request', message: /; did you mean "bob"\?$/ })
})
