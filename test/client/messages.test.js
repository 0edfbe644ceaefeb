import { readdirSync } from 'node:fs'
import t from 'tap'
import { refsInEnvelope } from '../../dist/client/messages/messages.js'
import { until } from '../support/daemon.js'
import { overEachTransport, take } from './transports.js'

overEachTransport(t, [], async (t, { connectAs }) => {
  await t.test('a message stays queued until it is acknowledged', async (t) => {
    let client = await connectAs(t, 'alice')
    for (const text of ['one', 'two']) await client.send({ to: 'alice', text })
    t.strictSame(await take(client, { ack: false }), ['one', 'two'], 'one loop gives each once')
    t.strictSame(await take(client, { ack: false }), ['one', 'two'], 'the next loop gives them again')
    await client.close()
    client = await connectAs(t, 'alice')
    t.strictSame(await take(client), ['one', 'two'])
    t.strictSame(await take(client), [])
  })

  await t.test('an aborted wait loses no message', async (t) => {
    const client = await connectAs(t, 'alice')
    const stop = new AbortController()
    const waiting = take(client, { wait: Infinity, signal: stop.signal })
    await client.list()
    stop.abort()
    t.strictSame(await waiting, [])
    await client.send({ to: 'alice', text: 'after the abort' })
    t.strictSame(await take(client), ['after the abort'])
    await t.rejects(take(client, { wait: -1 }), { code: 'bad_request' })
  })

  await t.test('loops beside one that follows work too, and each message goes to one of them', async (t) => {
    const client = await connectAs(t, 'erin')
    const stop = new AbortController()
    const seen = []
    const follow = async () => {
      for await (const message of client.messages({ wait: Infinity, signal: stop.signal })) {
        await message.ack()
        seen.push(message.text)
      }
    }
    const first = follow()
    t.strictSame(await take(client), [])
    const second = follow()
    const texts = ['a', 'b', 'c', 'd']
    await Promise.all(texts.map((text) => client.send({ to: 'erin', text })))
    await until('the messages', () => seen.length >= texts.length)
    stop.abort()
    await Promise.all([first, second])
    t.strictSame(seen.sort(), texts)
  })

  await t.test('a wait for replies holds up no other call, and can be aborted', async (t) => {
    const [bob, carol] = [await connectAs(t, 'bob'), await connectAs(t, 'carol')]
    const { message_id: messageId } = await bob.send({ to: 'carol', text: 'question' })
    const waiting = bob.replies({ messageId, wait: 60 })
    t.equal((await bob.list({ name: 'carol' })).recipients[0].address, carol.identity.address)
    const ref = await carol.attach({ name: 'more.txt', data: Buffer.from('more') })
    const reply = await carol.reply({ messageId, text: 'and this', attachments: [ref] })
    t.strictSame(await waiting, [reply])
    t.strictSame([reply.text, reply.attachments], ['and this', [ref]])

    const answered = []
    for (const client of [bob, carol]) {
      for await (const { inReplyTo, ack } of client.messages()) answered.push(inReplyTo, await ack())
    }
    t.strictSame(answered, [messageId, undefined, undefined, undefined], 'only the reply has inReplyTo')

    const signal = AbortSignal.timeout(20)
    await t.rejects(bob.replies({ messageId, after: reply.seq, wait: 60, signal }), { name: 'TimeoutError' })
    for (const id of ['..', '', 'a/b?c', '\ud800']) {
      await t.rejects(bob.replies({ messageId: id }), { code: /^(not_found|bad_request)$/ })
    }
  })

  await t.test('watching tells of a message and leaves it queued', async (t) => {
    const client = await connectAs(t, 'frank')
    t.equal(await client.watch(), false)
    const watching = client.watch({ wait: 60 })
    const text = '"'.repeat(65_536)
    await client.send({ to: 'frank', text })
    t.equal(await watching, true)
    t.equal((await client.list({ name: 'frank', details: true })).recipients[0].queued, 1)
    t.ok((await take(client)).join() === text, 'a text of the largest size arrives')
  })

  await t.test('1,500 calls at once succeed, and leave few descriptors open', async (t) => {
    const client = await connectAs(t, 'grace')
    const descriptors = () => readdirSync('/dev/fd').length
    const before = descriptors()
    let most = 0
    const call = async (_, n) => {
      const name = `${n}.txt`
      const isRight =
        n % 5 === 0
          ? (await client.attach({ name, data: Buffer.from(name) })).name === name
          : (await client.list({ name: 'nobody' })).recipients.length === 0
      if (n % 50 === 0) most = Math.max(most, descriptors() - before)
      return isRight
    }
    const results = await Promise.all(Array.from({ length: 1500 }, call))
    t.equal(results.filter(Boolean).length, 1500)
    t.ok(most <= 64, `at most ${most} at once`)
    await until('the connections to close', () => descriptors() <= before + 4)
  })

  await t.test('a closed client refuses calls', async (t) => {
    const client = await connectAs(t, 'heidi')
    const waiting = t.rejects(take(client, { wait: 60 }), { code: 'unavailable' })
    await client.close()
    await Promise.all([waiting, client.closed])
    await t.rejects(client.list(), { code: 'unavailable', detail: /closed/ })
  })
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
