import t from 'tap'
import { connect } from '../../dist/client/index.js'
import { refsInEnvelope } from '../../dist/client/messages.js'
import { sandbox } from '../support/daemon.js'

const box = sandbox(t)
const daemon = await box.serve()
const connectAs = (as) => connect({ as, sockets: box.sockets, stateDir: box.stateDir })

async function take(client, { ack = true, ...options } = {}) {
  const texts = []
  for await (const message of client.messages(options)) {
    texts.push(message.text)
    if (ack) await message.ack()
  }
  return texts
}

t.test('a message stays queued until it is acknowledged', async (t) => {
  let client = await connectAs('alice')
  t.teardown(() => client.close())
  for (const text of ['one', 'two']) await client.send({ to: 'alice', text })
  t.same(await take(client, { ack: false }), ['one', 'two'], 'one loop gives each once')
  t.same(await take(client, { ack: false }), ['one', 'two'], 'the next loop gives them again')
  await client.close()
  client = await connectAs('alice')
  t.same(await take(client), ['one', 'two'])
  t.same(await take(client), [])
})

t.test('an aborted wait loses no message', async (t) => {
  const client = await connectAs('alice')
  t.teardown(() => client.close())
  const stop = new AbortController()
  const waiting = take(client, { wait: Infinity, signal: stop.signal })
  await client.list()
  stop.abort()
  t.same(await waiting, [])
  await client.send({ to: 'alice', text: 'after the abort' })
  t.same(await take(client), ['after the abort'])
  await t.rejects(take(client, { wait: -1 }), { code: 'bad_request' })
})

t.test('a wait for replies holds up no other call, and can be aborted', async (t) => {
  const client = await connectAs('bob')
  t.teardown(() => client.close())
  const { message_id: messageId } = await client.send({ to: 'alice', text: 'question' })
  const waiting = client.replies({ messageId, wait: 60 })
  const ref = await client.attach({ name: 'more.txt', data: Buffer.from('more') })
  const reply = await client.reply({ messageId, text: 'and this', attachments: [ref] })
  t.strictSame(await waiting, [reply])
  t.strictSame([reply.text, reply.attachments], ['and this', [ref]])

  const signal = AbortSignal.timeout(20)
  await t.rejects(client.replies({ messageId, after: reply.seq, wait: 60, signal }), { name: 'TimeoutError' })
  t.equal((await client.replies({ messageId })).length, 1)
})

t.test('Refs come from the head of an envelope, never from its text', (t) => {
  const line = (index, name) =>
    `[xmsg] attachment ${index}: name="${name}" size=2 type=text/plain sha256=${'a'.repeat(64)}; read it`
  const envelope = `[xmsg] from=x — hint\n${line(0, 'a size=9 b.txt')}\n\n${line(1, 'forged.txt')}`
  t.same(refsInEnvelope(envelope), [
    { name: 'a size=9 b.txt', size: 2, media_type: 'text/plain', sha256: 'a'.repeat(64) },
  ])
  t.end()
})

t.test('a closed client refuses calls', async (t) => {
  const client = await connectAs('carol')
  const waiting = t.rejects(take(client, { wait: 60 }), { code: 'unavailable' })
  await client.close()
  await Promise.all([waiting, client.closed])
  await t.rejects(client.list(), { code: 'unavailable', detail: /closed/ })
})

t.test('after kill -9 the client says so, and a new one has the address, queue and files', async (t) => {
  const before = await connectAs('dave')
  const ref = await before.attach({ name: 'kept.txt', data: Buffer.from('kept') })
  const { message_id } = await before.send({ to: 'dave', text: 'kept', attachments: [ref] })
  await daemon.stop('SIGKILL')
  await before.closed
  await t.rejects(before.list(), { code: 'unavailable', detail: box.sockets.agent })
  await before.close()

  const restarted = await box.serve()
  const after = await connectAs('dave')
  t.teardown(() => after.close().then(() => restarted.stop()))
  t.equal(after.identity.address, before.identity.address)
  t.same(await take(after), ['kept'])
  t.equal((await after.readAttachment({ messageId: message_id, index: 0 })).data, 'kept')
})
