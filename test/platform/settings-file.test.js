import { chmodSync, mkdirSync, writeFileSync } from 'node:fs'
import { dirname, join } from 'node:path'
import t from 'tap'
import { openLocalFile } from '../../dist/platform/local-file.js'
import { readSettings } from '../../dist/platform/settings-file.js'
import { sandbox } from '../support/daemon.js'

const box = sandbox(t)
const path = join(box.dir, '.config', 'xmsg-attachments', 'env')
mkdirSync(dirname(path), { recursive: true })

function save(text, mode = 0o600) {
  writeFileSync(path, text)
  chmodSync(path, mode)
}

t.test('it is read as editors save it', async (t) => {
  t.strictSame(readSettings(path), {})
  save(
    '\ufeffXMSG_A=1\r\n# a note\r\n\r\n  export XMSG_B = "two # words" # why\r\nXMSG_C=\r\nOTHER=4\r\nXMSG_D=a=b',
  )
  t.strictSame(readSettings(path), { XMSG_A: '1', XMSG_B: 'two # words', XMSG_C: '', XMSG_D: 'a=b' })
})

t.test('a bad line is refused by file and number, and never quoted', async (t) => {
  const lines = ['XMSG_A hidden', 'XMSG_A="hidden', 'XMSG_A: hidden', 'XMSG_DB_PATH=~/hidden']
  for (const line of [...lines, 'XMSG_AS=hidden', 'XMSG_SESSION=hidden', 'XMSG_TOKEN=hidden']) {
    save(`XMSG_B=1\n${line}\n`)
    t.throws(
      () => readSettings(path),
      { code: 'bad_request', detail: RegExp(`^(?!.*hidden).*${path} .* line 2`) },
      line,
    )
  }
  save(Buffer.from('\ufeffXMSG_A=1\n', 'utf16le'))
  t.throws(() => readSettings(path), { detail: /line 1.*UTF-8/ })
  save('XMSG_A=1\n', 0o666)
  t.throws(() => readSettings(path), { detail: /written by other users/ })
})

t.test('commands take it, flags and variables win, and a bad value names the file', async (t) => {
  save(`XMSG_DB_PATH=${join(box.dir, 'from-file.db')}\n`)
  const stats = async (args, env) => (await box.run(['store', 'stats', ...args], { env })).stderr
  t.match(await stats([]), RegExp(`no database at .*from-file\\.db.*XMSG_DB_PATH: set in ${path}`))
  t.match(await stats([], { XMSG_DB_PATH: 'from-variable.db' }), /no database at .*from-variable\.db/)
  t.match(await stats(['--db-path', 'from-flag.db']), /no database at .*from-flag\.db/)

  save('XMSG_MAX_BODY=plenty\n')
  t.match(await box.run(['serve']), { code: 2, stderr: RegExp(`'plenty'.*XMSG_MAX_BODY: set in ${path}`) })
})

t.test('it is never attached', async (t) => {
  await t.rejects(openLocalFile(path, { guard: {} }), { code: 'denied' })
})
