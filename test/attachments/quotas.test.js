// A quota must not tell a caller whether someone else holds the same bytes.
import t from 'tap'
import { verify } from '../../dist/cli/store/verify.js'
import { clockedHost, IDEMPOTENCY_TTL } from '../support/clocked.js'
import { attachAndSend, MIB, post, postAndSend, revoke, seededBytes } from '../support/store.js'
import { http, must, sha256 } from '../support/wire.js'

const FULL = { error: 'storage_full' }
const tryAttach = (session, text) => session.call('attach', { name: 'f', data: btoa(text) })

t.test("a staging is free only while one of the caller's own messages carries it", async (t) => {
  const { harness, dbPath } = await clockedHost(t, { maxStagedBytes: 10 })
  const [alice, bob, eve] = await harness.joinAll('alice', 'bob', 'eve')
  const id = await attachAndSend(alice, 'bob', 'pin', 'pin=1234')
  for (const session of [bob, eve]) await session.attach('guess', 'pin=1234')
  t.hasStrict(await tryAttach(eve, 'probe'), FULL, 'a right guess costs what a wrong one does')
  await attachAndSend(alice, 'bob', 'pin', 'pin=1234').then((again) => revoke(bob, again))
  t.hasStrict(await tryAttach(eve, 'probe'), FULL, 'also when the file is sent after the guess')
  must(await tryAttach(alice, 'probe'))

  must(await revoke(bob, id))
  t.hasStrict(await tryAttach(alice, 'p'), FULL, 'it counts again once no message carries it')
  t.strictSame(verify(dbPath).problems, [])
})

t.test("an anonymous sender's message frees its staging, and gives it no other hold", async (t) => {
  const box = await clockedHost(t, { maxStagedBytes: 10 })
  await box.harness.join('bob')
  const { json: ref } = await post(box, '12345678')
  await postAndSend(box, 'bob', '12345678')
  t.equal((await post(box, 'abcdefgh')).status, 200)
  box.clock.now += IDEMPOTENCY_TTL
  const json = { from: 'tester', to: 'bob', text: 'again', attachments: [ref] }
  t.equal((await http(box.sockets.http, 'POST', '/v1/messages', { json })).status, 404)
})

t.test("a full store refuses a stranger's copy of a stored file, as it does any other", async (t) => {
  const { harness } = await clockedHost(t, { maxStoreBytes: 10 })
  const [alice, bob, eve] = await harness.joinAll('alice', 'bob', 'eve')
  await attachAndSend(alice, 'bob', 'pin', 'pin=1234')
  t.strictSame(await tryAttach(eve, 'pin=1234'), await tryAttach(eve, 'pin=0000'))
  t.hasStrict(await tryAttach(eve, 'pin=1234'), FULL)
  must(await tryAttach(bob, 'pin=1234'))
})

t.test('small files and texts have quotas too, for each caller', async (t) => {
  const { harness } = await clockedHost(t, { maxStagedFiles: 2, maxTextBytes: 5000 })
  const [alice, bob] = await harness.joinAll('alice', 'bob')
  for (const text of 'ab') must(await tryAttach(alice, text))
  t.match(await tryAttach(alice, 'c'), { ...FULL, detail: /--max-staged-files/ })
  must(await tryAttach(bob, 'c'))

  const text = 'x'.repeat(3000)
  must(await alice.send('bob', undefined, { text }))
  t.match(await alice.send('bob', undefined, { text }), { ...FULL, detail: /--max-text-bytes/ })
  must(await bob.send('alice', undefined, { text }))
})

t.test('a file that arrives in very many small pieces is stored whole', async (t) => {
  const box = await clockedHost(t)
  const bytes = seededBytes('pieces', MIB + 5000)
  const pieces = Array.from({ length: Math.ceil(bytes.length / 333) }, (_, n) =>
    bytes.subarray(n * 333, n * 333 + 333),
  )
  t.hasStrict((await post(box, pieces)).json, { size: bytes.length, sha256: sha256(bytes) })
  t.hasStrict(verify(box.dbPath), { ok: true, files: 1 })
})
