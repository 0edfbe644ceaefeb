import t from 'tap'
import { connect } from '../../dist/client/index.js'
import { awaitAnswer } from '../../dist/client/transports/waiting.js'
import { startAltered } from '../support/altered-daemon.js'
import { sandbox, until } from '../support/daemon.js'
import { take } from './transports.js'

const box = sandbox(t)
await startAltered(box, 'pending-daemon.js')

async function connectWith(t, options) {
  const client = await connect({ as: 'alice', sockets: box.sockets, stateDir: box.stateDir, ...options })
  t.teardown(() => client.close())
  return client
}

async function sendToSelf(client, name, text) {
  const ref = await client.attach({ name, data: Buffer.from(text) })
  const { message_id: messageId } = await client.send({ to: 'alice', text: name, attachments: [ref] })
  await take(client)
  return { ref, file: { messageId, index: 0 } }
}

t.test('a pending read is repeated, with progress', async (t) => {
  const seen = []
  const client = await connectWith(t, { onArriving: ({ received }) => seen.push(received) })
  const { file } = await sendToSelf(client, 'slow.txt', 'abc')
  t.equal((await client.readAttachment(file)).data, 'abc')
  t.strictSame(seen, [1, 2])

  const other = await sendToSelf(client, 'slow.txt', 'def')
  t.has(await box.run(['get', other.file.messageId, '0', '-o', '-']), {
    code: 0,
    stdout: 'def',
    stderr: 'xmsg-attachments: waiting for slow.txt from another node: 1 B of 3 B\n',
  })
})

t.test('forwarding waits for the file, and sends once', async (t) => {
  const client = await connectWith(t)
  const { ref } = await sendToSelf(client, 'slow.txt', 'ghi')
  await client.send({ to: 'alice', text: 'forwarded', attachments: [{ ...ref, name: 'forwarded.txt' }] })
  t.strictSame(await take(client), ['forwarded'])
})

t.test('a bounded wait says how far the file is, and a stalled one ends', async (t) => {
  const hasty = await connectWith(t, { arrivalWait: 0 })
  const { file } = await sendToSelf(hasty, 'stuck.txt', 'stuck')
  await t.rejects(hasty.download(file), {
    code: 'unavailable',
    detail: /stuck\.txt .*1 of 5 bytes.*call again/,
  })

  let skipped = 0
  const now = performance.now.bind(performance)
  t.capture(performance, 'now', () => now() + skipped)
  const patient = await connectWith(t, { onArriving: () => (skipped += 25_000) })
  await t.rejects(patient.download(file), { code: 'peer_unreachable', detail: /1 of 5 bytes.*60 s/ })
  t.equal(skipped, 75_000, 'at the first look after 60 s')
})

t.test('time in which the process did not run is not held against the daemon', async (t) => {
  let error
  // Takes all but two seconds off the patience.
  awaitAnswer('the socket', -28, (lost) => (error = lost))
  Atomics.wait(new Int32Array(new SharedArrayBuffer(4)), 0, 0, 2100)
  await new Promise((resolve) => setTimeout(resolve))
  t.equal(error, undefined)
  t.match(await until('the timer', () => error), { code: 'unavailable', detail: /no answer for 2 s/ })
})
