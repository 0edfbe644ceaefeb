import { linkSync, readdirSync } from 'node:fs'
import { join } from 'node:path'
import t from 'tap'
import { site } from '../client/transports.js'
import { commands, jsonLines } from '../support/commands.js'

const { box, bySockets } = await site(t)
const { json, write, read } = commands(box)
const bob = await bySockets(t, 'bob')

t.test('a secret goes with a warning, whose call takes it back', async (t) => {
  const files = [write('notes.txt', 'notes'), write('.env', 'KEY=1'), '-', '--name', 'server.txt']
  const input = '-----BEGIN PRIVATE KEY-----\nmade up\n'
  const { stdout, stderr } = await box.run(['send', 'bob', ...files, '--as', "al's", '--json'], { input })
  const [{ message_id: id, warning }] = jsonLines(stdout)
  const calls = [1, 2].map((index) => `xmsg-attachments revoke ${id} ${index} --as 'al'\\''s'`)
  for (const text of [stderr, warning]) t.strictSame(text.match(/xmsg-attachments revoke .*/g), calls)

  const revoked = await box.run(['revoke', id, '1', '--as', "al's"])
  t.equal(revoked.stdout, 'revoked 1: .env (5 B, application/octet-stream): not read\n')
  t.match(await box.run(['get', id, '1', '--as', 'bob']), { code: 1, stderr: /gone: .*revoked/ })
  const saved = await json('bob', ['get', id, '-o', 'out'])
  t.strictSame(
    saved.map(({ index }) => index),
    [0, 2],
  )
  t.strictSame(readdirSync(join(box.dir, 'out')).sort(), ['notes.txt', 'server.txt'])
  t.equal(read('out/server.txt', 'utf8'), input)

  const status = await box.run(['status', id, '--as', "al's"])
  t.match(
    status.stdout,
    /^queued\n {2}0: notes\.txt .*: read at \S+\n {2}1: \.env .*: not read, revoked at \S+\n {2}2: .*\n$/,
  )
  const [{ attachments }] = await json("al's", ['revoke', id])
  t.strictSame(
    attachments.map((file) => 'read_at' in file),
    [true, false, true],
  )
  t.match(await box.run(['get', id, '--as', 'bob']), { code: 1, stderr: /gone: .*revoked/ })
})

t.test('a folder goes as a zip, and what is left out is named', async (t) => {
  for (const path of ['results/a.txt', 'results/deep/b.txt', 'results/.env']) write(path, path)
  linkSync(box.dbPath, join(box.dir, 'results/linked.db'))
  const { stdout, stderr } = await box.run(['send', 'bob', 'results/', '--as', 'alice', '--json'])
  const [{ message_id: messageId, left_out, warning }] = jsonLines(stdout)
  t.strictSame(left_out.map((entry) => /^results\.zip: (\S+)/.exec(entry)[1]).sort(), ['.env', 'linked.db'])
  t.equal(stderr.match(/left out of results\.zip/g).length, 2)
  t.equal(warning, undefined)
  const { attachment, data } = await bob.readAttachment({ messageId, index: 0 })
  t.strictSame([attachment.name, attachment.media_type], ['results.zip', 'application/zip'])
  const names = new Set(
    Buffer.from(data, 'base64')
      .toString('latin1')
      .match(/\w+\.(txt|db)|\.env/g),
  )
  t.strictSame([...names].sort(), ['a.txt', 'b.txt'])
})

t.test("a client that is given only the sockets does not send its daemon's database", async (t) => {
  const env = { XDG_STATE_HOME: join(box.dir, 'elsewhere') }
  const sent = await box.run(['send', 'bob', `${box.dbPath}-wal`, '--as', 'carol'], { env })
  t.match(sent, { code: 1, stderr: /denied: \S+host\.db-wal: path is protected.* attached\n$/ })
  await t.rejects(bob.attach({ path: box.dbPath }), { code: 'denied' })
})
