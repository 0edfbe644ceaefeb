import { mkdirSync, readFileSync, symlinkSync, writeFileSync } from 'node:fs'
import { join } from 'node:path'
import { fileURLToPath } from 'node:url'
import t from 'tap'
import { sandbox } from '../support/daemon.js'

t.test('the harness loop in docs/session.md prints what the page says, and stores no content', async (t) => {
  const page = readFileSync(new URL('../../docs/session.md', import.meta.url), 'utf8')
  const [, code, printed] = /```js\n(.*?)```.*?```text\n(.*?)```/s.exec(page)
  const box = sandbox(t)
  mkdirSync(join(box.dir, 'node_modules'))
  symlinkSync(
    fileURLToPath(new URL('../..', import.meta.url)),
    join(box.dir, 'node_modules/xmsg-attachments'),
  )
  writeFileSync(join(box.dir, 'loop.mjs'), `${code}\nconsole.error(JSON.stringify(transcript))`)
  const { stdout, stderr } = await box.launch(process.execPath, ['loop.mjs']).exited
  t.equal(stdout, printed)
  t.match(JSON.parse(stderr)[2], { role: 'tool', durable: { view: 'text' } })
  t.notMatch(stderr, /Oslo/)
})
