// The ways to name a file: the start of its id, or a message alone.
import t from 'tap'
import { connect } from '../../dist/client/index.js'
import { startMcp } from '../support/mcp.js'
import { sessionBox, sha256 } from '../support/session.js'

/** Their hashes have the same first 12 digits. */
const TWINS = ['fbbb1c9ea05d', 'f6c8b58d1ae6']

const box = await sessionBox(t)
await box.serve()
const model = await startMcp(t, box, ['--as', 'bob', '--session', 'chat'])
await model.call('list')
const alice = await connect({ as: 'alice', sockets: box.sockets, stateDir: box.stateDir })
t.teardown(() => alice.close())

async function send(to, ...texts) {
  const attachments = await Promise.all(
    texts.map((text) => alice.attach({ name: 'a.txt', data: Buffer.from(text) })),
  )
  return (await alice.send({ to, text: 'files', attachments })).message_id
}
const read = async (id) => (await model.content('read_attachment', { id }))[1].text

t.test('12 digits name a file, among those that the agent may read', async (t) => {
  await box.add('own.txt', 'own')
  await send('bob', 'received')
  await send('alice', 'not for bob')
  t.equal(await read(sha256('own').slice(0, 12)), 'own')
  t.equal(await read(`attachment:${sha256('received').slice(0, 30)}`), 'received')
  const fromAttachment = sha256('received').slice(0, 12)
  t.has(await model.call('write_attachment', { fromAttachment, target: '~/memory/' }), { size: 8 })
  t.has(await model.call('read_attachment', { id: fromAttachment, raw: true }), { data: 'received' })
  await model.call('send', { to: 'alice', text: 'back', attachments: [{ id: fromAttachment }] })
  await t.rejects(read(sha256('not for bob').slice(0, 12)), { code: 'not_found' })
  await t.rejects(read(sha256('own').slice(0, 11)), { code: 'bad_request', message: /12 to 64/ })
  await t.rejects(
    model.call('send', { to: 'alice', text: 'a', attachments: [fromAttachment] }),
    /does not exist/,
  )
})

t.test('digits that fit two files are ambiguous', async (t) => {
  const prefix = sha256(TWINS[0]).slice(0, 12)
  await box.add('twin.txt', TWINS[0])
  await send('bob', TWINS[0])
  t.equal(await read(prefix), TWINS[0], 'one file in two places is still one')
  await send('bob', TWINS[1])
  await t.rejects(read(prefix), { code: 'ambiguous', message: sha256(TWINS[1]) })
  t.equal(await read(sha256(TWINS[1]).slice(0, 20)), TWINS[1])
})

t.test('a message with one file needs no index', async (t) => {
  const session = await box.open({ client: alice })
  t.equal((await session.read({ messageId: await send('bob', 'only') })).content[1].text, 'only')
  await t.rejects(session.read({ messageId: await send('bob', 'one', 'two') }), {
    code: 'bad_request',
    message: /several files/,
  })
})

t.test("a message's file was created when the message was", async (t) => {
  const seconds = () => Math.floor(Date.now() / 1000)
  const [before, messageId, after] = [seconds(), await send('bob', 'dated'), seconds()]
  const session = await box.open({ client: alice })
  t.capture(Date, 'now', () => (after + 3600) * 1000)
  for (const file of [{ messageId, index: 0 }, sha256('dated')]) {
    const { createdAt } = (await session.read(file)).durable.attachment
    t.ok(createdAt >= before && createdAt <= after)
  }
})
