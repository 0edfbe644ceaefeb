// Nodes that pin each other, as real daemon processes on loopback.
import { once } from 'node:events'
import { writeFileSync } from 'node:fs'
import { request } from 'node:https'
import { connect, createServer } from 'node:net'
import { join } from 'node:path'
import { json } from 'node:stream/consumers'
import { makeCredentials } from '../../dist/conformance/certificate.js'
import { nodeNameOf } from '../../dist/host/peers/pins.js'
import { sandbox } from './daemon.js'
import { openHarness } from './wire.js'

export function identity() {
  const credentials = makeCredentials('node')
  return { ...credentials, name: nodeNameOf(credentials.pin) }
}

export async function listen(t, server) {
  const sockets = []
  server.on('connection', (socket) => sockets.push(socket.on('error', () => {})))
  t.teardown(() => (sockets.forEach((socket) => socket.destroy()), server.close()))
  await once(server.listen(0, '127.0.0.1'), 'listening')
  return server.address().port
}

/** Files and flags for a node. `peers` maps nicknames to `{pin, port, allow?}`. */
export function peerFlags(box, { cert, key }, peers) {
  const entries = Object.entries(peers).map(
    ([nickname, { pin, port = 1, allow = ['send', 'reply', 'list'] }]) => [
      nickname,
      { address: `127.0.0.1:${port}`, pin, allow },
    ],
  )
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

/**
 * A node behind a relay, whose port is known before the daemon starts and outlasts its restarts.
 * While `muted`, what the node says on a connection is lost; while `silent`, nothing reaches it.
 */
export async function node(t) {
  const self = { ...sandbox(t), ...identity(), connections: 0, muted: false, silent: false }
  let flags
  let inner
  const relay = createServer((client) => {
    self.connections++
    if (self.silent) return
    const server = connect(inner, '127.0.0.1').on('error', () => client.destroy())
    client.on('data', (bytes) => self.silent || server.write(bytes)).on('close', () => server.destroy())
    server
      .on('data', (bytes) => (self.muted ? client.destroy() : client.write(bytes)))
      .on('end', () => client.end())
  })
  self.port = await listen(t, relay)
  self.boot = async (peers) => {
    flags ??= peerFlags(self, self, peers)
    self.daemon = await self.serve([...flags, '--fed-listen', '127.0.0.1:0'])
    inner = Number(self.daemon.printed.XMSG_FED_LISTEN.split(':')[1])
    self.harness = await openHarness(self.sockets)
  }
  return self
}

/** A request to a node's peer port, made with the certificate of `as`. */
export async function asPeer({ cert, key }, { port }, path, body, options) {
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
  const resumed = response.socket.isSessionReused()
  return { status: response.statusCode, resumed, json: await json(response) }
}
