// Tables that have grown large: no answer, and no sweep, may grow with them more than it must.
import t from 'tap'
import { LONG } from '../../faults/support.js'
import { until } from '../../support/daemon.js'
import { withDatabase } from '../../support/store.js'
import { http, must } from '../../support/wire.js'
import { cappedDaemon, countTo, prlimit, times, writeAndStall } from './support.js'

t.test('many long replies come in bounded answers, and `after` goes on', prlimit, async (t) => {
  const count = LONG ? 9000 : 600
  const { sockets, alice, harness, isServing } = await cappedDaemon(t)
  const { message_id } = must(await alice.send('alice'))
  const text = 'x'.repeat(60_000)
  for (let made = 0; made < count; made += 100)
    await times(100, () => alice.reply(message_id, undefined, { text }))

  // They ask for 3 GB, and read none of it.
  const ask = `${JSON.stringify({ action: 'replies', message_id, request_id: 'r' })}\n`
  await times(50, () => writeAndStall(t, sockets.register, `{"harness":"opencode"}\n${ask.repeat(60)}`))

  const { bytes, json } = await http(sockets.http, 'GET', `/v1/messages/${message_id}`)
  t.ok(bytes.length < 1.1 * 2 ** 20)
  t.equal(json.replies[0].seq, 1)
  const seqs = []
  for (
    let page;
    (page = (await harness.call('replies', { message_id, after: seqs.at(-1) })).replies).length > 0;
  ) {
    seqs.push(...page.map(({ seq }) => seq))
  }
  t.same(
    seqs,
    Array.from({ length: count }, (_, index) => index + 1),
  )
  t.ok(await isServing())
})

t.test('of 22,000 parked sessions the latest are listed, and any can be found', prlimit, async (t) => {
  const { dbPath, alice } = await cappedDaemon(t)
  withDatabase(dbPath, (db) =>
    db.exec(`${countTo(22_000)} INSERT INTO host_sessions (id, kind, harness, label, registered_at, last_seen)
      SELECT 'id-' || i, 'instance', 'pi', 'worker', 0, unixepoch() - i FROM n`),
  )
  const listed = async (query) =>
    (await alice.call('list', query)).recipients.map(({ address }) => address.split('@')[0])
  t.same(await listed(), [alice.reclaim.id])
  t.same(
    await listed({ status: 'inactive' }),
    Array.from({ length: 2000 }, (_, index) => `id-${index + 1}`),
  )
  t.same(await listed({ status: 'inactive', name: 'id-22000' }), ['id-22000'])
  t.match((await alice.send('worker')).address, /^id-1@/)
})

t.test('a sweep touches each live session once, however many items expire', prlimit, async (t) => {
  const { dbPath, harness } = await cappedDaemon(t, ['--gc-interval', '0.5'])
  await times(1000, (index) => harness.join(`session-${index}`))
  const number = (sql) => withDatabase(dbPath, (db) => db.prepare(sql).pluck().get())
  withDatabase(dbPath, (db) =>
    db.exec(`BEGIN IMMEDIATE;
      ${countTo(100_000)} INSERT INTO host_items (id, thread_id, created_at, expires_at, sender, recipient, extras, text)
        SELECT i, i, 0, 1, '{}', '{}', '{}', 'x' FROM n;
      CREATE TABLE touches AS SELECT 0 AS count;
      CREATE TRIGGER touched AFTER UPDATE ON host_sessions WHEN EXISTS (SELECT 1 FROM host_items)
        BEGIN UPDATE touches SET count = count + 1; END;
      COMMIT`),
  )
  await until('the items to be purged', () => !number('SELECT 1 FROM host_items LIMIT 1'), 120_000)
  t.ok(number('SELECT count FROM touches') <= 2 * 1001)
  t.equal(number('SELECT count(*) FROM host_sessions'), 1001)
})
