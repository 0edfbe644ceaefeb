// The plugin's tests again, on a host that promises only what the contract does.
import t from 'tap'
import { clockedHost } from '../support/clocked.js'
import { useLateHost } from '../support/late-host.js'
import { arrival, clockedNode, stage, withFiles } from '../support/peers.js'
import { MIB, post, seededBytes } from '../support/store.js'
import { must, sha256 } from '../support/wire.js'

useLateHost()
for (const name of ['expiry', 'quotas', 'revoke', 'status']) await import(`./${name}.test.js`)

t.test('an upload outlasts the collections that others set off', async (t) => {
  const box = await clockedHost(t)
  const alice = await box.harness.join('alice')
  let isUploading = true
  // Each upload of known bytes leaves garbage, and so starts a collection.
  const others = [1, 2, 3].map(async () => {
    while (isUploading) await alice.attach('small', 'the same bytes')
  })
  for (let round = 0; round < 8; round++) {
    const bytes = seededBytes(round, 2 * MIB + 1)
    t.has(await post(box, bytes), { status: 200, json: { sha256: sha256(bytes) } })
  }
  isUploading = false
  await Promise.all(others)
})

t.test("without the hook for after a commit, a peer's file is still fetched unasked", async (t) => {
  const [east, west] = await Promise.all([clockedNode(t), clockedNode(t)])
  await Promise.all([east.boot({ west: withFiles(west) }), west.boot({ east: withFiles(east) })])
  const [alice, bob] = await Promise.all([east.harness.join('alice'), west.harness.join('bob')])
  const bytes = seededBytes('fetched', MIB + 1)
  const { message_id } = must(await alice.send('bob@west', [await stage(alice, 'file', bytes)]))
  await arrival(bob, message_id)
  t.ok((await bob.readAll(message_id)).equals(bytes))
})
