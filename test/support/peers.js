// Nodes that pin each other, on loopback: real daemon processes, or hosts in the test's own process.
import { once } from 'node:events'
import { writeFileSync } from 'node:fs'
import { request } from 'node:https'
import { join } from 'node:path'
import { buffer } from 'node:stream/consumers'
import { makeCredentials } from '../../dist/conformance/certificate.js'
import { nodeNameOf } from '../../dist/host/peers/pins.js'
import { clockedHost } from './clocked.js'
import { sandbox, until } from './daemon.js'
import { Link } from './peer-link.js'
import { must, openHarness } from './wire.js'

export { listen } from './peer-link.js'

export const TEXT_ONLY = ['send', 'reply', 'list']
export const WITH_FILES = [...TEXT_ONLY, 'files']

export async function identity() {
  const credentials = await makeCredentials('node')
  return { ...credentials, name: nodeNameOf(credentials.pin) }
}

/** An entry for a peers file that allows `peer` files too. */
export const withFiles = ({ pin, port }) => ({ pin, port, allow: WITH_FILES })

/** Files and flags for a node. `peers` maps nicknames to `{pin, port, allow?}`; a null port gives no address. */
export function peerFlags(box, { cert, key }, peers) {
  const entries = Object.entries(peers).map(([nickname, { pin, port = 1, allow = TEXT_ONLY }]) => [
    nickname,
    { address: port === null ? undefined : `127.0.0.1:${port}`, pin, allow },
  ])
  const files = {
    '--fed-cert': cert,
    '--fed-key': key,
    '--peers-file': JSON.stringify(Object.fromEntries(entries)),
  }
  return Object.entries(files).flatMap(([flag, content]) => {
    const path = join(box.dir, flag.slice(2))
    writeFileSync(path, content)
    return [flag, path]
  })
}

/** A daemon process behind a link. `boot()` without arguments starts it again as it was. */
export async function node(t, box = sandbox(t)) {
  const link = await Link.open(t)
  const self = { ...box, ...(await identity()), link, port: link.port }
  let flags
  self.boot = async (peers, more = []) => {
    flags ??= [...peerFlags(self, self, peers), ...more]
    self.daemon = await self.serve([...flags, '--fed-listen', '127.0.0.1:0'])
    link.target = Number(self.daemon.printed.XMSG_FED_LISTEN.split(':')[1])
    self.harness = await openHarness(self.sockets)
  }
  return self
}

/** As `node`, but in this process and with the clock and sweep of `clockedHost`. `setPeers` changes its peers file. */
export async function clockedNode(t) {
  const link = await Link.open(t)
  const self = { ...(await identity()), link, port: link.port }
  const box = sandbox(t)
  self.boot = async (peers, options) => {
    const [, certFile, , keyFile, , peersFile] = peerFlags(box, self, peers)
    const federation = { certFile, keyFile, peersFile, listen: { host: '127.0.0.1', port: 0 } }
    Object.assign(self, await clockedHost(t, { federation, ...options }))
    link.target = self.host.peerListen.port
    return self
  }
  self.setPeers = (peers) => (peerFlags(box, self, peers), self.host.reloadPeers())
  return self
}

/** A request to a node's peer port, made with the certificate of `as`. The response is left unread. */
export async function startAsPeer({ cert, key }, { port }, path, body, options) {
  const outgoing = request({
    host: '127.0.0.1',
    port,
    path,
    cert,
    key,
    rejectUnauthorized: false,
    agent: false,
    method: body ? 'POST' : 'GET',
    ...options,
  })
  const [response] = await once(
    outgoing.end(typeof body === 'object' ? JSON.stringify(body) : body),
    'response',
  )
  return response
}

/** As `startAsPeer`, with the answer read. */
export async function asPeer(...call) {
  const response = await startAsPeer(...call)
  const { statusCode: status, headers } = response
  const resumed = response.socket.isSessionReused()
  const bytes = await buffer(response)
  const json = headers['content-type'] === 'application/json' ? JSON.parse(bytes) : undefined
  return { status, headers, resumed, bytes, json }
}

/** Takes all that is queued on a node. */
export async function drain({ harness }) {
  const found = []
  for (let next; (next = await harness.call('poll', { wait: 0 })).action === 'deliver'; found.push(next)) {
    must(await harness.call('ack', { session: next.session, message_id: next.message_id }))
  }
  return found
}

/** Stages bytes of any size for a harness's session, and gives their Ref. */
export async function stage(session, name, bytes) {
  const CHUNK = 256 * 1024
  if (bytes.length <= CHUNK) return session.attach(name, bytes)
  for (let offset = 0; offset < bytes.length; offset += CHUNK) {
    must(await session.chunk(name, offset, bytes.subarray(offset, offset + CHUNK)))
  }
  return must(await session.call('attach', { upload: name, name })).attachment
}

export const progress = (session, message_id, index = 0) =>
  session.call('attachment_progress', { message_id, index })

/** Waits for a file to arrive, without reading it. */
export const arrival = (session, message_id, index) =>
  until('the file to arrive', async () => must(await progress(session, message_id, index)).arrived)
