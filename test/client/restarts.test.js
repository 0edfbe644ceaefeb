import { randomBytes } from 'node:crypto'
import { join } from 'node:path'
import t from 'tap'
import { connect } from '../../dist/client/index.js'
import { DaemonLink } from '../../dist/client/link.js'
import { startAltered } from '../support/altered-daemon.js'
import { sandbox, until } from '../support/daemon.js'
import { overEachTransport, site, take } from './transports.js'

overEachTransport(t, [], async (t, { connectAs, bySockets, local, url, tokenOf, start, stop }) => {
  await t.test('with reconnect, waits, a download and a send all go on after kill -9', async (t) => {
    const alice = await connectAs(t, 'alice', { reconnect: true })
    const data = randomBytes(8_000_000)
    const attachments = [await alice.attach({ name: 'long.bin', data })]
    const { message_id: messageId } = await alice.send({ to: 'alice', text: 'first', attachments })
    await take(alice)

    const arrivals = alice.messages({ wait: Infinity })[Symbol.asyncIterator]()
    const [arrival, replies] = [arrivals.next(), alice.replies({ messageId, wait: 60 })]
    const chunks = []
    let replying
    for await (const chunk of (await alice.download({ messageId, index: 0 })).body) {
      if (chunks.push(chunk) !== 3) continue
      await stop('SIGKILL')
      replying = alice.reply({ messageId, text: 'while it was down' })
      await start()
    }
    t.ok(Buffer.concat(chunks).equals(data))
    t.strictSame(await replies, [await replying])
    const { value: message } = await arrival
    t.equal(message.text, 'while it was down')
    t.equal(message.fromName, `alice · ${alice.identity.address}`)
    await message.ack()
    t.strictSame(await take(alice), [])
  })

  await t.test('without it, a client fails or is still itself, and a link waits on', async (t) => {
    const dave = await connectAs(t, 'dave')
    const token = connectAs === bySockets ? undefined : await tokenOf('linked')
    const link = new DaemonLink(async () => (token ? { url, token } : { ...local, as: 'linked' }))
    t.teardown(() => link.close())
    await link.client()
    const waiting = link.waiting(60, undefined, async (client, wait) => {
      for await (const message of client.messages({ wait })) return message.text
    })
    await dave.send({ to: 'dave', text: 'kept' })
    await stop()
    await t.rejects(dave.list(), { code: 'unavailable', detail: /no daemon answers|lost the connection/ })
    await start()

    const bob = await bySockets(t, 'bob')
    const sending = dave.send({ to: 'bob', text: 'from dave' })
    if (token) await sending
    else await t.rejects(sending, { code: 'unavailable' })
    const senders = []
    for await (const { fromName } of bob.messages()) senders.push(fromName)
    t.strictSame(senders, token ? [`dave · ${dave.identity.address}`] : [])

    const again = await connectAs(t, 'dave')
    t.equal(again.identity.address, dave.identity.address)
    t.strictSame(await take(again), ['kept'])
    await bob.send({ to: 'linked', text: 'after the restart' })
    t.equal(await waiting, 'after the restart')
    await link.close()
    await t.rejects(link.client(), { code: 'unavailable', detail: /closed/ })
  })
})

t.test('a client that reconnects to another database fails, and takes no new address', async (t) => {
  const { box, bySockets, start, stop } = await site(t)
  const alice = await bySockets(t, 'alice', { reconnect: true })
  await stop()
  await start(['--db-path', join(box.dir, 'other.db')])
  await alice.closed
  await t.rejects(alice.list(), { code: 'unavailable', detail: /does not know/ })
  const { recipients } = await (await bySockets(t, 'bob')).list({ status: 'inactive' })
  t.strictSame(recipients, [])
})

t.test('a send whose answer died with the daemon arrives once', async (t) => {
  const box = sandbox(t)
  const crashing = await startAltered(box, 'crashing-daemon.js')
  const alice = await connect({ as: 'alice', reconnect: true, sockets: box.sockets, stateDir: box.stateDir })
  t.teardown(() => alice.close())
  const attachments = [await alice.attach({ name: 'a.txt', data: Buffer.from('a') })]
  const sending = alice.send({ to: 'alice', text: 'once', attachments })
  await until('the crash', () => crashing.child.signalCode)
  await box.serve()
  await sending
  t.strictSame(await take(alice), ['once'])
})
