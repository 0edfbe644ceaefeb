import { readFileSync, writeFileSync } from 'node:fs'
import { Agent } from 'node:https'
import { join } from 'node:path'
import t from 'tap'
import { until } from '../../support/daemon.js'
import { asPeer, node, peerFlags } from '../../support/peers.js'
import { XmsgStandIn } from '../../support/xmsg-stand-in.js'

const home = await node(t)
const [first, second] = [await XmsgStandIn.start(t, home), await XmsgStandIn.start(t, home)]
await home.boot({ first })
const alice = await home.harness.join('alice')
const peersFile = join(home.dir, 'peers-file')

/** Sends SIGHUP, and gives the line that the daemon logs about it. */
function hangUp() {
  const from = home.daemon.stderr.length
  home.daemon.child.kill('SIGHUP')
  return until('the reload', () => /.*the peers file again.*\n/.exec(home.daemon.stderr.slice(from))?.[0])
}

t.test('SIGHUP adds a peer, changes what one may do, and disconnects one that is removed', async (t) => {
  const agent = new Agent({ keepAlive: true })
  t.teardown(() => agent.destroy())
  const listAsFirst = () => asPeer(first, home, '/fed/v2/sessions?v=2', undefined, { agent })
  t.match(await listAsFirst(), { status: 200 })
  t.match(await alice.send('x@second'), { error: 'not_found' })

  peerFlags(home, home, { renamed: { ...first, allow: ['send'] }, second })
  await hangUp()
  t.match(await listAsFirst(), { status: 403 }, 'also on a connection that was open')
  t.match(await alice.send('x@second'), { outcome: 'delivered' })
  t.match(await alice.send('x@renamed'), { outcome: 'delivered' })

  peerFlags(home, home, { second })
  await hangUp()
  await t.rejects(listAsFirst(), { code: /ECONNRESET|EPIPE/ })
  t.match(await alice.send('x@renamed'), { error: 'not_found' })
})

t.test('a bad file is logged, and the peers stay', async (t) => {
  const good = JSON.parse(readFileSync(peersFile))
  for (const [text, cause] of [
    ['{"second": ', /not JSON/],
    [JSON.stringify({ peers: good, third: good.second }), /third stands beside/],
  ]) {
    writeFileSync(peersFile, text)
    t.match(await hangUp(), cause)
    t.match(await alice.send('x@second'), { outcome: 'delivered' })
  }
})

t.test('the file may be wrapped, and a peer may still be called "peers"', async (t) => {
  const entry = { address: `127.0.0.1:${first.port}`, pin: first.pin }
  for (const [file, to] of [
    [{ peers: { wrapped: entry } }, 'x@wrapped'],
    [{ peers: entry }, 'x@peers'],
    [{ peers: { pin: entry } }, 'x@pin'],
  ]) {
    writeFileSync(peersFile, JSON.stringify(file))
    await hangUp()
    t.match(await alice.send(to), { address: `${first.origin.id}@${first.name}` }, to)
  }
})
