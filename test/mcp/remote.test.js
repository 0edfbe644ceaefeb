// A server that has only a URL and a token, and calls that outlast a restart of the daemon.
import { once } from 'node:events'
import { createServer } from 'node:net'
import t from 'tap'
import { sandbox } from '../support/daemon.js'
import { startMcp } from '../support/mcp.js'

const probe = createServer().listen(0, '127.0.0.1')
await once(probe, 'listening')
const listen = `127.0.0.1:${probe.address().port}`
await once(probe.close(), 'close')

const box = sandbox(t)
let daemon = await box.serve(['--listen', listen])
const { id, token, address } = JSON.parse((await box.run(['token', 'create', 'far', '--json'])).stdout)
const env = { XMSG_URL: `http://${listen}`, XMSG_TOKEN: token }
// Its sandbox has no daemon's sockets, and none of the identities.
const farBox = sandbox(t)
const [near, far] = await Promise.all([startMcp(t, box, ['--as', 'near']), startMcp(t, farBox, [], { env })])

t.test('by token it receives a file, reads it and replies with one', async (t) => {
  t.has((await far.thread('outranked').call('list')).self, { address, label: 'far' })
  const attachments = [{ name: 'build.log', text: 'ok\nFAILED\n' }]
  const { message_id } = await near.call('send', { to: 'far', text: 'why?', attachments })
  t.strictSame(await far.texts({ wait: 30 }), ['why?'])
  t.equal((await far.call('search_attachment', { message_id, pattern: 'FAILED' })).matches, 1)
  const { reply } = await far.call('reply', {
    message_id,
    text: 'this',
    attachments: [{ name: 'fix.diff', text: '+' }],
  })
  t.strictSame(await near.texts(), ['this'])
  t.equal(
    (await near.content('read_attachment', { message_id: reply.pushedMessageId, index: 0 }))[1].text,
    '+',
  )
  t.match(await farBox.run(['mcp', '--as', 'other'], { env }), { code: 2, stderr: /leave out --as/ })
})

t.test('a waiting call rides out a restart', async (t) => {
  const { message_id } = await near.call('send', { to: 'near', text: 'question' })
  await near.texts()
  const waiting = [
    near.texts({ wait: 50 }),
    far.texts({ wait: 50 }),
    near.call('replies', { message_id, wait: 50 }),
  ]
  await Promise.all([near.call('list'), far.call('list')])
  await daemon.stop()
  daemon = await box.serve(['--listen', listen])
  await near.call('reply', { message_id, text: 'answer' })
  await near.call('send', { to: 'far', text: 'back again' })
  const [nearTexts, farTexts, { replies }] = await Promise.all(waiting)
  t.strictSame(
    [nearTexts, farTexts, replies.map(({ text }) => text)],
    [['answer'], ['back again'], ['answer']],
  )
})

t.test('revoking the token ends a waiting inbox, and all that follows', async (t) => {
  const waiting = far.call('inbox', { wait: 50 }).catch((error) => error)
  await far.call('list')
  await box.run(['token', 'revoke', id])
  const error = await waiting
  t.equal(error.code, 'denied')
  t.notMatch(error.message, token)
  await t.rejects(far.call('send', { to: 'near', text: 'still here?' }), { code: 'denied' })
})
