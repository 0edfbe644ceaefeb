import { execFileSync } from 'node:child_process'
import { randomBytes } from 'node:crypto'
import { once } from 'node:events'
import { readdirSync } from 'node:fs'
import { dirname, join } from 'node:path'
import { buffer } from 'node:stream/consumers'
import t from 'tap'
import { verify } from '../../dist/cli/store/verify.js'
import { clockedHost, IDEMPOTENCY_TTL, pluginRows, REPLY_TTL } from '../support/clocked.js'
import { until } from '../support/daemon.js'
import { attachAndSend, MIB, postAndSend, revoke, totals, walBytes } from '../support/store.js'
import { http, must, openSession, sha256, startRequest } from '../support/wire.js'

const NOT_FOUND = { error: 'not_found' }
const byHash = (session, { sha256 }) => session.call('read_attachment', { sha256 })

t.test("no path gives a revoked file to the recipient, and the message's other files stay", async (t) => {
  const { harness, clock, sweep, dbPath } = await clockedHost(t)
  const [alice, bob] = await harness.joinAll('alice', 'bob')
  const [secret, notes] = [await alice.attach('.env', 'KEY=1'), await alice.attach('notes', 'harmless')]
  const { message_id } = must(await alice.send('bob', [secret, notes]))

  const answer = { status: 'ok', attachments: [{ index: 0, attachment: secret, still_carried: false }] }
  t.strictSame(await revoke(alice, message_id, 0), answer)
  for (const party of [bob, alice]) {
    t.match(await party.read(message_id, 0), { error: 'gone', detail: /revoked/ })
    t.hasStrict(await byHash(party, secret), NOT_FOUND)
    t.hasStrict(await party.send('bob', [secret]), NOT_FOUND)
    t.hasStrict(await party.reply(message_id, [secret]), NOT_FOUND)
    for (const request of [{}, { message_id }]) {
      const { attachments } = await party.call('list_attachments', request)
      t.strictSame(
        attachments.map(({ index }) => index),
        [1],
      )
    }
  }
  t.equal((await bob.read(message_id, 1)).data, 'harmless')
  t.hasStrict(await harness.call('poll', { wait: 0 }), { message_id, text: 'see the files' })

  clock.now += 5
  t.strictSame(await revoke(alice, message_id, 0), answer, 'the same when repeated')
  t.strictSame((await revoke(bob, message_id)).attachments, [
    ...answer.attachments,
    { index: 1, attachment: notes, read_at: clock.now - 5, still_carried: false },
  ])
  t.strictSame(verify(dbPath).problems, [])
  clock.now += REPLY_TTL
  await sweep()
  t.strictSame(pluginRows(dbPath), {})
})

t.test('refusals', async (t) => {
  const { harness, clock, sockets } = await clockedHost(t)
  const [alice, bob, carol] = await harness.joinAll('alice', 'bob', 'carol')
  const ref = await alice.attach('a', 'text')
  const { message_id } = must(await alice.send('bob', [ref, ref, ref]))
  const replyId = must(await bob.reply(message_id, [ref])).reply.pushedMessageId
  const anonymousId = await postAndSend({ sockets }, 'bob', 'from outside')

  for (const action of ['revoke_attachment', 'message_status']) {
    for (const id of [message_id, replyId])
      t.hasStrict(await carol.call(action, { message_id: id }), { error: 'denied' })
    t.hasStrict(await alice.call(action, { message_id: 'unknown' }), NOT_FOUND)
  }
  t.hasStrict(await revoke(carol, message_id, 3), { error: 'denied' }, 'a stranger does not learn the range')
  t.match(await revoke(alice, message_id, 3), { ...NOT_FOUND, detail: /index 3: its files are 0 to 2$/ })
  t.match(await revoke(alice, replyId, 1), { ...NOT_FOUND, detail: /only file has index 0$/ })
  t.equal((await http(sockets.http, 'DELETE', `/v1/messages/${anonymousId}/attachments`)).status, 403)
  t.equal((await http(sockets.http, 'GET', `/v1/messages/${anonymousId}/status`)).status, 403)
  t.equal((await bob.read(message_id, 2)).data, 'text', 'nothing was revoked')

  clock.now += REPLY_TTL
  for (const action of ['revoke_attachment', 'message_status'])
    t.hasStrict(await alice.call(action, { message_id }), NOT_FOUND)
})

t.test("other messages keep the bytes, and still_carried tells only of the caller's own", async (t) => {
  const { harness } = await clockedHost(t)
  const [alice, bob, carol] = await harness.joinAll('alice', 'bob', 'carol')
  const ref = await alice.attach('a', 'shared')
  const { message_id } = must(await alice.send('bob', [ref]))
  const forwarded = must(await bob.send('carol', [ref])).message_id

  t.equal((await revoke(alice, message_id)).attachments[0].still_carried, false)
  t.equal((await revoke(bob, message_id)).attachments[0].still_carried, true)
  t.equal((await carol.read(forwarded)).data, 'shared')
  t.hasStrict(await bob.read(message_id), { error: 'gone' })
})

