// A file from one node to another over mutual TLS on loopback, against an upload of the same size to the first.
import assert from 'node:assert/strict'
import { freePort } from '../../../dist/conformance/waiting.js'
import { identity, peerFlags, withFiles } from '../../support/peers.js'
import { http, must, openHarness } from '../../support/wire.js'
import { openHttp } from '../http-client.js'
import { freshFile, MIB, seconds, settle, withSandboxes } from '../measure.js'

const MEBIBYTES = 100

async function startNodes(newBox) {
  const nodes = []
  while (nodes.length < 2) nodes.push({ ...newBox(), ...(await identity()), port: await freePort() })
  for (const [self, other] of [nodes, nodes.toReversed()]) {
    const limits = ['--max-attachment-bytes=2GiB', `--fed-listen=127.0.0.1:${self.port}`]
    self.daemon = await self.serve([...peerFlags(self, self, { other: withFiles(other) }), ...limits])
  }
  return nodes
}

async function measure(newBox, rounds) {
  const [east, west] = await startNodes(newBox)
  const bob = await (await openHarness(west.sockets)).join('bob')
  const rate = async (work) => {
    await settle([east.daemon, west.daemon])
    return MEBIBYTES / (await seconds(work))
  }
  const samples = { 'node to node': [], 'local upload': [] }
  // The first round warms both daemons up.
  for (let round = 0; round <= rounds; round++) {
    const { size, pieces } = freshFile(MEBIBYTES * MIB)
    const uploader = await openHttp(east.sockets.http)
    let ref
    const upload = await rate(async () => {
      const headers = { 'content-length': size }
      ref = JSON.parse(
        (await uploader.request('POST', '/v1/attachments?name=file&from=bench', { headers, pieces })).text,
      )
    })
    uploader.close()
    // From the send until the recipient has read from the file, which is once all of it is checked and on disk.
    const crossing = await rate(async () => {
      const json = { to: 'bob@other', text: 'a file', from: 'bench', attachments: [ref] }
      const { message_id } = (await http(east.sockets.http, 'POST', '/v1/messages', { json })).json
      let page
      do page = await bob.read(message_id, 0, { length: 1 })
      while (page.status === 'pending')
      assert.equal(must(page).attachment.sha256, ref.sha256)
    })
    if (round === 0) continue
    samples['node to node'].push(crossing)
    samples['local upload'].push(upload)
  }
  return samples
}

export const rows = [
  {
    name: 'node to node',
    rounds: 5,
    async run({ rounds }) {
      const samples = await withSandboxes((newBox) => measure(newBox, rounds))
      return [
        {
          table: 'peers',
          work: `A file of ${MEBIBYTES} MiB, MiB/s`,
          samples,
          times: { 'local upload': 0.6 },
        },
      ]
    },
  },
]
