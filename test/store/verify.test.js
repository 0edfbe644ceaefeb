import { copyFileSync, readFileSync, writeFileSync } from 'node:fs'
import { join } from 'node:path'
import Sqlite from 'better-sqlite3'
import t from 'tap'
import { Rehasher } from '../../dist/attachments/store/rehash.js'
import { verify } from '../../dist/cli/store/verify.js'
import { clockedHost, REPLY_TTL } from '../support/clocked.js'
import { until } from '../support/daemon.js'
import {
  attachAndSend,
  flipStoredByte,
  MIB,
  post,
  seededBytes,
  storeCommand,
  totals,
  walBytes,
  withDatabase,
} from '../support/store.js'
import { must, sha256, startRequest } from '../support/wire.js'

const CLEAN = { ok: true, revoked: 0, arriving: 0, damaged: [], problems: [] }

t.test('damage', async (t) => {
  const box = await clockedHost(t)
  const [alice] = await box.harness.joinAll('alice', 'bob')
  const report = seededBytes('report', 100_000)
  const first = await attachAndSend(alice, 'bob', 'report.bin', report)
  const second = await attachAndSend(alice, 'bob', 'again.bin', report)
  await alice.attach('empty', '')
  await alice.attach('draft', 'only staged')
  must(await alice.chunk('unfinished', 0, 'the first chunk'))
  await box.host.stop()

  let copies = 0
  const copy = () => {
    const path = join(box.dir, `copy-${++copies}.db`)
    copyFileSync(box.dbPath, path)
    return path
  }
  const after = (sql) => {
    const path = copy()
    withDatabase(path, (db) => db.exec(sql))
    return verify(path)
  }

  t.test('a sound store has none', async (t) => {
    t.strictSame(await storeCommand(box, ['verify']), {
      code: 0,
      stderr: '',
      files: 3,
      bytes: 100_011,
      ...CLEAN,
    })
    t.match((await box.run(['store', 'verify', '--no-every-page'])).stdout, /checked: 3 .* Damaged: none/)
  })

  t.test('a flipped byte names every message that carries the file', async (t) => {
    const path = copy()
    flipStoredByte(path, report, 50_000)
    const { code, stdout } = await box.run(['store', 'verify', '--db-path', path])
    t.equal(code, 1)
    t.match(stdout, `message ${first}, file 0: report.bin\n  message ${second}, file 0: again.bin\n`)
    t.match(stdout, 'Uploading the same bytes again')
    const { damaged, problems } = verify(path)
    t.same(problems, [])
    t.equal(damaged.length, 1)
    t.equal(damaged[0].sha256, sha256(report))
    t.strictSame(
      damaged[0].messages.map(({ message_id }) => message_id),
      [first, second],
    )
  })

  t.test('rows that are missing, or that pass their checksum and are not the file', async (t) => {
    const damageAfter = (sql) =>
      after(sql).damaged.map(({ cause, staged }) => [cause, ...staged.map(({ name }) => name)])
    t.strictSame(damageAfter('DELETE FROM att_rows WHERE length(data) = 11'), [
      ['a row is missing or fails its checksum', 'draft'],
    ])
    t.strictSame(damageAfter(`UPDATE att_contents SET sha256 = '${sha256('other')}' WHERE size = 11`), [
      ['its bytes have another hash', 'draft'],
    ])
  })

  t.test('records that disagree', async (t) => {
    for (const [sql, problem] of [
      [
        `UPDATE att_usage SET bytes = 5 WHERE account = '*'`,
        'the store is 5 bytes, but its records add up to 100026',
      ],
      [`DELETE FROM att_usage WHERE account <> '*'`, /instance::.* is 0 bytes, but its records add up to 26/],
      ['DELETE FROM att_contents WHERE size = 100000', `file 0 of message ${first} has no content`],
      ['DELETE FROM att_contents WHERE size = 11', 'has staged a file that has no content'],
      [`UPDATE att_blobs SET state = 'garbage' WHERE size = 11`, 'has no sealed blob'],
      ['DELETE FROM att_rows WHERE length(data) = 15', 'has lost bytes'],
      ['DROP TRIGGER att_staging_removed; DELETE FROM att_staged', 'nothing names the content'],
      [`INSERT INTO att_blobs (id, state, account, size) VALUES (99, 'sealed', '', 0)`, 'names the blob 99'],
      [
        `INSERT INTO att_revoked (item, position, name, size, media_type, sha256, revoked_at, expires_at)
         VALUES ('${first}', 0, '', 0, '', '', 0, 0)`,
        `file 0 of message ${first} was revoked, but can still be read`,
      ],
      [
        `INSERT INTO att_grants VALUES (99, 'eve', 1, 0)`,
        'eve keeps access through a file that is no longer there',
      ],
      ['DELETE FROM att_blobs WHERE size = 11', 'the rows of the missing blob'],
    ]) {
      const { ok, problems } = after(sql)
      t.equal(ok, false)
      t.match(problems.join('\n'), problem, sql)
    }
  })

  t.test('a page of zeros is reported wherever it lies, by both kinds of check', async (t) => {
    for (const name of ['host_items_by_expiry', 'att_contents', 'att_rows']) {
      const path = copy()
      const [page, size] = withDatabase(path, (db) =>
        db.prepare('SELECT pageno, pgsize FROM dbstat WHERE name = ?').raw().get(name),
      )
      writeFileSync(path, readFileSync(path).fill(0, (page - 1) * size, page * size))
      for (const everyPage of [true, false]) t.match(verify(path, everyPage).problems[0], /^SQLite: /, name)
    }
  })

  t.test('so is a database that was cut short', async (t) => {
    const path = copy()
    writeFileSync(path, readFileSync(path).subarray(0, 100_000))
    t.match(await storeCommand(box, ['verify', '--db-path', path]), {
      code: 1,
      problems: [/malformed/],
    })
  })
})

t.test('an upload under way is no damage, and neither is what it leaves when it is cut off', async (t) => {
  const box = await clockedHost(t)
  const upload = startRequest(box.sockets.http, 'POST', '/v1/attachments?from=tester&name=f')
  upload.on('error', () => {}).write(seededBytes('half', 5 * MIB))
  await until('its first rows', () => totals(box).unfinished_bytes > 0)
  t.strictSame(verify(box.dbPath), { files: 0, bytes: 0, ...CLEAN })
  upload.destroy()
  await box.host.stop()
  withDatabase(box.dbPath, (db) => db.exec(`UPDATE att_blobs SET state = 'garbage'`))
  t.strictSame(verify(box.dbPath), { files: 0, bytes: 0, ...CLEAN })
})

t.test('between its reads it holds no snapshot, so files may be replaced and collected', async (t) => {
  const box = await clockedHost(t)
  const files = [1, 2, 3].map((n) => seededBytes(n, 2 * MIB + n))
  for (const bytes of files) await post(box, bytes)
  const db = new Sqlite(box.dbPath, { readonly: true })
  t.teardown(() => db.close())
  const rehash = new Rehasher(db).files()
  t.strictSame(rehash.next().value, { size: 2 * MIB + 1, damage: undefined })

  await post(box, files[1])
  await box.sweep()
  t.equal(walBytes(box), 0, 'the WAL could be emptied')
  t.strictSame(rehash.next().value, { size: 2 * MIB + 2, damage: undefined })

  box.clock.now += REPLY_TTL
  await box.sweep()
  t.equal(rehash.next().done, true)
})
