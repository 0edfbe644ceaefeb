import { mkdirSync, readdirSync, readFileSync, statSync, symlinkSync, writeFileSync } from 'node:fs'
import { join } from 'node:path'
import t from 'tap'
import { sandbox, until } from '../support/daemon.js'
import { download, MIB, needs, post, postAndSend, seededBytes, storeCommand } from '../support/store.js'
import { must, openSession } from '../support/wire.js'

const box = sandbox(t)
const daemon = await box.serve(['--gc-interval=0.1'])
const { address, reclaim } = must((await openSession(box.sockets, 'alice')).welcome)
const report = seededBytes('report', 3 * MIB)
const messageId = await postAndSend(box, 'alice', report)

function emptyFolder(name) {
  mkdirSync(join(box.dir, name))
  return join(box.dir, name)
}

t.test('beside a busy daemon it makes a private copy that another daemon starts on', async (t) => {
  const folder = emptyFolder('busy')
  const path = join(folder, "l'été 1.db")
  let busy = true
  const load = (async () => {
    // The same few files over and over, so that rows are replaced and collected too.
    for (let n = 0; busy; n++) await post(box, seededBytes(n % 3, 1.5 * MIB))
  })()
  const made = await storeCommand(box, ['backup', "busy/l'été 1.db"])
  const live = await storeCommand(box, ['verify'])
  busy = false
  await load
  t.hasStrict(live, { code: 0, ok: true }, 'verify finds nothing wrong meanwhile')
  t.hasStrict(made, { code: 0, path, bytes: statSync(path).size })
  t.equal(statSync(path).mode & 0o777, 0o600)
  t.hasStrict(await storeCommand(box, ['verify', '--db-path', path]), { code: 0, ok: true })
  t.same(readdirSync(folder), ["l'été 1.db"])

  const restored = sandbox(t)
  await restored.serve(['--db-path', path])
  const again = await openSession(restored.sockets, 'alice', {
    reclaim: { id: address.split('@')[0], secret: reclaim },
  })
  t.hasStrict(await again.ask({ action: 'poll', waitSecs: 0 }), { messageId }, 'the queue is there')
  t.ok((await download(restored, messageId)).bytes.equals(report))
})

t.test('it replaces nothing, and says what is in the way', async (t) => {
  const folder = emptyFolder('taken')
  writeFileSync(join(folder, 'file.db'), 'mine')
  writeFileSync(join(folder, 'stale.db-wal'), 'left by another database')
  symlinkSync('nowhere', join(folder, 'link.db'))
  for (const [name, code, stderr] of [
    ['file.db', 1, /file\.db exists/],
    ['link.db', 1, /link\.db exists/],
    ['stale.db', 1, /stale\.db-wal exists/],
    ['missing/copy.db', 1, /no folder .*missing/],
    ['file.db/copy.db', 1, /cannot write/],
    ['', 2, /name of a new file/],
  ]) {
    t.match(await storeCommand(box, ['backup', `${folder}/${name}`]), { code, stderr })
  }
  t.equal(readFileSync(join(folder, 'file.db'), 'utf8'), 'mine')
  t.same(readdirSync(folder).sort(), ['file.db', 'link.db', 'stale.db-wal'])
})

t.test('an interrupted backup leaves nothing', needs('strace', '-o', '/dev/null', 'true'), async (t) => {
  const folder = emptyFolder('interrupted')
  const slowWrites = ['-e', 'trace=pwrite64', '-e', 'inject=pwrite64:delay_enter=100000']
  const under = ['strace', '-D', '-f', '-o', '/dev/null', ...slowWrites]
  const backup = box.start(['store', 'backup', join(folder, 'copy.db')], { under })
  await until('the copy to begin', () =>
    readdirSync(folder).some((name) => statSync(join(folder, name, 'part'), { throwIfNoEntry: false })?.size),
  )
  t.hasStrict(await backup.stop('SIGINT'), { signal: 'SIGINT' })
  t.same(readdirSync(folder), [])
})

t.test('after kill -9 the copy has what was only in the WAL', async (t) => {
  await daemon.stop()
  const killed = await box.serve()
  await post(box, seededBytes('last', 1000))
  await killed.stop('SIGKILL')
  const { code, files, bytes } = await storeCommand(box, ['verify'])
  t.equal(code, 0)
  const { path } = await storeCommand(box, ['backup', 'killed.db'])
  t.hasStrict(await storeCommand(box, ['verify', '--db-path', path]), { ok: true, files, bytes })
  t.equal(bytes % (MIB / 2), 1000)
})
