import t from 'tap'
import { verify } from '../../dist/cli/store/verify.js'
import { sandbox } from '../support/daemon.js'
import { download, flipStoredByte, MIB, post, postAndSend, seededBytes } from '../support/store.js'
import { http, must, openSession } from '../support/wire.js'

const box = sandbox(t)
const files = {
  early: seededBytes('early', 1000),
  late: seededBytes('late', 3 * MIB),
  sound: seededBytes('sound', MIB),
}
const LATE = 2 * MIB + 5000
const ids = {}

const first = await box.serve()
const { sessionId, reclaim } = must((await openSession(box.sockets, 'bob')).welcome)
for (const [name, bytes] of Object.entries(files)) ids[name] = await postAndSend(box, 'bob', bytes, name)
await first.stop()
flipStoredByte(box.dbPath, files.early, 500)
flipStoredByte(box.dbPath, files.late, LATE)
await box.serve()
must((await openSession(box.sockets, 'bob', { reclaim: { id: sessionId, secret: reclaim } })).welcome)

const get = (name, query = '', headers) =>
  http(box.sockets.http, 'GET', `/v1/messages/${ids[name]}/attachments/0${query}`, { headers })
const INTEGRITY = { status: 502, json: { error: 'integrity' } }

t.test('a flipped byte is never served', async (t) => {
  t.hasStrict(await get('early'), INTEGRITY)
  t.hasStrict(await get('late', `?offset=${LATE}&length=1`), INTEGRITY)
  t.hasStrict(await get('late', '', { range: `bytes=${LATE}-` }), INTEGRITY)
  await t.rejects(get('late'), { code: 'ECONNRESET' }, 'a download that meets it later is cut off')
})

t.test('other rows and other files still read', async (t) => {
  t.ok((await get('late', '?offset=0&length=1000')).bytes.equals(files.late.subarray(0, 1000)))
  t.ok((await get('sound')).bytes.equals(files.sound))
})

t.test('uploading the right bytes again repairs the file in its old message', async (t) => {
  const damagedMessages = () => verify(box.dbPath).damaged.flatMap(({ messages }) => messages)
  t.same(
    damagedMessages().map(({ message_id }) => message_id),
    [ids.early, ids.late],
  )
  for (const name of ['early', 'late']) {
    await post(box, files[name])
    t.ok((await download(box, ids[name])).bytes.equals(files[name]))
  }
  t.hasStrict(verify(box.dbPath), { ok: true, files: 3 })
})
