// Nodes that begin without a key, and pair as their owners would.
import { readFileSync } from 'node:fs'
import { join } from 'node:path'
import { clockedHost } from './clocked.js'
import { sandbox, until } from './daemon.js'
import { Link } from './peer-link.js'
import { WITH_FILES } from './peers.js'
import { must, openLines } from './wire.js'

/** Calls one of the owner's actions on the daemon of a sandbox. */
export async function asOwner({ sockets, stateDir }, action, fields) {
  const owner_secret = readFileSync(join(stateDir, 'owner.secret'), 'utf8').trim()
  const lines = await openLines(sockets.agent)
  return lines.ask({ action, owner_secret, ...fields }).finally(() => lines.close())
}

/**
 * A host in this process that can be stopped and started, with a clock that the test moves. `agent(label)` is a
 * session that keeps its address across restarts, and `lines` has all that was logged.
 */
export async function restartableHost(t, options = {}) {
  const box = sandbox(t)
  const self = { ...box, clock: { now: 1_800_000_000 }, lines: [] }
  const note = (fields, message) => self.lines.push(JSON.stringify({ ...fields, message }))
  const log = { debug: note, info: note, warn: note, error: note }
  const agents = new Map()
  self.start = async (more) => {
    const own = { clock: () => self.clock.now, log }
    const { host, harness } = await clockedHost(t, { ...own, ...options, ...more }, box)
    Object.assign(self, { host, harness })
    for (const [label, agent] of agents) Object.assign(agent, await harness.join(label, agent.reclaim))
    return self
  }
  self.stop = () => self.host.stop()
  self.agent = async (label) => agents.set(label, await self.harness.join(label)).get(label)
  self.owner = (action, fields) => asOwner(box, action, fields)
  self.peers = async () => must(await self.owner('list_peers')).peers
  self.file = (name) => join(`${box.dbPath}.node`, name)
  return self.start()
}

/** Gives a code from `server`, whose address is that of `server.link`. */
export async function invite(t, server, name = 'laptop', allow = WITH_FILES) {
  server.link ??= await Link.open(t)
  const reach = { listen: { host: '127.0.0.1', port: 0 }, address: `127.0.0.1:${server.link.port}` }
  const { code } = must(await asOwner(server, 'invite_peer', { name, allow, ...reach }))
  server.link.target = JSON.parse(readFileSync(`${server.dbPath}.node/node.json`)).listen[0].port
  return code
}

export const joinWith = (laptop, code, name = 'server', allow = WITH_FILES) =>
  asOwner(laptop, 'join_peer', { code, name, allow })

/** Two paired hosts, with alice on the server and bob on the laptop. */
export async function pairedHosts(t, options = {}) {
  const server = await restartableHost(t, options.server)
  const laptop = await restartableHost(t, options.laptop)
  must(await joinWith(laptop, await invite(t, server)))
  return { server, laptop, alice: await server.agent('alice'), bob: await laptop.agent('bob') }
}

/** Waits until a node holds nothing for its first peer. */
export const emptied = (node) => until('the outbox to empty', async () => (await node.peers())[0].held === 0)

/** Gives a function that moves the monotonic clock, by which rates and pauses go, ahead by so many seconds. */
export function monotonicClock(t) {
  const now = performance.now.bind(performance)
  let ahead = 0
  performance.now = () => now() + ahead
  t.teardown(() => delete performance.now)
  return (seconds) => (ahead += seconds * 1000)
}
