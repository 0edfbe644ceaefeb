import { once } from 'node:events'
import { buffer } from 'node:stream/consumers'
import t from 'tap'
import { sandbox, until } from '../support/daemon.js'
import { download, MIB, postAndSend, seededBytes, totals, walBytes } from '../support/store.js'
import { must, openLines, openSession, startRequest } from '../support/wire.js'
import { clockAhead } from './support.js'

const file = seededBytes('stalled', 8 * MIB)

async function serve(t, flags) {
  const box = sandbox(t)
  const daemon = await box.serve(flags)
  await openSession(box.sockets, 'bob')
  const { token } = must(await (await openLines(box.sockets.agent)).ask({ action: 'create_token' }))
  const asBob = { authorization: `Bearer ${token}` }
  return { ...box, daemon, asBob, messageId: await postAndSend(box, 'bob', file) }
}

function stallUpload(box) {
  const headers = { ...box.asBob, 'content-length': file.length }
  const request = startRequest(box.sockets.http, 'POST', '/v1/attachments?name=slow', headers)
  request.write(file.subarray(0, 5 * MIB))
  return request
}

/** A response that nobody reads. */
async function stallDownload({ sockets, messageId, asBob }) {
  const request = startRequest(sockets.http, 'GET', `/v1/messages/${messageId}/attachments/0`, asBob)
  return (await once(request.end(), 'response'))[0]
}

t.test('stalled transfers hold up neither other transfers nor checkpoints', async (t) => {
  const box = await serve(t, ['--stall-timeout=1h', '--gc-interval=1h'])
  const [upload, response] = [stallUpload(box), await stallDownload(box)]
  await until('the upload to be under way', () => totals(box).unfinished_bytes > 0)

  let longest = 0
  for (let n = 0; n < 20; n++) {
    await postAndSend(box, 'bob', Buffer.alloc(8 * MIB, n))
    longest = Math.max(longest, walBytes(box))
  }
  t.ok(longest < 100 * MIB, `160 MiB went through a WAL of ${longest} bytes`)
  t.ok((await download(box, box.messageId)).bytes.equals(file))

  const [answer] = await once(upload.end(file.subarray(5 * MIB)), 'response')
  t.equal(answer.resume().statusCode, 200, 'the upload can still finish')
  t.ok((await buffer(response)).equals(file), 'and so can the download')
})

t.test('they are cut off after --stall-timeout, and what they held is collected', async (t) => {
  // No transfer has to keep moving under the short timeout: the file is stored before, and expires by the clock.
  const box = await serve(t, ['--reply-ttl=30m', '--idempotency-ttl=30m'])
  await box.daemon.stop()
  const daemon = await box.serve(['--stall-timeout=1', '--gc-interval=0.1'], { env: clockAhead(0) })
  const [cutOff, response] = [once(stallUpload(box), 'error'), await stallDownload(box)]
  daemon.child.kill('SIGUSR2')
  t.match(await cutOff, [{ code: /^(ECONNRESET|EPIPE)$/ }])
  await until('their bytes to be collected', () => {
    const { files, unfinished_bytes, garbage_bytes } = totals(box)
    return files + unfinished_bytes + garbage_bytes === 0
  })
  await t.rejects(buffer(response), { code: 'ECONNRESET' })
})
