// What the contract gives any plugin for talking to other nodes. This one knows nothing of files.
import { buffer } from 'node:stream/consumers'
import t from 'tap'
import { XmsgError } from '../../../dist/index.js'
import { clockedNode, drain } from '../../support/peers.js'
import { must } from '../../support/wire.js'

/** Boots `self` with a plugin that notes its hooks in `self.calls`, and leaves what it was lent in `self.lent`. */
function boot(self, peers) {
  self.calls = []
  const note = (hook) => (item) => void self.calls.push([hook, item.outcome, item.recipientName, item.peer])
  const mount = (host) => {
    self.lent = host
    return {
      field: {
        name: 'note',
        normalise: (value) => value,
        prepare: async (value) => void self.calls.push(['prepare', value]),
        admit(value, { peer }) {
          if (value === 'unwelcome' && peer.direction === 'from') throw new XmsgError('denied', 'not here')
        },
        commit: (_, item) => note('commit')(item),
        describe: (value) => ({ envelopeLines: [], value }),
        settled: note('settled'),
        removed: note('removed'),
        explain: (value, { code }) => `The note is ${value}, hence ${code}`,
      },
      peerRoutes: [
        {
          method: 'PUT',
          path: '/fed/v2/echo/:word',
          handle: ({ params, peer }) => ({ json: { ...params, ...peer } }),
        },
      ],
      peersChanged: () => self.calls.push(['peersChanged']),
    }
  }
  return self.boot(peers, {
    plugins: [{ name: 'notes', contract: 1, migrations: { prefix: 'note', scripts: [] }, mount }],
  })
}

const [east, west] = [await clockedNode(t), await clockedNode(t)]
await Promise.all([boot(east, { west }), boot(west, { east })])
const [alice, bob] = [await east.harness.join('alice'), await west.harness.join('bob')]
const toWest = { direction: 'to', node: west.name }

t.test('a plugin hears when an item is settled, and when it is removed', async (t) => {
  const send = (note) => alice.send('bob@west', undefined, { note, idempotency_key: note })
  const { message_id } = must(await send('welcome'))
  must(await send('welcome'))
  t.same(
    east.calls.splice(0),
    [
      ['prepare', 'welcome'],
      ['commit', 'pending', `bob@${west.name}`, toWest],
      ['settled', 'queued', `bob · ${bob.address}`, toWest],
    ],
    'a replay runs none of them',
  )
  t.same(west.calls.splice(0), [
    ['commit', 'queued', `bob · ${bob.address}`, { direction: 'from', node: east.name }],
  ])
  t.match(await drain(west), { length: 1, 0: { note: 'welcome' } })
  t.match(west.lent.item(message_id), { outcome: 'delivered', senderName: `alice · ${alice.address}` })

  t.match(await send('unwelcome'), {
    error: 'denied',
    detail: /refused: not here\. The note is unwelcome, hence denied$/,
  })
  t.same(
    east.calls.splice(0).map(([hook]) => hook),
    ['prepare', 'commit', 'removed'],
  )
})

t.test("a plugin calls a peer's route, and sees the peers file as it stands", async (t) => {
  const { peers } = east.lent
  const { status, body } = await peers.call(west.name, { method: 'PUT', path: '/fed/v2/echo/hello' })
  t.same(
    [status, JSON.parse(await buffer(body))],
    [200, { word: 'hello', node: east.name, nickname: 'east', allow: ['send', 'reply', 'list'] }],
  )
  await t.rejects(peers.call(west.name, { method: 'GET', path: '/fed/v2/echo/hello' }), { code: 'not_found' })

  t.equal(east.setPeers({ renamed: { ...west, port: 1, allow: [] } }), true)
  t.same(east.calls, [['peersChanged']])
  t.same(peers.find(west.name), { node: west.name, nickname: 'renamed', allow: [] })
  await t.rejects(peers.call(west.name, { method: 'PUT', path: '/fed/v2/echo/hello' }), {
    code: 'peer_unreachable',
  })
  east.setPeers({})
  t.equal(peers.find(west.name), undefined)
})
