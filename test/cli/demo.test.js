import { mkdirSync, readdirSync, writeFileSync } from 'node:fs'
import { join } from 'node:path'
import { fileURLToPath } from 'node:url'
import t from 'tap'
import { sandbox } from '../support/daemon.js'

const DEMO = fileURLToPath(new URL('../../scripts/demo.js', import.meta.url))

const box = sandbox(t)
const tmp = join(box.dir, 'tmp')
mkdirSync(tmp)
const demo = (...args) =>
  box.launch(process.execPath, [DEMO, ...args], { env: { TMPDIR: tmp, XMSG_AS: 'someone' } }).exited

t.test(
  'the demo shows each command, the envelope, an overview, a search, the hashes and the refusal, and cleans up',
  async (t) => {
    writeFileSync(join(box.dir, 'my notes.txt'), 'abc')
    const { code, stdout, stderr } = await demo('my notes.txt', 'b')
    t.equal(code, 0, stderr)
    const shown = [...stdout.matchAll(/^\$ xmsg-attachments (\w+)/gm)].map((match) => match[1])
    t.same(shown, ['serve', 'who', 'send', 'inbox', 'session', 'session', 'get', 'get'])
    t.match(stdout, /session overview .*\n.*\nabc\n[^]*^1:abc$/m)
    t.match(stdout, '[xmsg] attachment 0: name="my notes.txt" size=3')
    t.match(stdout, /^ba7816bf\w{56} {2}bob's$/m)
    t.match(stdout, /--as carol\n.*denied: .*ran as "carol"/)
    t.same(readdirSync(tmp), [])
  },
)

t.test('a demo that fails says why, and cleans up too', async (t) => {
  t.match(await demo('missing.txt'), { code: 1, stdout: /missing\.txt does not exist/ })
  t.same(readdirSync(tmp), [])
})
