import { mkdirSync, writeFileSync } from 'node:fs'
import { join } from 'node:path'
import { fileURLToPath } from 'node:url'
import t from 'tap'
import { sandbox } from '../support/daemon.js'

const CHECKOUT = fileURLToPath(new URL('../..', import.meta.url))
const box = sandbox(t)
const check = (root) => box.launch(process.execPath, [join(CHECKOUT, 'test/package/links.js'), root]).exited

t.test('every link and anchor of the manual leads somewhere', async (t) => {
  t.hasStrict(await check(CHECKOUT), { code: 0, stdout: '' })
})

t.test('the check names a missing file, a missing anchor and a page without a link to it', async (t) => {
  mkdirSync(join(box.dir, 'docs'))
  writeFileSync(join(box.dir, 'README.md'), '[a](docs/a.md#the-store-commands) [b](docs/a.md#comment)\n')
  writeFileSync(join(box.dir, 'docs/a.md'), '# The `store` commands\n\n```\n# comment\n```\n\n[c](../src)\n')
  writeFileSync(join(box.dir, 'docs/lost.md'), '# Lost\n')
  const { code, stdout } = await check('.')
  t.equal(code, 1)
  t.strictSame(stdout.trimEnd().split('\n'), [
    'README.md: docs/a.md#comment leads nowhere',
    'docs/a.md: ../src leads nowhere',
    'docs/lost.md: no link leads here',
  ])
})
