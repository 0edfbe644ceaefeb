// What the tools say about agents and files on another node.
import t from 'tap'
import { startMcp } from '../support/mcp.js'
import { node, stage, withFiles } from '../support/peers.js'
import { MIB, seededBytes } from '../support/store.js'
import { must } from '../support/wire.js'

const [east, west] = [await node(t), await node(t)]
const flags = ['--max-attachment-bytes', '16MiB']
await Promise.all([east.boot({ west: withFiles(west) }, flags), west.boot({ east: withFiles(east) }, flags)])
const alice = await east.harness.join('alice')
const bob = await startMcp(t, west, ['--as', 'bob'])

t.test("list gives a peer's nickname, and send a name that works there", async (t) => {
  const { nodes } = await bob.call('list')
  t.strictSame(
    nodes.map(({ node, nickname }) => [node, nickname]),
    [
      [west.name, undefined],
      [east.name, 'east'],
    ],
  )
  await t.rejects(bob.call('send', { to: 'alice', text: 'hello' }), {
    code: 'not_found',
    message: /did you mean "alice@east"\?$/,
  })
  t.equal((await bob.call('send', { to: 'alice@east', text: 'hello' })).address, alice.address)
})

t.test('reading or forwarding a file that is still arriving says how far it is', async (t) => {
  const carol = await west.harness.join('carol')
  // More than the sockets on both sides of a stalled link can hold.
  const ref = await stage(alice, 'large.bin', seededBytes(1, 16 * MIB))
  const stalled = east.link.stallAfter(2 * MIB)
  const { message_id } = must(await alice.send('bob@west', [ref]))
  await stalled

  const forward = () => bob.call('send', { to: 'carol', text: 'for you', attachments: [{ id: ref.sha256 }] })
  const howFar = { code: 'unavailable', message: /on its way .*\(\d+ of 16777216 bytes\); call again/ }
  await Promise.all([
    t.rejects(forward(), howFar),
    t.rejects(bob.call('read_attachment', { message_id }), howFar),
  ])

  east.link.resume()
  t.equal((await forward()).address, carol.address)
})
