import { readFileSync } from 'node:fs'
import t from 'tap'
import { connect } from '../../dist/client/index.js'
import { openSession } from '../../dist/session/index.js'
import { ReceivedFiles } from '../../dist/session/received.js'
import { clockedHost, REPLY_TTL } from '../support/clocked.js'
import { allPages, filesIn, longCsv, sessionBox } from '../support/session.js'

/** A daemon, a client, and a way to send it a file. */
async function withDaemon(t) {
  const box = await sessionBox(t)
  const daemon = await box.serve()
  const client = await connect({ as: 'me', sockets: box.sockets, stateDir: box.stateDir })
  t.teardown(() => client.close())
  async function receive(name, text) {
    const ref = await client.attach({ name, data: Buffer.from(text) })
    const { message_id } = await client.send({ to: 'me', text: name, attachments: [ref] })
    return { id: ref.sha256, place: { messageId: message_id, index: 0 } }
  }
  return { ...box, daemon, client, receive }
}

t.test("read, describe and write reach a message's file, and copy nothing into the session", async (t) => {
  const { open, client, daemon, receive, folder } = await withDaemon(t)
  const csv = longCsv(50_000)
  const size = Buffer.byteLength(csv)
  const { id, place } = await receive('sales.csv', csv)
  const traffic = { downloads: 0, bytes: 0 }
  const counting = {
    download: (file) => (traffic.downloads++, client.download(file)),
    readAttachment: (file) =>
      client.readAttachment(file).then((range) => ((traffic.bytes += range.length), range)),
  }
  const session = await open({ client: counting })
  const pages = await allPages(async (offset) => (await session.read(id, { offset })).content)
  t.ok(pages.map(({ text }) => text).join('') === csv)
  t.equal(traffic.downloads, 0, 'no page looks at the whole file')
  t.ok(traffic.bytes < 1.2 * size)

  const record = { id, name: 'sales.csv', size, mediaType: 'text/csv' }
  t.has((await session.read(place)).durable.attachment, record)
  const { attachments } = await session.describe([id])
  t.strictSame(attachments, [{ ...record, createdAt: attachments[0].createdAt }])
  t.strictSame(filesIn(folder), [])
  t.ok(readFileSync((await session.write('~/memory/', { fromAttachment: id })).path, 'utf8') === csv)
  t.strictSame(await session.list(), [])
  await t.rejects((await open({ client, limits: { maxFileBytes: 9 } })).keep(id), {
    code: 'payload_too_large',
  })
  await t.rejects((await open()).read(place), { code: 'unavailable', message: /client/ })

  await daemon.stop()
  await t.rejects(session.read(id), { code: 'unavailable', message: /xmsg-attachments serve/ })
  t.strictSame((await session.describe([id])).attachments, [{ id, unavailable: true }])
})

t.test('a file that is kept outlasts its message', async (t) => {
  const { sockets, stateDir, clock } = await clockedHost(t)
  const client = await connect({ as: 'me', sockets, stateDir })
  t.teardown(() => client.close())
  const session = await openSession({ sessionId: 'chat', stateDir, client })
  const ref = await client.attach({ name: 'kept.txt', data: Buffer.from('kept') })
  const { message_id: messageId } = await client.send({ to: 'me', text: 'a file', attachments: [ref] })
  const id = ref.sha256
  const record = await session.keep(id)
  t.has(record, { id, name: 'kept.txt', size: 4 })
  clock.now += REPLY_TTL + 1
  await t.rejects(session.read({ messageId, index: 0 }), { code: 'gone' })
  await t.rejects(session.search({ messageId }, { pattern: 'kept' }), { code: 'gone' })
  t.equal((await session.read(id)).content[1].text, 'kept')
  t.strictSame([await session.keep(id)], await session.list())
})

t.test('the messages of only 10,000 files are remembered', async (t) => {
  let listings = 0
  const files = new ReceivedFiles({ listAttachments: () => void listings++ })
  for (let n = 0; n < 10_000; n++) await files.messageWith(`${n}`)
  await files.messageWith('0')
  t.equal(listings, 10_000)
  for (const id of ['one more', '0']) await files.messageWith(id)
  t.equal(listings, 10_002)
})
