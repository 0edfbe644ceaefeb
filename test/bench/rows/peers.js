// A file from one node to another over mutual TLS on loopback: against an upload of the same size, over a reversed
// connection against a direct one, and with texts beside it.
import assert from 'node:assert/strict'
import { setTimeout as sleep } from 'node:timers/promises'
import { asOwner, joinWith } from '../../support/pairing.js'
import { WITH_FILES } from '../../support/peers.js'
import { http, must, openHarness } from '../../support/wire.js'
import { openHttp } from '../http-client.js'
import { freshFile, MIB, seconds, settle, withSandboxes } from '../measure.js'

const MEBIBYTES = 100

/** A server and a laptop that dials it. So the server fetches the laptop's files over reversed connections. */
async function startNodes(newBox) {
  const [server, laptop] = [newBox(), newBox()]
  for (const node of [server, laptop]) {
    node.daemon = await node.serve(['--max-attachment-bytes=2GiB', '--max-peer-bytes=100GiB'])
    node.bob = await (await openHarness(node.sockets)).join('bob')
  }
  const invitation = { name: 'other', allow: WITH_FILES, listen: { host: '127.0.0.1', port: 0 } }
  must(await joinWith(laptop, must(await asOwner(server, 'invite_peer', invitation)).code, 'other'))
  return [server, laptop]
}

async function upload(node) {
  const { size, pieces } = freshFile(MEBIBYTES * MIB)
  const uploader = await openHttp(node.sockets.http)
  const request = { headers: { 'content-length': size }, pieces }
  let answer
  const time = await seconds(async () => {
    answer = await uploader.request('POST', '/v1/attachments?name=file&from=bench', request)
  })
  uploader.close()
  return { ref: JSON.parse(answer.text), time }
}

async function send(node, fields) {
  const json = { to: 'bob@other', text: 'hello', from: 'bench', ...fields }
  const answer = (await http(node.sockets.http, 'POST', '/v1/messages', { json })).json
  assert.doesNotMatch(answer.address, /^bob@/, 'the peer has taken it')
  return answer.message_id
}

/** Until the recipient has read from the file, which is once all of it is checked and on disk. */
async function arrival({ bob }, id, ref) {
  let page
  do page = await bob.read(id, 0, { length: 1 })
  while (page.status === 'pending')
  assert.equal(must(page).attachment.sha256, ref.sha256)
}

async function measure(newBox, rounds) {
  const nodes = await startNodes(newBox)
  const quiet = () => settle(nodes.map(({ daemon }) => daemon))
  const samples = { direct: [], reversed: [], upload: [], text: [], file: [] }
  // The first round warms both daemons up.
  for (let round = 0; round <= rounds; round++) {
    const keep = (name, value) => round > 0 && samples[name].push(value)
    const directions = [nodes, nodes.toReversed()]
    for (const [from, to] of round % 2 ? directions : directions.toReversed()) {
      await quiet()
      const { ref, time } = await upload(from)
      await quiet()
      let text
      const crossing = await seconds(async () => {
        const id = await send(from, { attachments: [ref] })
        while (must(await to.bob.call('attachment_progress', { message_id: id, index: 0 })).received === 0)
          await sleep(5)
        text = await seconds(() => send(from, { from: `text-${round}` }))
        await arrival(to, id, ref)
      })
      keep(from === nodes[0] ? 'direct' : 'reversed', MEBIBYTES / crossing)
      keep('upload', MEBIBYTES / time)
      keep('text', text * 1000)
      keep('file', crossing * 1000)
    }
  }
  return samples
}

export const rows = [
  {
    name: 'node to node',
    rounds: 5,
    async run({ rounds }) {
      const { direct, reversed, upload, text, file } = await withSandboxes((newBox) =>
        measure(newBox, rounds),
      )
      return [
        {
          table: 'peers',
          work: `A file of ${MEBIBYTES} MiB, MiB/s`,
          samples: { 'node to node': direct, 'local upload': upload },
          times: { 'local upload': 0.6 },
        },
        {
          table: 'links',
          work: `A file of ${MEBIBYTES} MiB between nodes, MiB/s`,
          samples: { 'reversed connection': reversed, 'direct connection': direct },
          times: { 'direct connection': 0.9 },
        },
        {
          table: 'text beside a file',
          work: 'To a peer, ms',
          samples: { 'a text, while the file crosses': text, [`the file, of ${MEBIBYTES} MiB`]: file },
          atMostTimes: 0.2,
        },
      ]
    },
  },
]
