// The systems under test. `start` gives `{running, health, connect}`, and `connect` a client with a connection of
// its own: `upload(file)` gives an id, and `download(id, onData)` ends with the last byte.
import { execFileSync } from 'node:child_process'
import { randomUUID } from 'node:crypto'
import { readFileSync } from 'node:fs'
import { join } from 'node:path'
import { Objm, setSha256Backend } from '@nats-io/obj'
import { connect as connectToNats } from '@nats-io/transport-node'
import { must, openSession } from '../support/wire.js'
import { openHttp } from './http-client.js'
import { startProgram, waitFor } from './measure.js'

function versionOf(folder) {
  return JSON.parse(readFileSync(new URL(`../../${folder}/package.json`, import.meta.url), 'utf8')).version
}

/** Every HTTP system is reached by the same client, over a Unix socket, with one request to a file. */
function overHttp(running, socketPath, { path, headersFor = () => ({}), pathOf }) {
  const connect = async () => {
    let connection = await openHttp(socketPath)
    const request = async (...args) => {
      // A server may hang up while the others have their turns.
      if (connection.closed) connection = await openHttp(socketPath)
      return connection.request(...args)
    }
    return {
      upload: ({ size, pieces }) =>
        request('POST', path, { headers: { 'content-length': size, ...headersFor(size) }, pieces }).then(
          pathOf,
        ),
      download: (target, onData) => request('GET', target, { onData }),
      close: () => connection.close(),
    }
  }
  return { running, connect, health: socketPath }
}

async function startHttpPeer(box, name, dialect) {
  const socketPath = join(box.dir, 'http.sock')
  const running = await startProgram(box, 'http-server', [name, socketPath, join(box.dir, 'files')])
  return overHttp(running, socketPath, {
    path: '/files',
    pathOf: ({ headers }) => headers.location,
    ...dialect,
  })
}

export const ours = {
  name: 'ours',
  about: () => `xmsg-attachments ${versionOf('.')}: \`serve\`, with only its size limits raised`,
  hashes: 'SHA-256 going in; a checksum of each row going out',
  syncs: 'yes',
  async start(box, flags = []) {
    const running = await box.serve(['--max-attachment-bytes=2GiB', '--max-staged-bytes=20GiB', ...flags])
    // Only an identified caller may download by hash. The connection ends with the daemon.
    must((await openSession(box.sockets, 'bench')).welcome)
    return overHttp(running, box.sockets.http, {
      path: '/v1/attachments?name=file',
      pathOf: ({ text }) => `/v1/attachments/${JSON.parse(text).sha256}`,
    })
  },
}

const bare = {
  name: 'bare',
  about: () =>
    'node:http, writing each upload to a file named for its hash; no access rules, quotas or expiry',
  hashes: 'SHA-256 going in',
  syncs: 'yes',
  start: (box) => startHttpPeer(box, 'bare'),
}

const tus = {
  name: 'tus',
  about: () => `@tus/server ${versionOf('node_modules/@tus/server')}, file store, creation with upload`,
  hashes: 'no',
  syncs: 'no',
  start: (box) =>
    startHttpPeer(box, 'tus', {
      headersFor: (size) => ({
        'tus-resumable': '1.0.0',
        'upload-length': size,
        'content-type': 'application/offset+octet-stream',
      }),
    }),
}

const cacache = {
  name: 'cacache',
  about: () => `cacache ${versionOf('node_modules/cacache')} behind node:http`,
  hashes: 'SHA-256 both ways',
  syncs: 'no',
  start: (box) => startHttpPeer(box, 'cacache'),
}

// The client's advice for Node: its default hashes in JavaScript, several times slower.
setSha256Backend('native')

const nats = {
  name: 'NATS',
  about: () =>
    `${execFileSync('nats-server', ['-v'], { encoding: 'utf8' }).trim().replace(': v', ' ')}, JetStream object ` +
    `store on files; @nats-io/obj ${versionOf('node_modules/@nats-io/obj')}, its own client, over loopback TCP`,
  hashes: 'SHA-256 both ways, in the client (native)',
  syncs: 'no, on a timer',
  async start(box) {
    const anyPorts = ['--addr', '127.0.0.1', '--port', '-1', '--http_port', '-1']
    const running = box.launch('nats-server', ['--jetstream', '--store_dir', box.dir, ...anyPorts])
    await waitFor(running, () => running.stderr.includes('Server is ready'))
    const [, servers] = /client connections on (\S+)/.exec(running.stderr)
    const [, monitor] = /http monitor on (\S+)/.exec(running.stderr)
    const connect = async () => {
      const connection = await connectToNats({ servers, reconnect: false })
      const bucket = await new Objm(connection).create('files', { storage: 'file' })
      return {
        async upload({ pieces }) {
          const name = randomUUID()
          await bucket.put({ name }, ReadableStream.from(pieces), { timeout: 60_000 })
          return name
        },
        async download(name, onData) {
          for await (const chunk of (await bucket.get(name)).data) onData(chunk)
        },
        close: () => connection.close(),
      }
    }
    return { running, connect, health: `http://${monitor}` }
  },
}

/** Throws uploads away and answers downloads from memory: the most that HTTP can do here. */
export const barePipe = { name: 'pipe', start: (box) => startHttpPeer(box, 'pipe') }

export const SYSTEMS = [ours, bare, tus, nats, cacache]

/** Starts a system in a sandbox of its own, with `clients` connected to it. */
export async function startWithClients(system, box, count, flags) {
  const server = await system.start(box, flags)
  const clients = []
  while (clients.length < count) clients.push(await server.connect())
  const close = () => Promise.all(clients.map((client) => client.close()))
  return { name: system.name, ...server, clients, close }
}
