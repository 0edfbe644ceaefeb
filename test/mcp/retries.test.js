import { appendFileSync } from 'node:fs'
import { join } from 'node:path'
import t from 'tap'
import { startAltered } from '../support/altered-daemon.js'
import { sandbox, until } from '../support/daemon.js'
import { startMcp } from '../support/mcp.js'

const box = sandbox(t)
let daemon = await box.serve()
const [alice, bob] = await Promise.all(['alice', 'bob'].map((label) => startMcp(t, box, ['--as', label])))
await bob.call('list')
const question = await bob.call('send', { to: (await alice.call('list')).self.address, text: 'any news?' })
const attachments = [{ name: 'news.md', text: 'all green' }, { path: 'build.log' }]
const growLog = () => appendFileSync(join(box.dir, 'build.log'), 'one more line\n')
growLog()

for (const [tool, target] of [
  ['send', { to: 'bob' }],
  ['reply', { message_id: question.message_id }],
]) {
  t.test(
    `a ${tool} whose answer was lost arrives once when it is made again, though its log has grown`,
    async (t) => {
      const call = () => alice.call(tool, { ...target, text: tool, attachments })
      await daemon.stop()
      const crashing = await startAltered(box, 'crashing-daemon.js')
      await t.rejects(call(), { code: 'unavailable', message: /lost the connection/ })
      await crashing.exited
      daemon = await box.serve()

      growLog()
      t.match((await call()).repeated, /as they were then/)
      t.strictSame(await bob.texts(), [tool])
      await Promise.all([call(), call()])
      t.strictSame(await bob.texts(), [tool, tool], 'after a success the same call is a new message')
    },
  )
}

t.test('a send that was refused takes its files afresh when it is made again', async (t) => {
  const call = () => alice.call('send', { to: 'carol', text: 'log', attachments: [{ path: 'build.log' }] })
  await t.rejects(call(), { code: 'not_found' })
  await box.run(['inbox', '--as', 'carol'])
  appendFileSync(join(box.dir, 'build.log'), 'the end\n')
  const { message_id, repeated } = await call()
  t.equal(repeated, undefined)
  t.match((await alice.content('read_attachment', { message_id, index: 0 }))[1].text, /the end/)
})

t.test('a send that was cancelled too late arrives once when it is made again', async (t) => {
  const message = { to: 'bob', text: 'cancelled' }
  daemon.child.kill('SIGSTOP')
  const cancel = new AbortController()
  const cancelled = t.rejects(alice.call('send', message, { signal: cancel.signal }))
  // The server reads in order, so an answer that needs no daemon shows that it has read all before.
  const caughtUp = () => t.rejects(alice.call('read_attachment'), { code: 'bad_request' })
  await caughtUp()
  cancel.abort()
  await cancelled
  await caughtUp()
  daemon.child.kill('SIGCONT')
  const first = await until('the message', async () => (await bob.call('inbox')).messages[0])

  t.equal((await alice.call('send', message)).message_id, first.message_id)
  t.strictSame(await bob.texts(), [])
})

t.test(
  'a cancellation that follows its result, as opencode sends for every call, undoes nothing',
  async (t) => {
    async function callThenCancel(mcp, ...call) {
      const { transport } = mcp.client
      const sent = t.capture(transport, 'send', transport.send)
      const result = await mcp.call(...call)
      const requestId = sent()[0].args[0].id
      sent.restore()
      await mcp.client.notification({ method: 'notifications/cancelled', params: { requestId } })
      return result
    }
    await callThenCancel(alice, 'send', { to: 'bob', text: 'twice' })
    await callThenCancel(alice, 'send', { to: 'bob', text: 'twice' })
    t.equal((await callThenCancel(bob, 'inbox')).messages.length, 2)
    t.strictSame(await bob.texts(), [])
  },
)
