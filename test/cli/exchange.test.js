import { randomBytes } from 'node:crypto'
import { join } from 'node:path'
import t from 'tap'
import { commands, jsonLines } from '../support/commands.js'
import { sandbox, until } from '../support/daemon.js'

const box = sandbox(t)
const { json, write, read } = commands(box)
await box.serve()

const [{ recipients }] = await json('bob', ['who'])
const bob = recipients[0].address
const follower = box.start(['inbox', '--as', 'bob', '--follow', '--save', 'in', '--json'])

async function received(count) {
  await until(`${count} messages`, () => jsonLines(follower.stdout).length >= count, 120_000)
  return jsonLines(follower.stdout)
}

t.test('eight first sends as alice at once come from one address, each with its own report.md', async (t) => {
  const sends = Array.from({ length: 8 }, (_, n) =>
    json('alice', ['send', 'bob', write(`${n}/report.md`, `report ${n}`)]),
  )
  const answers = (await Promise.all(sends)).flat()
  const messages = await received(8)
  t.equal(new Set(messages.map((message) => message.from_name)).size, 1)
  for (const [n, answer] of answers.entries()) {
    t.has(answer, { status: 'ok', address: bob })
    const path = join(box.dir, 'in', answer.message_id, 'report.md')
    const message = messages.find(({ message_id }) => message_id === answer.message_id)
    t.match(message.from_name, /^alice · /)
    t.strictSame([message.text, message.saved], ['report.md', [path]])
    t.equal(read(path, 'utf8'), `report ${n}`)
  }
})

t.test('reply, get and send work as bob while he follows his inbox', async (t) => {
  const [{ message_id, saved }] = await received(1)
  const dump = randomBytes(2_000_000)
  const [[{ reply }], got, [sent]] = await Promise.all([
    json('bob', ['reply', message_id, '-', '--name', 'dump.bin', '-m', 'thanks'], { input: dump }),
    box.run(['get', message_id, '0', '-o', '-'], { env: { XMSG_AS: 'bob' } }),
    json('bob', ['send', 'alice', '-m', 'no file']),
  ])
  t.has(got, { code: 0, stdout: read(saved[0], 'utf8') })

  const inbox = await json('alice', ['inbox', '--save', 'answers'])
  t.same(inbox.map((message) => message.message_id).sort(), [reply.pushedMessageId, sent.message_id].sort())
  t.ok(read(`answers/${reply.pushedMessageId}/dump.bin`).equals(dump))

  const { stdout } = await box.run(['ls', '--as', 'alice'])
  const lines = stdout.trimEnd().split('\n')
  t.equal(lines.length, 1 + 9)
  t.match(lines[1], new RegExp(`^${reply.pushedMessageId} +0 +1.9 MiB .* from bob +dump.bin$`))
})

t.test('a key sends once, and who shows both ends', async (t) => {
  const send = ['send', 'bob', '0/report.md', '--key', 'once']
  const [first] = await json('alice', send)
  t.match((await box.run([...send, '--as', 'alice'])).stdout, `sent ${first.message_id} to ${bob}`)
  const { stdout } = await box.run(['who', '--as', 'bob'])
  t.match(stdout, /^bob +live .*\(you\)$/m)
  t.match(stdout, /^alice +parked +agent +\S+ +\d{4}-\S+Z +0$/m)
  t.equal((await received(9)).length, 9)
})

t.test('--follow ends with 0 on a signal', async (t) => {
  t.has(await follower.stop('SIGINT'), { code: 0, stderr: '' })
})
