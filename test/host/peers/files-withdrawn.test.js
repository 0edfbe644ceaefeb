// Two of our nodes: what `files` in the peers file allows, and what revoking takes back.
import t from 'tap'
import { audit } from '../../../dist/attachments/store/audit.js'
import { pluginRows, REPLY_TTL } from '../../support/clocked.js'
import { until } from '../../support/daemon.js'
import { arrival, asPeer, clockedNode, drain, progress, stage, withFiles } from '../../support/peers.js'
import { MIB, seededBytes, withDatabase } from '../../support/store.js'
import { must } from '../../support/wire.js'

async function pair(t) {
  const [east, west] = [await clockedNode(t), await clockedNode(t)]
  const options = { maxAttachmentBytes: 32 * MIB }
  await Promise.all([
    east.boot({ west: withFiles(west) }, options),
    west.boot({ east: withFiles(east) }, options),
  ])
  const [bob, carol] = await west.harness.joinAll('bob', 'carol')
  return { east, west, bob, carol, alice: await east.harness.join('alice') }
}

/** More than the sockets on both sides of a stalled link can hold. */
const large = seededBytes(1, 16 * MIB)

/** Alice sends Bob the large file, and the link stalls once part of it is stored. */
async function halfway({ east, alice, bob }) {
  const ref = await stage(alice, 'large.bin', large)
  const stalled = east.link.stallAfter(2 * MIB)
  const { message_id } = must(await alice.send('bob@west', [ref]))
  await stalled
  await until('a part of the file', async () => (await progress(bob, message_id)).received > MIB)
  return { message_id, ref }
}

const revoke = (session, message_id, index) => session.call('revoke_attachment', { message_id, index })

t.test('with a word missing on either side, nothing is stored or sent', async (t) => {
  const { east, west, alice } = await pair(t)
  const refs = [await alice.attach('a', 'a')]
  for (const [here, there, detail] of [
    [west, withFiles(east), /the peers file here lacks "files" in the allow of west/],
    [withFiles(west), east, /the peer west .* refused: .*receiving node's peers file lacks "files"/],
    [{ ...west, allow: ['files', 'send'] }, withFiles(east), /lacks "reply" in the allow of west/],
  ]) {
    east.setPeers({ west: here })
    west.setPeers({ east: there })
    t.match(await alice.send('bob@west', refs), { error: 'unavailable', detail })
  }
  t.same(await drain(west), [])
  t.same(pluginRows(west.dbPath), {})
  t.same((await alice.call('list_attachments')).attachments, [])
})

t.test('taking `files` away stops a fetch from either end, and giving it back goes on', async (t) => {
  const nodes = await pair(t)
  const { east, west, bob, carol } = nodes
  const { message_id, ref } = await halfway(nodes)

  west.setPeers({ east })
  t.match(await bob.read(message_id), { error: 'unavailable', detail: /the peers file here lacks "files"/ })
  const stalled = east.link.stallAfter(MIB)
  west.setPeers({ east: withFiles(east) })
  await stalled

  east.setPeers({ west })
  east.link.resume()
  t.match(await bob.read(message_id), { error: 'unavailable', detail: /the peers file there lacks "files"/ })
  t.ok((await progress(bob, message_id)).received < large.length, 'the stream under way was cut')

  east.setPeers({ west: withFiles(west) })
  const forward = must(await bob.send('carol', [ref]))
  t.match(
    await carol.read(forward.message_id, 0, { offset: large.length - 3 }),
    { data: large.subarray(-3).toString('base64') },
    'a forward waits for the file',
  )
  t.ok(east.link.carried < 1.1 * large.length)
})

t.test("the sender's revoke drops the copy on the other node, with or without `files`", async (t) => {
  const { east, west, alice, bob } = await pair(t)
  const refs = [await alice.attach('a', 'first'), await alice.attach('b', 'second')]
  const { message_id } = must(await alice.send('bob@west', refs))
  await Promise.all([0, 1].map((index) => arrival(bob, message_id, index)))
  west.setPeers({ east: { ...east, allow: [] } })

  const answer = await revoke(alice, message_id, 0)
  const fetched = { index: 0, attachment: refs[0], read_at: east.clock.now, still_carried: false }
  t.same(answer, { status: 'ok', attachments: [fetched], peer: 'dropped' })
  t.match(await bob.read(message_id, 0), { error: 'gone', detail: /revoked/ })
  t.match(await bob.read(message_id, 1), { data: 'second' })
  t.match(await asPeer(west, east, `/fed/v2/attachments/${message_id}/0`), { status: 410 })

  west.link.muted = true
  t.same(await revoke(alice, message_id, 0), answer, 'the same when repeated')
  t.match(await revoke(alice, message_id), { peer: 'unconfirmed' })
  west.link.muted = false
  t.match(await revoke(alice, message_id), { peer: 'dropped' }, 'a repeat asks again')
  await west.sweep()
  t.same(pluginRows(west.dbPath), { att_revoked: 2 })
})

t.test('a revoke that cannot reach the other node still ends its fetch', async (t) => {
  const nodes = await pair(t)
  const { east, west, alice, bob } = nodes
  const { message_id } = await halfway(nodes)
  west.link.target = 1
  west.link.cut()
  t.match(await revoke(alice, message_id), { peer: 'unconfirmed' })
  east.link.resume()
  t.match(await bob.read(message_id), { error: 'gone' })
  await west.sweep()
  t.same(pluginRows(west.dbPath), { att_revoked: 1 }, 'the part is dropped, and the quota is free')
})

t.test("a recipient's revoke is local, and stops its fetch", async (t) => {
  const nodes = await pair(t)
  const { east, west, alice, bob } = nodes
  const { message_id, ref } = await halfway(nodes)
  t.same(withDatabase(west.dbPath, audit), [])
  t.same((await bob.call('message_status', { message_id })).attachments, [{ index: 0, attachment: ref }])
  const reading = bob.read(message_id)
  t.same(await revoke(bob, message_id), {
    status: 'ok',
    attachments: [{ index: 0, attachment: ref, still_carried: false }],
  })
  t.match(await reading, { error: 'gone' })
  await west.sweep()
  t.same(pluginRows(west.dbPath), { att_revoked: 1 })
  t.match(await alice.read(message_id), { status: 'ok' })

  east.clock.now += REPLY_TTL
  t.match(
    await asPeer(west, east, `/fed/v2/attachments/${message_id}/0`),
    { status: 410 },
    'expired, and not yet swept',
  )
})

if (process.env.LONG_TESTS) {
  t.test('a connection that goes silent is given up, and the fetch goes on over another', async (t) => {
    const nodes = await pair(t)
    const { message_id } = await halfway(nodes)
    const answer = await until(
      'the file',
      async () => {
        const answer = await progress(nodes.bob, message_id)
        return answer.detail || answer.arrived ? answer : undefined
      },
      60_000,
    )
    t.match(answer.detail, /nothing came for 20 s/)
    await arrival(nodes.bob, message_id)
    t.ok(nodes.east.link.carried < 1.1 * large.length)
  })
}
