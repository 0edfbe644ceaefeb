import t from 'tap'
import { until } from '../support/daemon.js'
import { arrival, clockedNode, progress, withFiles } from '../support/peers.js'
import { MIB, seededBytes, storeCommand } from '../support/store.js'
import { refTo, XmsgStandIn } from '../support/xmsg-stand-in.js'

t.test('the store commands know of a file that is still on its way from a peer', async (t) => {
  const home = await clockedNode(t)
  const far = await XmsgStandIn.start(t, home)
  await home.boot({ far: withFiles(far) })
  const alice = await home.harness.join('alice')
  await arrival(alice, (await far.send('alice', [{ name: 'whole', bytes: Buffer.from('text') }])).id)
  const bytes = seededBytes('large', 3 * MIB)
  far.intercept = (_, response) => {
    response.writeHead(200, { 'content-range': `bytes 0-${bytes.length - 1}/${bytes.length}` })
    response.write(bytes.subarray(0, MIB))
    return true
  }
  const { id } = await far.send('alice', [{ name: 'large', bytes }])
  await until('a part to be stored', async () => (await progress(alice, id)).received === MIB)

  const [{ files }, stats, verdict] = await Promise.all(
    [['ls', '--from', `rusty@${far.name}`], ['stats', '--max-peer-bytes=4MiB'], ['verify']].map((args) =>
      storeCommand(home, args),
    ),
  )
  t.strictSame(
    files.map(({ state, received_bytes }) => [state, received_bytes]),
    [
      ['arriving', MIB],
      ['unread', undefined],
    ],
  )
  t.hasStrict(files[0], { message_id: id, from: `rusty@${far.name}`, attachment: refTo('large', bytes) })
  t.strictSame(stats.arriving, { files: 1, bytes: bytes.length, received_bytes: MIB })
  t.strictSame(stats.peers, [{ node: far.name, bytes: bytes.length + 4, room_bytes: MIB - 4 }])
  t.strictSame(stats.principals, [])
  t.hasStrict(verdict, { code: 0, files: 1, arriving: 1 })
  t.match(
    (await home.run(['store', 'stats'])).stdout,
    /^Arriving from peers +1, 1\.0 MiB of 3\.0 MiB$[^]*^PEER /m,
  )
})
