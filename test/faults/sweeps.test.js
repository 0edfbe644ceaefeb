import { once } from 'node:events'
import { statSync } from 'node:fs'
import { buffer } from 'node:stream/consumers'
import t from 'tap'
import { verify } from '../../dist/cli/store/verify.js'
import { clockedHost, pluginRows, REPLY_TTL } from '../support/clocked.js'
import { until } from '../support/daemon.js'
import { attachAndSend, MIB, post, postAndSend, seededBytes, totals, walBytes } from '../support/store.js'
import { must, openSession, startRequest } from '../support/wire.js'

async function expireAll(t, box) {
  box.clock.now += REPLY_TTL
  await box.sweep()
  t.same(pluginRows(box.dbPath), {}, 'in the end nothing is left')
}

t.test(
  'a file expires at any step of another upload of its bytes, with a sweep between every two',
  async (t) => {
    const box = await clockedHost(t)
    const [alice, bob, carol] = await box.harness.joinAll('alice', 'bob', 'carol')
    const bytes = seededBytes('twice', 200_000)
    let ref, messageId
    const steps = [
      async () => must(await carol.chunk('again', 0, bytes.subarray(0, 100_000))),
      async () => must(await carol.chunk('again', 100_000, bytes.subarray(100_000))),
      async () => (ref = must(await carol.call('attach', { upload: 'again', name: 'new' })).attachment),
      async () => (messageId = must(await carol.send('bob', [ref])).message_id),
      async () => t.ok((await bob.readAll(messageId)).equals(bytes), 'the new message has the whole file'),
    ]
    for (const moment of steps) {
      const old = await attachAndSend(alice, 'bob', 'old', bytes)
      box.clock.now += REPLY_TTL - 1
      for (const step of steps) {
        if (step === moment) box.clock.now += 1
        await box.sweep()
        await step()
      }
      t.hasStrict(await bob.read(old), { error: 'not_found' })
      await expireAll(t, box)
    }
  },
)

t.test('or in the middle of a streamed upload', async (t) => {
  const box = await clockedHost(t)
  const [bob] = await box.harness.joinAll('bob')
  const bytes = seededBytes('streamed', 7 * MIB)
  await postAndSend(box, 'bob', bytes)
  async function* halves() {
    yield bytes.subarray(0, 5 * MIB)
    await until('the first half to be stored', () => totals(box).unfinished_bytes > 0)
    box.clock.now += REPLY_TTL
    await box.sweep()
    t.equal(totals(box).files, 0)
    yield bytes.subarray(5 * MIB)
  }
  t.ok((await bob.readAll(await postAndSend(box, 'bob', halves()))).equals(bytes))
  await expireAll(t, box)
})

t.test('a send that races the sweep of its file is refused, or else carries all of it', async (t) => {
  const box = await clockedHost(t)
  const [alice, bob] = await box.harness.joinAll('alice', 'bob')
  const outcomes = new Set()
  for (let turns = 0; outcomes.size < 2; turns++) {
    const ref = await alice.attach('file', `race ${turns}`)
    const sending = alice.send('bob', [ref])
    for (let turn = 0; turn < turns; turn++) await new Promise(setImmediate)
    box.clock.now += REPLY_TTL / 2
    await box.sweep()
    const { error = 'sent', message_id } = await sending
    if (message_id) t.equal(`${await bob.readAll(message_id)}`, `race ${turns}`)
    outcomes.add(error)
  }
  t.same([...outcomes], ['not_found', 'sent'])
  await expireAll(t, box)
})

t.test('a running download keeps its bytes when they are replaced, expire and are swept', async (t) => {
  const box = await clockedHost(t)
  await openSession(box.sockets, 'bob')
  const bytes = seededBytes('running', 6 * MIB)
  const path = `/v1/messages/${await postAndSend(box, 'bob', bytes)}/attachments/0`
  const [response] = await once(startRequest(box.sockets.http, 'GET', path).end(), 'response')
  await post(box, bytes)
  box.clock.now += REPLY_TTL
  await box.sweep()
  t.hasStrict(totals(box), { files: 0, garbage_bytes: bytes.length })
  await post(box, seededBytes('takes the free pages', 6 * MIB))
  t.hasStrict(verify(box.dbPath), { ok: true })
  t.ok((await buffer(response)).equals(bytes))
  await expireAll(t, box)
})

t.test('50 MiB stored, expired and swept, three times over, leaves the files small', async (t) => {
  const box = await clockedHost(t, { maxAttachmentBytes: 50 * MIB })
  await box.harness.join('bob')
  const onDisk = () => statSync(box.dbPath).size + walBytes(box)
  for (const round of [1, 2, 3]) {
    await postAndSend(box, 'bob', Buffer.alloc(50 * MIB, round))
    t.ok(onDisk() > 50 * MIB)
    await expireAll(t, box)
    await box.sweep()
    t.ok(onDisk() < 8 * MIB, `${onDisk()} bytes after round ${round}`)
  }
})