t.test(
  "what an outsider gained by reading a reply's file ends with it, but not an upload of its own",
  async (t) => {
    const { harness } = await clockedHost(t)
    const [alice, bob, carol, dave] = await harness.joinAll('alice', 'bob', 'carol', 'dave')
    const ref = await bob.attach('a', 'the answer')
    const { message_id } = must(await alice.send('bob'))
    const replyId = must(await bob.reply(message_id, [ref])).reply.pushedMessageId
    await dave.attach('mine', 'the answer')
    for (const outsider of [carol, dave]) must(await outsider.read(replyId))
    must(await byHash(carol, ref))

    must(await revoke(bob, replyId))
    t.hasStrict(await carol.read(replyId), { error: 'gone' })
    t.hasStrict(await byHash(carol, ref), NOT_FOUND)
    t.hasStrict(await carol.send('alice', [ref]), NOT_FOUND)
    t.hasStrict(await byHash(dave, ref), { data: 'the answer', attachment: { name: 'mine' } })
  },
)

t.test("only a party's first revoke removes its staging", async (t) => {
  const { harness } = await clockedHost(t)
  const [alice, bob] = await harness.joinAll('alice', 'bob')
  const ref = await alice.attach('a', 'text')
  const { message_id } = must(await alice.send('bob', [ref]))
  must(await revoke(bob, message_id))
  t.equal((await byHash(alice, ref)).data, 'text')
  must(await revoke(alice, message_id))
  t.hasStrict(await byHash(alice, ref), NOT_FOUND)
  await alice.attach('a', 'text')
  must(await revoke(alice, message_id))
  t.equal((await byHash(alice, ref)).data, 'text')
})

t.test('a revoke cuts the downloads that only its message allowed', async (t) => {
  const box = await clockedHost(t)
  await openSession(box.sockets, 'bob')
  const bytes = randomBytes(6 * MIB)
  const [first, second] = [await postAndSend(box, 'bob', bytes), await postAndSend(box, 'bob', bytes)]
  box.clock.now += IDEMPOTENCY_TTL
  await box.sweep()
  const begin = async (path) => (await once(startRequest(box.sockets.http, 'GET', path).end(), 'response'))[0]
  const revokeOverHttp = async (path) => t.equal((await http(box.sockets.http, 'DELETE', path)).status, 200)
  const [hashPath, firstPath, secondPath] = [
    `/v1/attachments/${sha256(bytes)}`,
    ...[first, second].map((id) => `/v1/messages/${id}/attachments/0`),
  ]
  const [cut, ofOtherMessage, stillHeld, heldNoMore] = await Promise.all(
    [firstPath, secondPath, hashPath, hashPath].map(begin),
  )

  for (const slip of ['?index=1', '/', '/%20'])
    t.equal((await http(box.sockets.http, 'DELETE', `/v1/messages/${first}/attachments${slip}`)).status, 400)
  await revokeOverHttp(firstPath)
  await t.rejects(buffer(cut), { code: 'ECONNRESET' })
  for (const response of [ofOtherMessage, stillHeld]) t.ok((await buffer(response)).equals(bytes))
  await revokeOverHttp(`/v1/messages/${second}/attachments`)
  await t.rejects(buffer(heldNoMore), { code: 'ECONNRESET' })
  await box.sweep()
  t.hasStrict(totals(box), { files: 0, garbage_bytes: 0 })
})

/** How many of the samples, taken every 500 bytes of `bytes`, are in any file beside the database. */
function samplesOnDisk(dbPath, bytes) {
  const samples = new Set()
  for (let at = 0; at + 16 <= bytes.length; at += 500) samples.add(bytes.toString('latin1', at, at + 16))
  const starts = new Set([...samples].map((sample) => Buffer.from(sample, 'latin1').readUIntLE(0, 3)))
  const found = new Set()
  for (const name of readdirSync(dirname(dbPath))) {
    // Read by another process: closing a descriptor on the database in this one would drop the host's locks.
    const file = execFileSync('cat', [join(dirname(dbPath), name)], { maxBuffer: Infinity })
    for (let at = 0; at + 16 <= file.length; at++) {
      const sample = starts.has(file.readUIntLE(at, 3)) && file.toString('latin1', at, at + 16)
      if (samples.has(sample)) found.add(sample)
    }
  }
  return found.size
}

t.test("after a revoke and a sweep, the daemon's files hold nothing of a 3 MiB file", async (t) => {
  const box = await clockedHost(t, { maxBodyBytes: 4 * MIB })
  const [alice, bob] = await box.harness.joinAll('alice', 'bob')
  const [secret, ...others] = [3 * MIB, 300_000, 900].map((size) => randomBytes(size))
  const id = await attachAndSend(alice, 'bob', 'secret', secret)
  for (const bytes of others) await attachAndSend(alice, 'bob', 'other', bytes)
  t.ok(samplesOnDisk(box.dbPath, secret) > 6000, 'the search finds a file that is there')

  must(await revoke(bob, id))
  t.hasStrict(
    totals(box),
    { attachments: 2, revoked: 1, overwrite_bytes: secret.length },
    'alice has it staged',
  )
  must(await revoke(alice, id))
  await until('its room to be free without a sweep', () => totals(box).overwrite_bytes === 0)
  await box.sweep()
  t.hasStrict(totals(box), { revoked: 1, overwrite_bytes: 0 })
  t.equal(walBytes(box), 0)
  t.equal(samplesOnDisk(box.dbPath, secret), 0)
  t.hasStrict(verify(box.dbPath), { ok: true, files: 2, revoked: 1 })
})
