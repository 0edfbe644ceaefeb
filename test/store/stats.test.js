import { mkdirSync, readFileSync, writeFileSync } from 'node:fs'
import { join } from 'node:path'
import Sqlite from 'better-sqlite3'
import t from 'tap'
import { openCurrentSchema } from '../../dist/cli/store/database.js'
import { sandbox } from '../support/daemon.js'
import { attachAndSend, post, seededBytes, storeCommand, withDatabase } from '../support/store.js'
import { must, openHarness } from '../support/wire.js'

const box = sandbox(t)
const daemon = await box.serve()
const harness = await openHarness(box.sockets)
const [alice, bob] = await harness.joinAll('alice', 'bob')

t.test('a new store is empty, with all the room of the default limits', async (t) => {
  const stats = await storeCommand(box, ['stats'])
  t.hasStrict(stats, { code: 0, files: 0, bytes: 0, saved_bytes: 0, room_bytes: 20 * 2 ** 30 })
  t.same(stats.principals, [])
})

t.test('beside a daemon, it counts files, savings and what each principal holds', async (t) => {
  const [report, draft] = [seededBytes('report', 1000), seededBytes('draft', 300)]
  for (let n = 0; n < 3; n++) await attachAndSend(alice, 'bob', 'report', report)
  await alice.attach('draft', draft)
  await bob.attach('the same draft', draft)
  must(await alice.chunk('unfinished', 0, seededBytes('chunk', 50)))
  await post(box, seededBytes('anonymous', 7))

  const env = { XMSG_MAX_STORE_BYTES: '2000', XMSG_MAX_OPEN_UPLOADS: '4' }
  const stats = await storeCommand(box, ['stats', '--max-staged-bytes=320'], { env })
  t.hasStrict(stats, { files: 3, bytes: 1307, messages: 3, attachments: 3, saved_bytes: 2300 })
  t.hasStrict(stats, { unfinished_bytes: 50, used_bytes: 1357, room_bytes: 643 })
  t.equal(stats.principals.length, 3)
  t.hasStrict(stats.principals, [
    { label: 'alice', staged_bytes: 350, room_bytes: 0, open_uploads: 1, room_uploads: 3 },
    { label: 'bob', staged_bytes: 300, room_bytes: 20, open_uploads: 0, room_uploads: 4 },
    { principal: 'anonymous', staged_bytes: 7, room_bytes: 313 },
  ])
})

t.test('it reads what kill -9 leaves, and changes neither the database nor its WAL', async (t) => {
  await daemon.stop('SIGKILL')
  const files = () => ['', '-wal'].map((suffix) => readFileSync(box.dbPath + suffix))
  const before = files()
  const { stdout } = await box.run(['store', 'stats', '--db-path', box.dbPath])
  t.match(stdout, /^Files +3, 1\.3 KiB$/m)
  t.match(stdout, /^instance::\S+ +alice +350 B +.* of 1\.0 GiB +1 of 64$/m)
  t.ok(files().every((bytes, index) => bytes.equals(before[index])))
})

t.test('what is not a database of this release is refused by its cause, untouched', async (t) => {
  const at = (name) => join(box.dir, name)
  const withVersion = (name, version) => {
    withDatabase(box.dbPath, (db) => db.prepare('VACUUM INTO ?').run(at(name)))
    withDatabase(at(name), (db) =>
      db.exec(`UPDATE host_versions SET version = ${version} WHERE prefix = 'att'`),
    )
  }
  withVersion('newer', 99)
  withVersion('older', 0)
  withDatabase(at('foreign'), (db) => db.exec('CREATE TABLE messages (id)'))
  writeFileSync(at('text'), 'these are not the pages of a database')
  writeFileSync(at('empty'), '')
  mkdirSync(at('folder'))

  for (const [name, command, cause] of [
    ['newer', ['verify'], /newer schema/],
    ['older', ['stats'], /older schema/],
    ['foreign', ['backup', at('copy')], /another program/],
    ['text', ['verify'], /not a database/],
    ['empty', ['stats'], /is empty/],
  ]) {
    const before = readFileSync(at(name))
    t.match(await storeCommand(box, [...command, '--db-path', at(name)]), { code: 1, stderr: cause })
    t.ok(readFileSync(at(name)).equals(before))
  }
  t.match(await storeCommand(box, ['stats', '--db-path', at('folder')]), { code: 1, stderr: /not a file/ })
  t.match(await storeCommand(box, ['stats', '--db-path', at('none')]), { code: 1, stderr: /no database at/ })
  const older = await storeCommand(box, ['backup', at('copy'), '--db-path', at('older')])
  t.equal(older.code, 0, 'an older schema can still be backed up')

  const { prepare } = Sqlite.prototype
  t.capture(Sqlite.prototype, 'prepare', function (sql) {
    if (sql.startsWith('VACUUM')) throw new Sqlite.SqliteError('database or disk is full', 'SQLITE_FULL')
    return prepare.call(this, sql)
  })
  t.throws(() => openCurrentSchema(at('older')), { code: 'storage_full', detail: /has no room; set TMPDIR/ })
})
