import { spawnSync } from 'node:child_process'
import { join } from 'node:path'
import t from 'tap'
import { connect } from '../../dist/client/index.js'
import { commands, jsonLines } from '../support/commands.js'
import { sandbox } from '../support/daemon.js'

const box = sandbox(t)
const { write } = commands(box)
await box.serve(['--max-attachment-bytes', '5MiB', '--max-attachments-per-message', '2'])
// The commands below are children of this process, so without --as they are this session.
const alice = await connect({ as: 'alice', sockets: box.sockets, stateDir: box.stateDir })
t.teardown(() => alice.close())
write('a.txt', 'a')

async function expectEach(t, code, calls) {
  for (const [line, stderr, options] of calls) {
    const result = await box.run(line.split(' '), options)
    t.equal(result.code, code, line)
    t.equal(result.stdout, '')
    t.match(result.stderr, stderr)
  }
}

t.test('a wrong call is exit 2, and says what to change', (t) =>
  expectEach(t, 2, [
    ['send alice', /give a file, or a text/],
    ['send alice -', /--name/],
    ['reply ID a.txt a.txt --name b', /--name is for/],
    ['get ID -o -', /add its index/],
    ['get ID --member a', /--member goes with --extract/],
    ['get ID --extract --force', /neither --force/],
    ['send alice a.txt --since HEAD', /--since goes with one --project/],
    ['send alice a.txt --index 0', /go with --forward/],
    ['backup -', /name of a new file/],
    ['store search', /either a pattern or --secrets/],
    ['store purge', /either a message's id or --sha256/],
    ['store purge ID 0 --text', /--text takes a message's id alone/],
    ['store purge --sha256 abcdef012345', /all 64 hex digits/],
  ]),
)

t.test('a refusal is exit 1, names its cause, and sends nothing', async (t) => {
  const elsewhere = join(box.dir, 'none.sock')
  await expectEach(t, 1, [
    ['send alice a.txt missing.txt', /missing\.txt does not exist/],
    ['send alice a.txt a.txt a.txt', /--max-attachments-per-message/],
    ['send nobody a.txt', /not_found: .*xmsg-attachments who/],
    ['inbox', /denied: .*--as/],
    ['who', `no daemon answers at ${elsewhere}`, { env: { XMSG_AGENT_SOCK: elsewhere } }],
  ])

  const piped = box.start(['send', 'alice', '-', '--name', 'big.bin'], { keepStdin: true })
  piped.child.stdin.write(Buffer.alloc(6 * 2 ** 20))
  t.match(await piped.exited, { code: 1, stderr: /payload_too_large: .*--max-attachment-bytes/ })
  t.same(await alice.messages()[Symbol.asyncIterator]().next(), { done: true, value: undefined })
})

const HOSTILE = 'hi \x1b]0;title\x07 \x9b2J \u202e\rover'
// eslint-disable-next-line no-control-regex
const RAW = /[\x07\x1b\x9b\u202e]/

t.test("a peer's text is escaped, and unchanged under --json", async (t) => {
  await alice.send({ to: 'alice', text: HOSTILE })
  const plain = await box.run(['inbox', '--as', 'alice'])
  t.match(plain.stdout, String.raw`hi \u001b]0;title\u0007 \u009b2J \u202e\u000dover`)
  await alice.send({ to: 'alice', text: HOSTILE })
  const { stdout } = await box.run(['inbox', '--as', 'alice', '--json'])
  t.notMatch(stdout, RAW)
  t.equal(jsonLines(stdout)[0].text, HOSTILE)
})

const noTerminal = spawnSync('script', ['--version']).status !== 0 && 'needs script(1) from util-linux'

t.test(
  'on a terminal a long transfer shows progress, and a file is escaped',
  { skip: noTerminal },
  async (t) => {
    const under = ['bash', '-c', 'exec script -qec "${*@Q}" /dev/null', 'bash']
    const onTerminal = (...args) => box.run(args, { under, keepStdin: true, env: { SHELL: '/bin/bash' } })
    write('long.bin', Buffer.alloc(5 * 2 ** 20))
    const sent = await onTerminal('send', 'alice', write('hostile.txt', HOSTILE), 'long.bin')
    t.match(sent.stdout, /of 5\.0 MiB {2}long\.bin/)
    const { stdout } = await onTerminal('get', /sent (\w+)/.exec(sent.stdout)[1], '0', '-o', '-')
    t.match(stdout, 'title')
    t.notMatch(stdout, RAW)
  },
)

t.test('a daemon without attachments takes text, and says why it takes no file', async (t) => {
  const plain = sandbox(t)
  await plain.serve(['--no-attachments'])
  t.has(await plain.run(['send', 'bob', '-m', 'text', '--as', 'bob']), { code: 0 })
  const refused = await plain.run(['send', 'bob', join(box.dir, 'a.txt'), '--as', 'bob'])
  t.match(refused, { code: 1, stderr: /--no-attachments/ })
})
