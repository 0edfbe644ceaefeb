import { once } from 'node:events'
import t from 'tap'
import { clockedHost, IDEMPOTENCY_TTL, REPLY_TTL } from '../support/clocked.js'
import { attachAndSend, postAndSend, revoke, storeCommand, withDatabase } from '../support/store.js'
import { must } from '../support/wire.js'

const box = await clockedHost(t)
const [alice, bob] = await box.harness.joinAll('alice', 'bob')
const listed = async (...flags) => (await storeCommand(box, ['ls', ...flags])).files
const names = async (...flags) => (await listed(...flags)).map(({ attachment }) => attachment.name)

t.test('an empty store', async (t) => {
  t.equal((await box.run(['store', 'ls'])).stdout, 'no files\n')
})

t.test('it lists what is stored, for whom, and whether it was read', async (t) => {
  const refs = [await alice.attach('read.txt', 'one'), await alice.attach('unread.txt', 'two')]
  const { message_id } = must(await alice.send('bob', refs))
  must(await bob.read(message_id))
  must(await revoke(bob, await attachAndSend(bob, 'alice', 'revoked.txt', 'three')))
  await postAndSend(box, 'alice', 'four', 'anonymous.txt')
  const draft = await bob.attach('draft.txt', 'five')
  await box.sweep()

  const { now } = box.clock
  const sent = { message_id, from: 'alice', to: 'bob', expires_at: now + REPLY_TTL }
  const [anonymous, ...others] = await listed()
  t.hasStrict(anonymous, { from: 'tester (anon)', to: 'alice' })
  t.strictSame(others, [
    { ...sent, index: 0, state: 'read', read_at: now, attachment: refs[0] },
    { ...sent, index: 1, state: 'unread', attachment: refs[1] },
    { from: 'bob', state: 'unsent', expires_at: now + IDEMPOTENCY_TTL, attachment: draft },
  ])
  const lines = (await box.run(['store', 'ls', '--from', 'alice', '--to', bob.address])).stdout.split('\n')
  t.strictSame(
    lines.map((line) => line.split(/ {2,}/)),
    [
      ['MESSAGE', 'INDEX', 'FROM', 'TO', 'SIZE', 'EXPIRES', 'STATE', 'NAME'],
      [message_id, '0', 'alice', 'bob', '3 B', '2027-01-15T08:16Z', 'read', 'read.txt'],
      [message_id, '1', 'alice', 'bob', '3 B', '2027-01-15T08:16Z', 'unread', 'unread.txt'],
      [''],
    ],
  )
  t.strictSame(await names('--from', 'bob'), ['draft.txt'])
  t.strictSame(await names('--to', 'alice'), ['anonymous.txt'])
  t.strictSame(await names('--to', 'alice@elsewhere'), [])
})

t.test('a long listing', async (t) => {
  await box.host.stop()
  const hostile = 'a\u001b[2J\u009b\u202e\nforged row'
  withDatabase(box.dbPath, (db) =>
    db
      .prepare(
        `WITH RECURSIVE n(position) AS (SELECT 2 UNION ALL SELECT position + 1 FROM n WHERE position < 5001)
         INSERT INTO att_files (item, position, content, name, media_type, expires_at)
         SELECT item, n.position, content, ?, media_type, expires_at FROM n, att_files WHERE name = 'read.txt'`,
      )
      .run(hostile),
  )

  t.test('has every file once, and no name can drive the terminal or forge a row', async (t) => {
    const { stdout } = await box.run(['store', 'ls'])
    t.equal(stdout.split('\n').length, 1 + 5004 + 1)
    t.match(stdout.split('\n')[1], / a\\u001b\[2J\\u009b\\u202e forged row$/)
    const json = (await box.run(['store', 'ls', '--json'])).stdout
    t.match(json, /^[ -~]+\n$/)
    const { files } = JSON.parse(json)
    t.equal(files.length, 5004)
    t.equal(new Set(files.map(({ message_id, index }) => `${message_id} ${index}`)).size, 5004)
    t.equal(files[0].attachment.name, hostile)
  })

  t.test('ends quietly when its reader has seen enough', async (t) => {
    const { child, exited } = box.start(['store', 'ls'])
    await once(child.stdout, 'data')
    child.stdout.destroy()
    t.hasStrict(await exited, { code: 0, stderr: '' })
  })
})
