import { randomBytes } from 'node:crypto'
import t from 'tap'
import { NEEDS_KUBO, startKubo } from '../support/kubo.js'
import { mockKubo, sessionBox } from '../support/session.js'

const CID = 'bafkreihdwdcefgh4dqkjv67uzcmw7ojee6xedzdetojuzjevtenxquvyku'
const ADDED = `${JSON.stringify({ Name: 'file', Hash: CID, Size: '0' })}\n`

const box = await sessionBox(t)

async function publish(grant, data = '') {
  const { id } = await box.add('a "b".txt', data)
  return (await box.open({ publish: grant })).write('ipfs://', { fromAttachment: id })
}

t.test('a real Kubo', NEEDS_KUBO, async (t) => {
  const kubo = await startKubo(box, {
    Import: { CidVersion: 0, UnixFSChunker: 'size-1024', UnixFSFileMaxLinks: 4, UnixFSDAGLayout: 'trickle' },
  })
  const options = ['--cid-version=1', '--raw-leaves', '--hash=sha2-256', '--chunker=size-262144']
  const hashOnly = ['add', '-Qn', ...options, '--max-file-links=174', '--trickle=false']
  for (const data of [Buffer.alloc(0), randomBytes(2 * 2 ** 20)]) {
    const cid = (await kubo.ipfs(hashOnly, data)).stdout.trim()
    t.strictSame(await publish({ kuboApi: kubo.api }, data), { cid, url: `ipfs://${cid}` })
    t.ok((await kubo.ipfs(['cat', cid])).bytes.equals(data))
    t.match((await kubo.ipfs(['pin', 'ls', '--type=recursive'])).stdout, cid)
  }
  t.equal((await publish({ kuboApi: `${kubo.api}/` })).cid, CID)
  await t.rejects(publish({ kuboApi: kubo.gateway }), { code: 'unavailable', message: /not its gateway/ })
  await kubo.stop()
  await t.rejects(
    publish({ kuboApi: kubo.api }),
    { code: 'unavailable', message: /ipfs daemon/ },
    'once it is down',
  )
})

t.test('without the grant', async (t) => {
  await t.rejects(publish(undefined), { code: 'denied', message: /--allow-publish/ })
  for (const kuboApi of ['/ip4/127.0.0.1/tcp/1', 'localhost:1', 'http://127.0.0.1:1/api/v0']) {
    await t.rejects(box.open({ publish: { kuboApi } }), { code: 'bad_request', message: /origin/ })
  }
})

t.test('faults', async (t) => {
  const faults = {
    'pin: disk full': (response) => {
      response.writeHead(200, { Trailer: 'X-Stream-Error' }).write(ADDED)
      response.addTrailers({ 'X-Stream-Error': 'pin: disk full' })
      response.end()
    },
    'repo is locked': (response) =>
      response.writeHead(500).end('{"Message":"repo is locked","Type":"error"}'),
    'without a usable CID': (response) => response.end('<html>'),
    'too long': (response) => response.end(ADDED.repeat(2000)),
    'gave no answer': (response) => response.write(ADDED, () => response.destroy()),
  }
  for (const [cause, answer] of Object.entries(faults)) {
    const error = await publish({ kuboApi: (await mockKubo(t, answer)).kuboApi }).catch((error) => error)
    t.match(error, { code: 'unavailable', detail: cause })
    t.notMatch(error.detail, CID)
  }
})

t.test('a Kubo that is silent, at once or after the CID', async (t) => {
  for (const answer of [() => {}, (response) => response.write(ADDED)]) {
    const { kuboApi } = await mockKubo(t, answer)
    await t.rejects(publish({ kuboApi, timeoutSeconds: 0.2 }), {
      code: 'unavailable',
      message: /silent.*ipfs daemon/,
    })
  }
})
